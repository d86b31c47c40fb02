"""Spreads a compiled loop over threads. Plain threads stay safe under fork, which OpenMP's do not."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from fourfold.core.limits import MAX_THREADS


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "fourfold")


if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_in_slices(loop: Callable[..., None], size: int, slices: int, *arguments: Any) -> None:
    """Call `loop(first, stop, *arguments)` on equal slices of `range(size)`, one of them in this thread."""
    edges = [size * index // slices for index in range(slices + 1)]
    others = [_pool().submit(loop, edges[index], edges[index + 1], *arguments) for index in range(1, slices)]
    try:
        loop(0, edges[1], *arguments)
    finally:
        wait(others)
    for other in others:
        other.result()
