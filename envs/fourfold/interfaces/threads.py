"""Spreads a compiled loop over threads. Plain threads stay safe under fork, which OpenMP's do not."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numpy as np

from fourfold.core.limits import MAX_THREADS


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "fourfold")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_shared(loop: Callable[..., bool], threads: int, *arguments: Any) -> None:
    """Run `loop(progress, *arguments)` in this thread and some others, which share its rows as `jit.sharing` says."""
    progress, is_done = np.zeros(2, np.int64), False
    if threads == 1:
        loop(progress, *arguments)
        return
    others = [_pool().submit(loop, progress, *arguments) for _ in range(1, threads)]
    try:
        is_done = loop(progress, *arguments)
    finally:
        if not is_done:
            wait(others)
    for other in () if is_done else others:
        other.result()
