"""Tells when numba compiles, or loads what it compiled earlier."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from fourfold.jit.decorators import Dispatcher


def report_compiling(report: Callable[[bool], None]) -> None:
    """From now on, call `report(True)` whenever compiling begins in this process, and `report(False)` when it ends."""
    event.register("numba:compiler_lock", _LockListener(report))


def on_cache_miss(call: Callable[[], None]) -> AbstractContextManager[None]:
    """Within a block, call a function before fourfold compiles anything that it can store on the disk."""
    listening: AbstractContextManager[None] = event.install_listener("numba:compile", _MissListener(call))
    return listening


class _MissListener(event.Listener):  # type: ignore[misc]
    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        if isinstance(dispatcher, Dispatcher) and dispatcher.stats.cache_path is not None:
            self._call()

    def on_end(self, _: object) -> None:
        pass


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
