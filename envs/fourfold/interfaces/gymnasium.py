"""The Gymnasium environment: one learner against a built-in opponent."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np

from fourfold.agents.specs import AgentLike
from fourfold.core import Array, Game, checked_seed, find_game
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.encodings import Encoder, state_space
from fourfold.core.errors import OrderError, whole_number
from fourfold.core.status import FORFEITED, LIVE, TRUNCATED, WON, payments
from fourfold.interfaces.attributes import VersusArguments
from fourfold.interfaces.game_array import load_option
from fourfold.interfaces.loops import ILLEGAL
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.interfaces.scores import best_legal, checked_scores
from fourfold.interfaces.steppers import stepper_for
from fourfold.interfaces.versus import ASSIGNED_GENERATOR, Versus, seed_of


class _Turn(OwnsArrays):
    """What the learner sees. It changes with every step, and the environment's own attributes are slow to assign."""

    def __init__(self, game: Game) -> None:
        self.observation = np.zeros(game.observation_size, np.int8)
        self.mask = np.zeros(game.action_count, np.int8)
        self.seat = 0
        #: Whether the game waits for the learner.
        self.is_due = False
        self.is_replaced = False


class VersusEnv(VersusArguments, OwnsArrays, gymnasium.Env[Array, Any]):
    """What `gymnasium.make` gives: one game against an opponent. A step returns when the learner is to act again.

    Infos hold `action_mask`, the learner's `seat`, `forfeit` and `winner` (-1 if none). Under
    `on_illegal="replace"`, they also say whether the action was `replaced`.

    Args:
        game: A `Game` or its name.
        opponent: The agent in all other seats, by default `greedy`.
        seat: The learner's seat. None draws one for each game, or takes the seat to act in a given position.
        render_mode: "ansi", "rgb_array" or "human".
        on_illegal: What an illegal action does: "forfeit" the game, "raise", or "replace" it by a random legal one. By
            default it forfeits, but raises once most games have ended so.
        positions: Texts of positions. Every game then starts from one of them.
        observation: "flat", "lookahead" or "planes".
        random_openings: Whether Quarto's first moves are random. By default they are if an opponent is deterministic.
        action: "index", or "scores" for a number for each move, of which the highest legal one is played.
        **options: The game's options, such as `players=3`.
    """

    metadata = RENDER_METADATA.copy()
    _prepared = ("_stepper",)

    def __init__(
        self,
        game: Game | str,
        opponent: AgentLike | None = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str | None = None,
        positions: Iterable[str] | None = None,
        observation: str = "flat",
        random_openings: bool | None = None,
        action: str = "index",
        **options: Any,
    ) -> None:
        game = find_game(game, **options)
        self._renderer = Renderer(game, render_mode)
        encoder = Encoder(game, observation)
        self._encode: Callable[[Array], Array] = np.ndarray.copy if observation == "flat" else encoder
        self.observation_space = encoder.space()
        self.state_space = state_space(game)
        self._versus = Versus(
            game,
            size=1,
            opponent=opponent,
            seat=seat,
            on_illegal=on_illegal,
            random_openings=random_openings,
            positions=positions,
            action=action,
        )
        self.action_space = self._versus.action_space()
        self._action_count = game.action_count
        self._takes_scores = self._versus.takes_scores
        self._replaces = self._versus.replaces
        self._turn = _Turn(game)
        self._prepare()
        texts = self._versus.games.position_texts
        self._fix(game, on_illegal=on_illegal, positions=texts, observation=observation, action=action)

    def _prepare(self) -> None:
        self._stepper = stepper_for(self._versus, self._turn.observation, self._turn.mask)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin a game.

        Args:
            seed: Fixes this game and all later ones.
            options: With `{"position": text}`, this game starts there.
        """
        versus = self._versus
        turn = self._turn
        loaded = None if options is None else load_option(versus.game, options)
        if seed is not None or not versus.is_seeded or self._np_random_seed == ASSIGNED_GENERATOR:
            super().reset(seed=checked_seed(seed))
            versus.seed(seed_of(self))
        turn.is_due = False
        if loaded is None:
            self._stepper.begin()
        else:
            self._stepper.restart(loaded)
        turn.seat = versus.seats.item()
        turn.is_replaced = False
        turn.is_due = True
        return self._view(forfeit=False, winner=-1)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        turn = self._turn
        if not turn.is_due:
            self._versus.games.require_started()
            raise OrderError("the game is over; call reset()")
        if self._takes_scores:
            action = int(best_legal(checked_scores(action, turn.mask.shape), turn.mask))
        elif type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._action_count:
            action = whole_number("an action", action, 0, self._action_count - 1)
        if self._replaces:
            turn.is_replaced = not turn.mask[action]
            if turn.is_replaced:
                action = int(self._versus.random_legal(turn.mask))
        turn.is_due = False  # If the opponent fails or is interrupted, the learner must not act for it.
        answer = self._stepper.play(turn.seat, action)
        if answer == LIVE:
            turn.is_due = True
            if self._replaces or self._renderer.mode == "human":
                observation, info = self._view(forfeit=False, winner=-1)
                return observation, 0.0, False, False, info
            # This is `_view` for the usual case, without the cost of a call.
            info = {"action_mask": turn.mask.copy(), "seat": turn.seat, "forfeit": False, "winner": -1}
            return self._encode(turn.observation), 0.0, False, False, info
        if answer == ILLEGAL:
            self._forfeit(action)
        return self._ending()

    def _forfeit(self, action: int) -> None:
        games = self._versus.games
        self._turn.is_due = True  # If the action is refused, the learner may try another.
        games.illegal.admit(games.states[0], action)
        self._turn.is_due = False
        self._stepper.play_or_forfeit(action)

    def _ending(self) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        games = self._versus.games
        status = self._stepper.status.item()
        last_seat = self._stepper.last_seat.item()
        if games.illegal.is_counting:
            games.illegal.count(games=1, forfeits=int(status == FORFEITED))
        observation, info = self._view(forfeit=status == FORFEITED, winner=last_seat if status == WON else -1)
        reward = payments(status, last_seat, games.game.players)[self._turn.seat]
        return observation, reward, status != TRUNCATED, status == TRUNCATED, info

    def _view(self, forfeit: bool, winner: int) -> tuple[Array, dict[str, Any]]:
        turn = self._turn
        if self._renderer.mode == "human":
            self.render()
        info = {"action_mask": turn.mask.copy(), "seat": turn.seat, "forfeit": forfeit, "winner": winner}
        if self._replaces:
            info["replaced"] = turn.is_replaced
        return self._encode(turn.observation), info

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[A]`."""
        self._versus.games.require_started()
        return self._turn.mask.astype(np.bool_)

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        super().set_opponents(opponents, weights)
        self._prepare()

    def state(self) -> Array:
        """Return every seat's flat observation end to end, the learner's first, for a centralised critic."""
        state: Array = self._versus.seat_views(self._versus.games.all_rows)[0]
        return state

    def position(self) -> str:
        """Return the position text, which shows every hand."""
        return self._versus.games.position(0)

    def render(self) -> Any:
        return self._versus.render(self._renderer, 0)

    def close(self) -> None:
        self._renderer.close()
