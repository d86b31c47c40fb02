"""The threads that share the rows of a large batch."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from fourfold.core import limits


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    """Plain threads stay safe under fork, which OpenMP's do not."""
    return ThreadPoolExecutor(limits.MAX_THREADS, "fourfold")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_shared(loop: Callable[..., None], size: int, threads: int, *arguments: Any) -> None:
    """Run `loop(first, stop, *arguments)` on equal shares of the rows, in this thread and some others."""
    if threads == 1:
        loop(0, size, *arguments)
        return
    # The pool keeps a task a while after it ends. If that kept the arrays, their memory could not be used again.
    held = list(arguments)

    def run(share: int) -> None:
        loop(size * share // threads, size * (share + 1) // threads, *held)

    others = [_pool().submit(run, share) for share in range(1, threads)]
    try:
        run(0)
    finally:
        wait(others)
        held.clear()
    for other in others:
        other.result()
