"""The solver with a deadline, so that nobody waits long. Asking again reuses what it has already proved."""

import threading
import time

from fourfold.core import State
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import GIVE
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import Solver, after

_MAX_CACHED = 100_000


class SolverOracle:
    """Values for one of the two games, with squares or without. Threads may share one.

    A deadline is a reading of `time.monotonic`. A value is None if the deadline came before it was known.
    """

    def __init__(self, squares: bool = False) -> None:
        self._solver = Solver(book=shipped_book(squares), progress=self._check_deadline)
        self._lock = threading.Lock()
        self._deadline = 0.0
        self._values: dict[str, int] = {}

    def _check_deadline(self, nodes: int) -> None:
        if time.monotonic() > self._deadline:
            raise TimeoutError

    def value(self, state: State, deadline: float) -> int | None:
        """Return +1, 0 or -1 for the player to act, or in a finished game for the one who placed last."""
        position = notation.write(state)
        value = self._values.get(position)
        if value is not None:
            return value
        seconds = deadline - time.monotonic()
        if seconds <= 0 or not self._lock.acquire(timeout=seconds):
            return None
        try:
            if len(self._values) >= _MAX_CACHED:
                self._values.clear()
            self._deadline = deadline
            value = self._solver.value(state)
            self._values[position] = value
        except TimeoutError:
            return None
        finally:
            self._lock.release()
        return value

    def action_value(self, state: State, action: int, deadline: float) -> int | None:
        """Return the value of a legal action for the player who takes it."""
        value = self.value(after(state, action), deadline)
        if value is None:
            return None
        # Giving a piece passes the turn, and placing one keeps it.
        return -value if action >= GIVE else value

    def command(self, state: State) -> str:
        flags = "--squares --actions" if state["squares"] else "--actions"
        return f'fourfold solve "{notation.write(state)}" {flags}'
