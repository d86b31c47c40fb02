"""The threads that share the rows of a compiled loop. No row depends on another, so any number gives one result."""

import contextlib
import functools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

from fourfold.arrays import Array
from fourfold.core.limits import MAX_THREADS

#: Rows for one compiled call: few enough that Ctrl-C is felt at once. Very cheap rows come in larger pieces.
_MOST_ROWS = 256
#: With several pieces each, threads finish together even if some rows cost more than others.
_PIECES_A_THREAD = 4

_limit = ContextVar("limit", default=MAX_THREADS)


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def usable_threads() -> int:
    """Return one for each core, unless `OMP_NUM_THREADS` or `threads_at_most` allows fewer."""
    threads = min(available_cores(), _limit.get())
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # It may list nested levels.
    if outermost.isdecimal() and int(outermost) > 0:
        return min(threads, int(outermost))
    return threads


@contextlib.contextmanager
def threads_at_most(count: int) -> Iterator[None]:
    token = _limit.set(min(count, _limit.get()))
    try:
        yield
    finally:
        _limit.reset(token)


@functools.cache
def _pool(size: int) -> ThreadPoolExecutor:
    """Plain threads stay safe under fork, which OpenMP's do not.

    Without a limit on its size, the pool would start another thread whenever a helper is late.
    """
    return ThreadPoolExecutor(size, "fourfold")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def share_rows(loop: Callable[..., object], *arrays: Array, fewest: int) -> None:
    """Call `loop` on the same rows of each array, piece by piece. `fewest` rows are worth waking a thread for."""
    size = len(arrays[0])
    if size < 2 * fewest:
        loop(*arrays)
        return
    loop(*(array[:0] for array in arrays))  # Any compiling happens in this thread, where Ctrl-C can stop it.
    threads = min(usable_threads(), size // fewest)
    even_share = size if threads == 1 else size // (threads * _PIECES_A_THREAD)
    rows = max(min(even_share, _MOST_ROWS), fewest)
    pieces = [[array[first : first + rows] for array in arrays] for first in range(0, size, rows)]
    run_tasks((functools.partial(loop, *piece) for piece in pieces), threads)


def run_tasks(tasks: Iterable[Callable[[], object]], threads: int) -> None:
    """Run tasks in this thread and some others. Each takes the next when it is free, so none waits for a late one."""
    waiting = deque(tasks)  # The pool never holds a task itself, so the tasks' arrays are free on return.
    errors: list[Exception] = []

    def take_tasks() -> None:
        while True:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            task()

    def help_out(is_helping: threading.Lock) -> None:
        with is_helping:
            try:
                take_tasks()
            except Exception as error:
                errors.append(error)

    # A helper holds its lock while it works. Unlike its future, that is not waited for if it has not begun.
    helpers = [threading.Lock() for _ in range(threads - 1)]
    try:
        with contextlib.suppress(RuntimeError):  # No thread can start, or Python is about to exit.
            for is_helping in helpers:
                _pool(available_cores()).submit(help_out, is_helping)
        take_tasks()
    finally:
        waiting.clear()
        for is_helping in helpers:
            with is_helping:  # This waits for the task in hand.
                pass
    if errors:
        raise errors[0]
