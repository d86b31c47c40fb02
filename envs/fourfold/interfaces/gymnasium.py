"""The Gymnasium environment: one learner against a built-in opponent."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import OrderError, whole_number
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold.core.seeding import checked_seed
from fourfold.interfaces import spaces
from fourfold.interfaces.aec import load_option
from fourfold.interfaces.rendering import RENDER_FPS, RENDER_MODES, Renderer
from fourfold.interfaces.versus import Versus


class VersusEnv(gymnasium.Env[Array, np.int64]):
    """Returns only when the learner is to act or the game is over.

    Infos hold `action_mask`, the learner's `seat`, `forfeit` and `winner` (-1 if none).
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        game: Game | str,
        opponent: Any = "greedy",
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        **options: Any,
    ) -> None:
        self.game = find_game(game, **options)
        self._renderer = Renderer(self.game, render_mode)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space(self.game)
        self.action_space = spaces.action_space(self.game)
        self._versus = Versus(self.game, 1, opponent, seat, on_illegal)
        self._over = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin a game; `options={"position": text}` starts this one game from a position."""
        seed, loaded = checked_seed(seed), load_option(self.game, options)
        super().reset(seed=seed)
        if seed is not None:
            self._versus.seed(seed)
        self._versus.restart(self._versus.games.all_rows, loaded)
        self._over = False
        return self._view(forfeit=False, winner=-1)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise OrderError("the game is over; call reset()")
        actions = np.array([whole_number("an action", action, 0, self.game.action_count - 1)], np.int64)
        self._versus.step(self._versus.games.all_rows, actions)
        reward, terminated, truncated, forfeit, winner = (values.item() for values in self._versus.results())
        self._over = terminated or truncated
        observation, info = self._view(forfeit, winner)
        return observation, reward, terminated, truncated, info

    def _view(self, forfeit: bool, winner: int) -> tuple[Array, dict[str, Any]]:
        observations, masks = self._versus.look()
        if self.render_mode == "human":
            self.render()
        seat = self._versus.seats.item()
        return observations[0], {
            "action_mask": masks[0].view(np.int8),
            "seat": seat,
            "forfeit": forfeit,
            "winner": winner,
        }

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[A]`."""
        mask: Array = self._versus.look()[1][0]
        return mask

    def set_opponent(self, opponent: Any) -> None:
        """Change the opponent, given as a name or an agent, from its next action on."""
        self._versus.set_opponents([opponent])

    def position(self) -> str:
        """Return the position text, which shows every hand."""
        return self._versus.games.position(0)

    def render(self) -> Any:
        self._versus.games.require_started()
        return self._renderer.render(self._versus.games.states[0], self._versus.seats.item())

    def close(self) -> None:
        self._renderer.close()
