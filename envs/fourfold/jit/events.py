"""Tells when numba compiles, or loads what it compiled earlier."""

from collections.abc import Callable

from numba.core import event


def report_compiling(report: Callable[[bool], None]) -> None:
    """From now on, call `report(True)` whenever compiling begins in this process, and `report(False)` when it ends."""
    event.register("numba:compiler_lock", _LockListener(report))


class _LockListener(event.Listener):  # type: ignore[misc]
    def __init__(self, report: Callable[[bool], None]) -> None:
        self._report = report
        self._depth = 0  # The compiler's lock is re-entrant.

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._report(True)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._report(False)
