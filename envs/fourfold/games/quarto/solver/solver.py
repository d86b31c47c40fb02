"""Exact Quarto, from the search in `proof` and an opening book: `Solver`, `fourfold.solve` and the `perfect` agent."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fourfold.agents.checks import StateReader
from fourfold.core import Array, Game, State, checked_seed
from fourfold.core.errors import FourfoldError, quoted, whole_number
from fourfold.core.status import LIVE, WON, legal_actions
from fourfold.core.words import VALUE_WORDS
from fourfold.games.quarto import Quarto, rules
from fourfold.games.quarto.layout import NO_PIECE, STATE
from fourfold.games.quarto.solver import proof
from fourfold.games.quarto.solver.book import Book, shipped_book

DEFAULT_MEMORY_MB = 256
MAX_MEMORY_MB = 2**16
#: Called with the number of nodes searched so far. If it raises, the search stops and the solver stays usable.
Progress = Callable[[int], object]
Answer = TypeVar("Answer")

#: About 50 ms of search: Python gets control this often, for Ctrl-C and progress.
_SLICE_NODES = 2_000_000
_FIRST_ROWS = 2**12
#: The table doubles when this many nodes have been searched for each row in use: about one entry a row.
_NODES_A_ROW = 128


def placed(state: State) -> int:
    return int(state["occupied"]).bit_count()


def after(state: State, action: int) -> State:
    """Return a copy of a state with a legal action played."""
    child = state.copy()
    rules.apply(child, action)
    return child


def wins_at_once(state: State) -> bool:
    """Tell whether the piece in hand completes a line."""
    return any(after(state, action)["status"] == WON for action in legal_actions(state))


def last_placements(state: State) -> tuple[int, int]:
    """Return (15, 16) if the player to act would place the 15th piece and the opponent the 16th, else (16, 15).

    This does not read the seat, which is always 0 in a state that was rebuilt from an observation.
    """
    return (15, 16) if (placed(state) + (state["hand"] != NO_PIECE)) % 2 else (16, 15)


class Solver:
    """Solves states one at a time, and keeps what it has proved. It reads from each state whether squares count.

    Threads may share a solver, but then take turns.

    Args:
        memory_mb: The most that its table may take. The table grows with the work, and copies leave it behind.
        book: An opening book, from `shipped_book`.
        progress: Called with the nodes so far, many times a second in a long search. It may raise to stop it.
    """

    def __init__(
        self, memory_mb: int = DEFAULT_MEMORY_MB, book: Book | None = None, progress: Progress | None = None
    ) -> None:
        self.memory_mb = whole_number("memory_mb", memory_mb, 1, MAX_MEMORY_MB)
        self.book = book or Book()
        self.progress = progress
        #: How many boards have been looked at.
        self.nodes = 0
        self._table: Array | None = None
        self._rows, self._slice_end = _FIRST_ROWS, _SLICE_NODES
        self._table_lock = threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.memory_mb, self.book, self.progress)

    def value(self, state: State) -> int:
        """Return +1, 0 or -1 for the player to act, or at the end for the one who placed last.

        Args:
            state: One Quarto state, as in `game.load(text)[0]`.
        """
        own, other = last_placements(state)
        return 1 if self.wins_by(state, own) else -1 if self.wins_by(state, other) else 0

    def action_values(self, state: State) -> dict[int, int]:
        """Return the value of each legal action, for the player who takes it.

        Args:
            state: One Quarto state, as in `game.load(text)[0]`.
        """
        own, other = last_placements(state)
        may_win = self.wins_by(state, own)

        def value_after(child: State) -> int:
            return 1 if may_win and self.wins_by(child, own) else -1 if self.wins_by(child, other) else 0

        return {action: value_after(after(state, action)) for action in legal_actions(state)}

    def soonest_win(self, state: State) -> int | None:
        """Return the number of the first placement by which the player to act can force a win, if any.

        Args:
            state: One Quarto state, as in `game.load(text)[0]`.
        """
        horizon = last_placements(state)[0]
        if not self.wins_by(state, horizon):
            return None
        return next((sooner for sooner in range(horizon % 2, horizon, 2) if self.wins_by(state, sooner)), horizon)

    def wins_by(self, state: State, horizon: int) -> bool:
        """Tell whether the player who would make placement number `horizon`, 16 at most, can force a win by then."""
        depth = whole_number("the horizon", horizon, -16, 16) - placed(state)
        if state["status"] != LIVE:
            return bool(state["status"] == WON and depth >= 0 and depth % 2 == 0)
        if depth <= 0:
            return False
        if (value := self.book.value(state)) is not None:
            wins = value == (1 if last_placements(state)[0] % 2 == horizon % 2 else -1)
            if not wins or horizon >= 15:
                return wins
        giver_attacks = depth % 2 == 0
        return self._giver_succeeds(state, horizon) == giver_attacks

    def _giver_succeeds(self, state: State, horizon: int) -> bool:
        tasks, frames = np.zeros(1, proof.TASK), proof.aligned(16, proof.FRAMES[bool(state["squares"])], np.empty)
        answer = proof.begin(tasks, frames, state, horizon) if state.dtype == STATE else proof.INVALID
        if answer == proof.INVALID:
            raise FourfoldError("the solver was given a state that no game of Quarto can be in")
        task = tasks[0]
        self.nodes += int(task["nodes"])
        while answer == proof.UNKNOWN:
            with self._table_lock:
                entries = self._grown_table()
                task["nodes"], task["table_rows"] = self.nodes, self._rows
                answer = proof.advance(tasks, frames, entries, self._slice_end)
                self.nodes = int(task["nodes"])
            if self.nodes >= self._slice_end:
                self._slice_end = self.nodes + _SLICE_NODES
                if self.progress:
                    self.progress(self.nodes)
        return bool(answer)

    def _grown_table(self) -> Array:
        if self._table is None:
            try:
                self._table = proof.new_table(1 << (self.memory_mb * 2**20 // proof.ROW_BYTES).bit_length() - 1)
            except MemoryError:
                raise FourfoldError(f"this machine cannot spare {self.memory_mb:,} MB for the solver") from None
        while self._rows < len(self._table) and self.nodes > self._rows * _NODES_A_ROW:
            proof.double(self._table, self._rows)
            self._rows *= 2
        return self._table


class Solution:
    """A solved position. `value` is +1, 0 or -1 for the player to act; `nodes` counts the boards looked at so far.

    Args:
        position: The position's text.
        squares: Whether 2×2 blocks are lines too.
        memory_mb: The most that the search's table may take. A solution does not keep the table.
        book: Whether the opening is looked up instead of searched.
        progress: Called with the nodes so far, many times a second in a long search. It may raise to stop it.
    """

    def __init__(
        self,
        position: str,
        *,
        squares: bool = False,
        memory_mb: int = DEFAULT_MEMORY_MB,
        book: bool = True,
        progress: Progress | None = None,
    ) -> None:
        if progress is not None and not callable(progress):
            raise FourfoldError(f"progress must be a function of the number of nodes, not {quoted(progress)}")
        game = Quarto(squares=squares)
        self._state, self._memory_mb, self._book, self._progress = game.load(position)[0], memory_mb, book, progress
        self.position, self.nodes = game.position(self._state), 0
        self.value = self._ask(Solver.value)

    @functools.cached_property
    def actions(self) -> dict[int, int]:
        """The value of each legal action for the player who takes it, searched on first use."""
        return self._ask(Solver.action_values)

    @property
    def best_actions(self) -> list[int]:
        """The actions that keep the position's value."""
        return [action for action, value in self.actions.items() if value == self.value]

    def _ask(self, question: Callable[[Solver, State], Answer]) -> Answer:
        book = shipped_book(bool(self._state["squares"])) if self._book else None
        solver = Solver(self._memory_mb, book, self._progress)
        answer = question(solver, self._state)
        self.nodes += solver.nodes
        return answer

    def __repr__(self) -> str:
        return f"<Solution {self.position!r}: {VALUE_WORDS[self.value]} for the player to act>"


class PerfectAgent:
    """Wins in the fewest placements, else draws, else loses in the most. Ties are broken uniformly at random.

    Its choices depend on its seed and the positions it was shown, never on what the solver remembers.
    """

    name = "perfect"

    def __init__(self, game: Game, seed: int | None = None, memory_mb: int = DEFAULT_MEMORY_MB) -> None:
        self.game = game
        self._reader = StateReader(game)
        self._solver = Solver(memory_mb, shipped_book(game.options["squares"]))
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(checked_seed(seed))

    def act(self, observations: Any, action_masks: Any) -> Array:
        states = self._reader.read(observations, action_masks)
        return np.array([self._choose(state) for state in states], np.int64)

    def action_values(self, observations: Any) -> Array:
        """Return float32 `[n, A]`: each action's exact value for the acting player, and NaN where it is not legal."""
        states = self.game.states_from(observations)
        values = np.full((len(states), self.game.action_count), np.nan, np.float32)
        for row, state in zip(values, states, strict=True):
            for action, value in self._solver.action_values(state).items():
                row[action] = value
        return values

    def _choose(self, state: State) -> int:
        # The first best action in a random order is a uniform choice, and spares searching the others.
        actions: list[int] = self._random.permutation(legal_actions(state)).tolist()
        solver = self._solver
        if (win := solver.soonest_win(state)) is not None:
            return next(action for action in actions if solver.wins_by(after(state, action), win))
        for horizon in range(last_placements(state)[1], 0, -2):
            for action in actions:
                if not solver.wins_by(after(state, action), horizon):
                    return action
        raise AssertionError("no one wins before the fourth placement")
