"""`fourfold.solve`: the exact value of a Quarto position."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, shown
from fourfold.games.quarto import Quarto
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import DEFAULT_MEMORY_MB, Progress, Solver

VALUE_WORDS = {1: "win", 0: "draw", -1: "loss"}

Answer = TypeVar("Answer")


class Solution:
    """A solved position. `value` is +1, 0 or -1 for the player to act; `nodes` counts the boards looked at so far.

    It holds no table, so any number of solutions can be kept, copied and pickled.
    """

    def __init__(self, state: State, memory_mb: int, book: bool, progress: Progress | None) -> None:
        self.position = Quarto().position(state)
        self.nodes = 0
        self._state, self._memory_mb, self._book, self._progress = state, memory_mb, book, progress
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
        solver = Solver(
            self._memory_mb, shipped_book(bool(self._state["squares"])) if self._book else None, self._progress
        )
        answer = question(solver, self._state)
        self.nodes += solver.nodes
        return answer

    def __repr__(self) -> str:
        return f"<Solution {self.position!r}: {VALUE_WORDS[self.value]} for the player to act>"


def solve_position(
    position: str,
    *,
    squares: bool = False,
    memory_mb: int = DEFAULT_MEMORY_MB,
    book: bool = True,
    progress: Progress | None = None,
) -> Solution:
    """Solve a position text with a table of at most `memory_mb`. `book=False` searches even the opening.

    `progress(nodes)` is called many times a second during a long search. It may raise to stop it, as Ctrl-C does.
    """
    if progress is not None and not callable(progress):
        raise FourfoldError(f"progress must be a function of the number of nodes, not {shown(progress)}")
    return Solution(Quarto(squares=squares).load(position)[0], memory_mb, book, progress)
