"""`check_game`: plays random games of a user's game, and names the first promise that it breaks."""

import re
from typing import Any

import numpy as np
from numba.core.errors import NumbaError

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, error_text, failing_as, prefixed_errors, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_GAME_STEPS, MAX_GAMES
from fourfold.core.registry import find_game
from fourfold.core.status import DRAWN, LIVE, TRUNCATED, WON, legal_actions

#: The games that have passed `checked_briefly`. Games of two classes can be equal, so each comes with its class.
_passed: set[tuple[type, Game]] = set()


def check_game(game: Game | type[Game] | str, games: int = 200, seed: int = 0) -> None:
    """Play random games, and raise a `FourfoldError` that names the first broken promise and its position.

    Args:
        game: A subclass of `Game`, an instance or a name.
        games: How many games to play.
        seed: Fixes the games.
    """
    game = find_game(game() if isinstance(game, type) else game)
    checker = _Checker(game)
    random = np.random.default_rng(seed)
    with prefixed_errors(f"the game {game} breaks a promise"):
        # Each game starts in the state that the last one ended in, as it does in an environment.
        state = game.new_states(1, seed)
        for _ in range(whole_number("games", games, 1, MAX_GAMES)):
            # The rules come first, since a fault in them would show as a puzzling one in everything else.
            for seen in checker.play(state, random):
                checker.check_views(seen)


def is_shipped(game: Game) -> bool:
    return type(game).__module__.startswith("fourfold.games.")


def checked_briefly(game: Game) -> Game:
    """Return a game, once it has passed a short `check_game` if it is not one of fourfold's."""
    if not is_shipped(game) and (type(game), game) not in _passed:
        check_game(game, games=50)
        _passed.add((type(game), game))
    return game


class _Checker:
    """Its `state` arguments are arrays of one state."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._rules = game.rules()
        self._high = game.observation_high()

    def play(self, state: Array, random: np.random.Generator) -> list[Array]:
        """Play one game, and return its states."""
        fresh = self._game.new_states(1)
        fresh["rng"] = state["rng"]
        for each in (state, fresh):
            self._call("start", each)
        self._require(state, state["status"] == LIVE, "start() must set status to LIVE")
        self._check_fields(state)
        states = [state.copy()]
        while state["status"] == LIVE:
            legal = legal_actions(state[0])
            self._call("apply", state, legal[random.integers(len(legal))])
            self._check_fields(state)
            won_in_turn = state["status"] != WON or state["seat"] == states[-1]["seat"]
            self._require(state, won_in_turn, "the seat of a won game must be the winner, who acted last")
            self._require(state, len(states) < MAX_GAME_STEPS, f"a game must end within {MAX_GAME_STEPS:,} steps")
            states.append(state.copy())
        same_start = np.array_equal(self._view(states[0], 0), self._view(fresh, 0))
        self._require(states[0], same_start, "start() must clear what an earlier game left in the state")
        return states

    def _check_fields(self, state: Array) -> None:
        game = self._game
        status = state["status"].item()
        legal = legal_actions(state[0])
        self._require(state, status in (LIVE, WON, DRAWN, TRUNCATED), f"status must be a known one, not {status}")
        self._require(state, 0 <= state["seat"] < game.players, f"seat must be a player's, not {state['seat'][0]}")
        self._require(state, max(legal, default=0) < game.action_count, "legal must have no bit past action_count")
        self._require(state, len(legal) <= game.max_legal, f"at most max_legal actions are legal, not {len(legal)}")
        if status == LIVE:
            self._require(state, legal, "a live game must have a legal action; is it drawn?")
        else:
            self._require(state, not legal, "a finished game must have no legal action")

    def check_views(self, state: Array) -> None:
        for seat in range(self._game.players):
            self._view(state, seat)
        self._check_position_text(state)
        if state["status"] != LIVE:
            return
        restored = self._checked_restore(state)
        if self._game.lookahead_size:
            values = np.zeros(self._game.action_count * self._game.lookahead_size, np.float32)
            self._call("lookahead", restored, values)
            self._require(state, np.abs(values).max() <= 1, "lookahead() must write values from -1 to 1")
        if self._game.perfect_information:
            played = state.copy()
            action = legal_actions(state[0])[0]
            self._call("apply", played, action)
            self._call("apply", restored, action)
            is_same = np.array_equal(self._view(played, state["seat"].item()), self._view(restored, 0))
            self._require(state, is_same, "observe() must show each seat the game from its own side")

    def _check_position_text(self, state: Array) -> None:
        game = self._game
        with failing_as("read_position() must read what write_position() writes:"):
            again = game.load(game.position(state), allow_finished=True)
        promise = "read_position() must give back the same position, seat and legal actions"
        if state["status"] == LIVE:
            self._require(state, again["seat"] == state["seat"] and again["legal"] == state["legal"], promise)
        self._require(state, game.position(again) == game.position(state), promise)

    def _checked_restore(self, state: Array) -> Array:
        """Return the state that the acting player's view gives."""
        view = self._view(state, state["seat"].item())
        restored = self._game.new_states(1)
        is_restored = self._call("restore", restored, view) and restored["seat"] == 0
        self._require(state, is_restored, "restore() must accept the acting player's view, and make that player seat 0")
        for rule in ("restore", "resample"):
            is_same = restored["legal"] == state["legal"] and np.array_equal(self._view(restored, 0), view)
            self._require(
                state, is_same, f"after {rule}(), the acting player must have the same view and legal actions"
            )
            self._call("resample", restored)
        return restored

    def _view(self, state: Array, seat: int) -> Array:
        view = np.full(self._game.observation_size, -128, np.int8)
        self._call("observe", state, seat, view)
        at = int(((view < 0) | (view > self._high)).argmax())
        self._require(state, view[at] != -128, f"observe() must write every value, but leaves number {at} unwritten")
        self._require(
            state, 0 <= view[at] <= self._high[at], f"value {at} must be from 0 to its field's high, not {view[at]}"
        )
        return view

    def _call(self, rule: str, state: Array, *arguments: Any) -> Any:
        try:
            function = self._game.lookahead_rule() if rule == "lookahead" else getattr(self._rules, rule)
            return function(state[0], *arguments)
        except NumbaError as error:
            lines = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()
            cause = " ".join([line for line in lines if line and not line.startswith("Failed in")][:2])
            raise FourfoldError(
                f"{rule}() must compile, with @fourfold.compiled on its helpers and tuples for lists: {cause}"
            ) from None
        except Exception as error:
            problem = f"{rule}() must be a static method that does not raise, but raised {error_text(error)}"
            raise FourfoldError(problem + self._where(state)) from error

    def _require(self, state: Array, holds: object, promise: str) -> None:
        if not holds:
            raise FourfoldError(promise + self._where(state))

    def _where(self, state: Array) -> str:
        try:
            return f" (in position {self._game.position(state)!r})"
        except Exception:  # The state may be too broken to have a text.
            return f" (in the state {state[0]})"
