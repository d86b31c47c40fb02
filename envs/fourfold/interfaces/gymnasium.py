"""The Gymnasium environment: one learner against a built-in opponent."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from fourfold.agents.scripted import ScriptedAgent
from fourfold.agents.specs import AgentLike
from fourfold.core import Array, Game, checked_seed, find_game
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.encodings import Encoder
from fourfold.core.errors import OrderError, whole_number
from fourfold.core.seeding import reset_seed
from fourfold.core.status import FORFEITED, LIVE, TRUNCATED, WON, payments
from fourfold.interfaces.game_array import load_option
from fourfold.interfaces.loops import ENDED, REFUSED, reply_loop
from fourfold.interfaces.rendering import RENDER_METADATA, Renderer
from fourfold.interfaces.versus import Versus
from fourfold.jit.decorators import direct_call


class VersusEnv(OwnsArrays, gymnasium.Env[Array, np.int64]):
    """What `gymnasium.make` gives: one game against an opponent. A step returns when the learner is to act again.

    Infos hold `action_mask`, the learner's `seat`, `forfeit` and `winner` (-1 if none).

    Args:
        game: A `Game` or its name.
        opponent: The agent in all other seats, by default `greedy`.
        seat: The learner's seat. None draws one for each game, or takes the seat to act in a given position.
        render_mode: "ansi", "rgb_array" or "human".
        on_illegal: What a masked action does: "forfeit" the game, or "raise".
        positions: Texts of positions. Every game then starts from one of them.
        observation: "flat", "lookahead" or "planes".
        **options: The game's options, such as `players=3`.
    """

    metadata = RENDER_METADATA.copy()
    _encode: Any = staticmethod(np.ndarray.copy)  # For the pickles of earlier releases.
    _prepared = ("_play_and_reply",)

    def __init__(
        self,
        game: Game | str,
        opponent: AgentLike | None = None,
        seat: int | None = None,
        render_mode: str | None = None,
        on_illegal: str = "forfeit",
        positions: Iterable[str] | None = None,
        observation: str = "flat",
        **options: Any,
    ) -> None:
        game = find_game(game, **options)
        self._renderer = Renderer(game, render_mode)
        self.render_mode = render_mode
        self._encode = np.ndarray.copy if observation == "flat" else Encoder(game, observation)
        self.observation_space = Encoder(game, observation).space()
        self.action_space = gymnasium.spaces.Discrete(game.action_count)
        self._versus = Versus(game, 1, opponent, seat, on_illegal, positions=positions)
        self._action_count, self._seat = game.action_count, 0
        #: The learner's view. The game waits for the learner exactly when `_live` is set.
        self._observation, self._mask = np.zeros(game.observation_size, np.int8), np.zeros(game.action_count, np.int8)
        self._live = False
        self._prepare()

    def _prepare(self) -> None:
        """Against a scripted opponent, a whole step is one compiled call."""
        game, opponent = self.game, self._versus.opponents[0].agent
        self._play_and_reply: Callable[[int, int], int] | None = None
        if type(opponent) is ScriptedAgent and opponent.game.without_limits() == game.without_limits():
            arrays = self._versus.games.states, opponent.reader.blank, game.new_states(1), self._observation, self._mask
            loop = reply_loop(game.rules(), game.action_count, opponent.choose)
            self._play_and_reply = partial(direct_call(loop, *arrays, 0, 0), *arrays)

    @property
    def game(self) -> Game:
        return self._versus.game

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin a game. `seed` also fixes all later ones, and `options={"position": text}` starts this one there."""
        versus, games = self._versus, self._versus.games
        loaded = None if options is None else load_option(versus.game, options)
        if seed is not None or self._np_random_seed == -1:  # Gymnasium's mark of an assigned `np_random`.
            super().reset(seed=checked_seed(seed))
            versus.seed(reset_seed(seed, self._np_random) or 0)
        self._live = False
        if loaded is None and not len(games.positions):
            games.started = True
            versus.seats[0] = self._seat = versus.draw_seat()
            self._live = (self._play_and_reply or self._ask_python)(self._seat, -1) == LIVE
        if not self._live:
            versus.restart(games.all_rows, loaded)
            self._look()
        return self._view(forfeit=False, winner=-1)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._live:
            self._versus.games.require_started()
            raise OrderError("the game is over; call reset()")
        if type(action) is np.int64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._action_count:
            action = whole_number("an action", action, 0, self._action_count - 1)
        answer = (self._play_and_reply or self._ask_python)(self._seat, action)
        self._live = answer != ENDED
        if answer == REFUSED:  # Nothing has changed. The general path plays the action, raises, or lets it forfeit.
            self._versus.step(self._versus.games.all_rows, np.array([action], np.int64))
            self._look()
        if self._live:
            observation, info = self._view(False, -1)
            return observation, 0.0, False, False, info
        states = self._versus.games.states
        status, last_seat = states["status"].item(), states["seat"].item()
        observation, info = self._view(status == FORFEITED, last_seat if status == WON else -1)
        reward = payments(status, last_seat, self.game.players)[self._seat]
        return observation, reward, status != TRUNCATED, status == TRUNCATED, info

    def _ask_python(self, seat: int, action: int) -> int:
        """Do what `reply_loop` does, against any agent."""
        games, opponent, view = self._versus.games, self._versus.opponents[0], (self._observation, self._mask)
        if opponent.is_player or not games.started:  # Only the general path shows a player each step, or raises.
            return REFUSED
        if action < 0:
            acting = games.loops.begin_one(games.states, games.positions, True, *view)
        elif (acting := games.loops.play_one(games.states, action, *view)) == REFUSED:
            return REFUSED
        # A network can answer one observation without the checks of `act`. It gives -1 if it must be asked in full.
        quick = getattr(type(opponent.agent), "_quick_action", None)
        games.started = False  # After an interruption here, the learner must not act for the opponent.
        while quick and acting >= 0 and acting != seat and (action := quick(opponent.agent, self._observation)) >= 0:
            acting = games.loops.play_one(games.states, action, *view)
        games.started = True
        if acting != seat:
            self._versus.let_opponents_play(games.all_rows)
            games.loops.look_one(games.states, seat, *view)
        return LIVE if acting == seat or games.states["legal"].item() else ENDED

    def _look(self) -> None:
        (self._observation[:],), (self._mask[:],) = self._versus.look()
        self._seat, self._live = self._versus.seats.item(), bool(self._versus.games.states["legal"].item())

    def _view(self, forfeit: bool, winner: int) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        info = {"action_mask": self._mask.copy(), "seat": self._seat, "forfeit": forfeit, "winner": winner}
        return self._encode(self._observation), info

    def action_masks(self) -> Array:
        """Return the learner's legal actions as bool `[A]`."""
        self._versus.games.require_started()
        return self._mask.astype(np.bool_)

    def set_opponent(self, opponent: AgentLike) -> None:
        """Change the `opponent`, which is any agent, from its next action on."""
        self._versus.set_opponents([opponent])
        self._prepare()

    def position(self) -> str:
        """Return the position text, which shows every hand."""
        return self._versus.games.position(0)

    def render(self) -> Any:
        return self._versus.render(self._renderer, 0)

    def close(self) -> None:
        self._renderer.close()
