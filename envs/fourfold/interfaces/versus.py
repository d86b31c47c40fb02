"""Games in which a learner holds one seat and agents play the others: the core of every single-agent interface."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import Array, Game, child_seed, streams
from fourfold.core.checked_arrays import OwnsArrays, integer_array
from fourfold.core.errors import FourfoldError, one_of, quoted, whole_number
from fourfold.core.seeding import drawn_seed
from fourfold.core.status import FORFEITED
from fourfold.interfaces.game_array import GameArray
from fourfold.interfaces.rendering import Renderer
from fourfold.interfaces.scores import best_legal, checked_scores, scores_space

#: The purposes of the random streams that come from one seed.
_SEATING = 1
_OPPONENTS = 2
_REDEALS = 100
#: Gymnasium's `np_random_seed` once a generator is assigned to `np_random`.
ASSIGNED_GENERATOR = -1


class Results(NamedTuple):
    """Each row's result for the learner; all zero, and winner -1, while a game is live."""

    rewards: Array
    terminated: Array
    truncated: Array
    forfeited: Array
    winners: Array


def seed_of(env: gymnasium.Env[Any, Any] | VectorEnv[Any, Any, Any]) -> int:
    """Return `np_random_seed`, which Gymnasium draws if none was given, or else one from an assigned `np_random`."""
    seed = env.np_random_seed
    if seed is None or seed == ASSIGNED_GENERATOR:
        return drawn_seed(env.np_random)
    return seed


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
        on_illegal: str | None,
        random_openings: bool | None,
        positions: Iterable[str] | None,
        action: str,
    ) -> None:
        self.game = game
        self.takes_scores = one_of("action", action, ("index", "scores")) == "scores"
        if on_illegal is not None:
            one_of("on_illegal value", on_illegal, ("forfeit", "raise", "replace"))
            if self.takes_scores:
                raise FourfoldError('on_illegal has no effect with action="scores", where no action is illegal')
        #: Whether an illegal action is replaced here, so that the games never see one.
        self.replaces = on_illegal == "replace"
        self.games = GameArray(game, size, None, "forfeit" if self.replaces else on_illegal, positions)
        #: Marks the rows whose last action was replaced.
        self.replaced = np.zeros(self.games.size, np.bool_)
        self.set_seat(seat)
        self.set_random_openings(random_openings)
        #: Whether every stream comes from one seed.
        self.is_seeded = False
        self.seats = np.zeros(self.games.size, np.int64)
        #: Which of the opponents fills the other seats of each row.
        self.opponent_of = np.zeros(self.games.size, np.int64)
        self._random = np.random.default_rng()
        self.set_opponents([game.default_opponent if opponent is None else opponent])

    def action_space(self) -> gymnasium.Space[Any]:
        """Return the space of one game."""
        return scores_space(self.game) if self.takes_scores else gymnasium.spaces.Discrete(self.game.action_count)

    def checked_actions(self, actions: Any) -> Array:
        """Check the form of the learner's actions for all rows."""
        size = self.games.size
        if self.takes_scores:
            return checked_scores(actions, (size, self.game.action_count))
        indices = integer_array("actions", actions)
        if len(indices) != size:
            raise FourfoldError(f"expected {size} actions, got {len(indices)}")
        return indices

    def set_seat(self, seat: int | None) -> None:
        self.fixed_seat = None if seat is None else whole_number("seat", seat, 0, self.game.players - 1)

    def set_random_openings(self, random_openings: bool | None) -> None:
        if not isinstance(random_openings, bool | np.bool_ | None):
            raise FourfoldError(f"random_openings must be True, False or None, not {quoted(random_openings)}")
        if random_openings and len(self.games.positions):
            raise FourfoldError("random_openings=True has no effect when games start from positions; leave one out")
        self.random_openings = random_openings

    def opening_actions(self) -> int:
        """Return how many random actions begin a new game. Without them, two deterministic agents repeat one game."""
        if self.random_openings is not None:
            return self.game.opening_actions if self.random_openings else 0
        if self.game.opening_actions and not len(self.games.positions):
            for opponent in self._drawable:
                if opponent.is_deterministic:
                    return self.game.opening_actions
        return 0

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        """Take names or agents. Each new game draws one by `weights`; games under way keep their index."""
        if isinstance(opponents, str) or not isinstance(opponents, Collection):
            raise FourfoldError(f"opponents must be a list, even of one agent, not {quoted(opponents)}")
        shares = np.ones(len(opponents)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(opponents),) or not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
            raise FourfoldError("give at least one opponent, and for each a weight of 0 or more, not all 0")
        self.opponents: list[CheckedAgent] = [
            parse_agent(opponent).checked(self.game, int(self._random.integers(2**31))) for opponent in opponents
        ]
        self._drawable = [opponent for opponent, share in zip(self.opponents, shares, strict=True) if share]
        self._thresholds = np.cumsum(shares / shares.sum())[:-1]
        self.opponent_of %= len(opponents)
        self.games.unseat_players(self.games.all_rows)
        self._seat_players(np.flatnonzero(self.games.states["legal"]))

    def _seat_players(self, rows: Array) -> None:
        if not any(opponent.is_player for opponent in self.opponents):
            return
        for row in rows.tolist():
            self.games.seat_player(self.opponents[self.opponent_of[row]], row, [self.seats[row]])

    def seed(self, seed: int, rows: Array | None = None) -> None:
        """Restart every random stream, or only those of some `rows`. An opponent has one stream for all rows."""
        self.games.seed(seed, self.games.all_rows if rows is None else rows)
        self._random = np.random.default_rng(streams(seed, 2, _SEATING))
        if rows is None:
            for index, opponent in enumerate(self.opponents):
                opponent.seed(child_seed(seed, _OPPONENTS, index))
            self.is_seeded = True

    def draw_seat(self) -> int:
        """Draw, note and return the learner's seat for a single game, just as `restart` would."""
        seat = int(self._random.integers(self.game.players)) if self.fixed_seat is None else self.fixed_seat
        self.seats[0] = seat
        return seat

    def restart(self, rows: Array, loaded: Array | None = None) -> None:
        """Begin games. In a position that was given, a learner without a fixed seat takes the seat to act."""
        games = self.games
        self.replaced[rows] = False
        opening_actions = self.opening_actions() if loaded is None else 0
        for _ in range(_REDEALS):
            games.start(rows, loaded)
            if opening_actions:
                games.play_opening(rows, opening_actions, self.random_actions)
            if self.fixed_seat is not None:
                self.seats[rows] = self.fixed_seat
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
        """Check the learner's actions, and play them as `on_illegal` allows."""
        games = self.games
        if self.takes_scores:
            actions = best_legal(actions, self._masks(rows))
        games.check(rows, actions)
        if self.replaces:
            actions = self._with_replacements(rows, actions)
        self.play(rows, actions)
        if games.illegal.is_counting:
            ended = np.count_nonzero(games.states["legal"][rows] == 0)
            forfeits = np.count_nonzero(games.states["status"][rows] == FORFEITED)
            games.illegal.count(games=int(ended), forfeits=int(forfeits))

    def _masks(self, rows: Array) -> Array:
        """Read the masks from the states' bits, which is quicker than `look`."""
        bits = self.games.states["legal"][rows, None].astype(np.uint64)
        shifted = bits >> np.arange(self.game.action_count, dtype=np.uint64)
        masks: Array = (shifted & np.uint64(1)).astype(np.bool_)
        return masks

    def _with_replacements(self, rows: Array, actions: Array) -> Array:
        masks = self._masks(rows)
        is_illegal = ~masks[np.arange(len(rows)), actions]
        self.replaced[rows] = is_illegal
        legal_actions = actions.copy()
        legal_actions[is_illegal] = self.random_legal(masks[is_illegal])
        return legal_actions

    def play(self, rows: Array, actions: Array) -> None:
        """Play the learner's actions, of which an illegal one forfeits, and then the opponents' replies."""
        try:
            self.games.play(rows, actions)
        except BaseException:  # An opponent that only watches can fail too.
            self._abandon()
            raise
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
        rewards = np.empty(size)
        flags = np.empty((3, size), np.bool_)
        winners = np.empty(size, np.int64)
        self.games.loops.results(self.games.states, self.seats, self.game.players, rewards, flags, winners)
        return Results(rewards=rewards, terminated=flags[0], truncated=flags[1], forfeited=flags[2], winners=winners)

    def seat_views(self, rows: Array) -> Array:
        """Return every seat's flat observation end to end, the learner's first and then in turn."""
        self.games.require_started()
        players = self.game.players
        views = [self.games.look(rows, (self.seats + offset) % players)[0] for offset in range(players)]
        return np.concatenate(views, axis=1)

    def random_actions(self, _observations: Array, masks: Array) -> Array:
        return self.random_legal(masks)

    def random_legal(self, masks: Array) -> Array:
        actions: Array = (masks + self._random.random(masks.shape)).argmax(axis=-1)
        return actions

    def let_opponents_play(self, rows: Array) -> None:
        games = self.games
        waiting = np.empty(len(rows), np.int64)
        for _ in self.game.steps_allowed():
            count = games.loops.waiting(games.states, rows, self.seats, waiting)
            if not count:
                return
            rows = waiting[:count]
            if len(self.opponents) == 1:
                self._let_play(self.opponents[0], rows)
                continue
            chosen = self.opponent_of[rows]
            for index, opponent in enumerate(self.opponents):
                own_rows = rows[chosen == index]
                if len(own_rows):
                    self._let_play(opponent, own_rows)

    def _let_play(self, opponent: CheckedAgent, rows: Array) -> None:
        try:
            self.games.play(rows, self.games.ask(opponent, rows))
        except BaseException:
            self._abandon()
            raise

    def _abandon(self) -> None:
        """Ask for a reset. Otherwise the learner's next action would be played for the opponent."""
        self.games.started = False
