"""Games in which a learner holds one seat and agents play the others: the core of every single-agent interface."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import Array, Game, child_seed, streams
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.errors import FourfoldError, warn, whole_number
from fourfold.interfaces.game_array import GameArray
from fourfold.interfaces.rendering import Renderer

_SEATING, _OPPONENTS = 1, 2
_REDEALS = 100


class Results(NamedTuple):
    """Each row's result for the learner; all zero, and winner -1, while a game is live."""

    rewards: Array
    terminated: Array
    truncated: Array
    forfeited: Array
    winners: Array


class Versus(OwnsArrays):
    """After every call, each game is over or waits for the learner.

    The default opponent is `greedy`, or `random` in a game that has no `greedy`.
    """

    def __init__(
        self,
        game: Game,
        size: int,
        opponent: AgentLike | None,
        seat: int | None,
        on_illegal: str,
        random_openings: bool = False,
        positions: Iterable[str] | None = None,
    ) -> None:
        self.game = game
        if random_openings and positions is not None:
            warn("random_openings has no effect here: games start from the positions.")
        self._opening_actions = game.opening_actions if random_openings and positions is None else 0
        self.games = GameArray(game, size, None, on_illegal, positions)
        self._fixed_seat = None if seat is None else whole_number("seat", seat, 0, game.players - 1)
        self.seats = np.zeros(self.games.size, np.int64)
        #: Which of the opponents fills the other seats of each row.
        self.opponent_of = np.zeros(self.games.size, np.int64)
        self._random = np.random.default_rng()
        self.set_opponents([game.default_opponent if opponent is None else opponent])

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        """Take names or agents. Each new game draws one by `weights`; games under way keep their index."""
        shares = np.ones(len(opponents)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(opponents),) or not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
            raise FourfoldError("give at least one opponent, and for each a weight of 0 or more, not all 0")
        self.opponents: list[CheckedAgent] = [
            parse_agent(opponent).checked(self.game, int(self._random.integers(2**31))) for opponent in opponents
        ]
        self._thresholds = np.cumsum(shares / shares.sum())[:-1]
        self.opponent_of %= len(opponents)
        self.games.unseat_players(self.games.all_rows)
        self._seat_players(np.flatnonzero(self.games.states["legal"]))

    def _seat_players(self, rows: Array) -> None:
        for row in rows.tolist() if any(opponent.is_player for opponent in self.opponents) else ():
            self.games.seat_player(self.opponents[self.opponent_of[row]], row, [self.seats[row]])

    def seed(self, seed: int, rows: Array | None = None) -> None:
        """Restart every random stream, or only those of some `rows`. An opponent has one stream for all rows."""
        self.games.seed(seed, self.games.all_rows if rows is None else rows)
        self._random = np.random.default_rng(streams(seed, 2, _SEATING))
        for index, opponent in enumerate(self.opponents if rows is None else ()):
            opponent.seed(child_seed(seed, _OPPONENTS, index))

    def draw_seat(self) -> int:
        """Return the learner's seat for one new game, just as `restart` would draw it."""
        return int(self._random.integers(self.game.players)) if self._fixed_seat is None else self._fixed_seat

    def restart(self, rows: Array, loaded: Array | None = None) -> None:
        """Begin games. In a position that was given, a learner without a fixed seat takes the seat to act."""
        games = self.games
        for _ in range(_REDEALS):
            games.start(rows, loaded)
            if self._opening_actions and loaded is None:
                games.play_opening(rows, self._opening_actions, self._random_actions)
            if self._fixed_seat is not None:
                self.seats[rows] = self._fixed_seat
            elif loaded is not None or len(games.positions):
                self.seats[rows] = games.states["seat"][rows]
            else:
                self.seats[rows] = self._random.integers(self.game.players, size=len(rows))
            if len(self.opponents) > 1:
                self.opponent_of[rows] = np.searchsorted(self._thresholds, self._random.random(len(rows)), "right")
            self._seat_players(rows)
            self.let_opponents_play(rows)
            rows = rows[self.games.states["legal"][rows] == 0]
            if not len(rows):
                return
        self.games.started = False
        raise FourfoldError(f"the game keeps ending before seat {self.seats[rows[0]]} gets to act; choose another seat")

    def step(self, rows: Array, actions: Array) -> None:
        self.games.check(rows, actions)
        self._play(actions, rows)
        self.let_opponents_play(rows)

    def look(self, rows: Array | None = None) -> tuple[Array, Array]:
        """Return the learner's observations and bool masks."""
        self.games.require_started()
        return self.games.look(self.games.all_rows if rows is None else rows, self.seats)

    def render(self, renderer: Renderer, row: int) -> Any:
        self.games.require_started()
        return renderer.render(self.games.states[row], int(self.seats[row]))

    def results(self) -> Results:
        size = self.games.size
        rewards, flags, winners = np.empty(size), np.empty((3, size), np.bool_), np.empty(size, np.int64)
        self.games.loops.results(self.games.states, self.seats, self.game.players, rewards, flags, winners)
        return Results(rewards, flags[0], flags[1], flags[2], winners)

    def _random_actions(self, _observations: Array, masks: Array) -> Array:
        actions: Array = (masks + self._random.random(masks.shape)).argmax(axis=1)
        return actions

    def let_opponents_play(self, rows: Array) -> None:
        games = self.games
        waiting = np.empty(len(rows), np.int64)
        for _ in self.game.steps_allowed():
            if not (count := games.loops.waiting(games.states, rows, self.seats, waiting)):
                return
            rows = waiting[:count]
            if len(self.opponents) == 1:
                self._play(self.opponents[0], rows)
                continue
            chosen = self.opponent_of[rows]
            for index, opponent in enumerate(self.opponents):
                if len(own_rows := rows[chosen == index]):
                    self._play(opponent, own_rows)

    def _play(self, mover: CheckedAgent | Array, rows: Array) -> None:
        """Play an opponent's actions, or the learner's given ones. An opponent that only watches can fail too."""
        try:
            self.games.play(rows, self.games.ask(mover, rows) if isinstance(mover, CheckedAgent) else mover)
        except BaseException:
            self.games.started = False  # Otherwise the learner's next action would be played for the opponent.
            raise
