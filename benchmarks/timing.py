"""Timing and tables for the benchmarks."""

import contextlib
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

#: Does a short, fixed piece of work and returns how many steps or games that was.
Work = Callable[[], int]

ALL_CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def pin(cores: Sequence[int]) -> None:
    """Keep this thread, and the threads and processes that it starts, on these cores, where the system allows it."""
    if cores:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def on_all_cores() -> Iterator[None]:
    pin(ALL_CORES)
    try:
        yield
    finally:
        pin(ALL_CORES[:1])


def rates(
    works: Mapping[str, Work], rounds: int = 7, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Warm up, then run the works in turn several times, and return each one's best rate a second.

    CPU time, taking turns and the best round all keep other programs on the machine out of the ratios.
    """
    best = dict.fromkeys(works, 0.0)
    for work in works.values():
        work()
    for _ in range(rounds):
        for name, work in works.items():
            start = clock()
            count = work()
            best[name] = max(best[name], count / (clock() - start))
    return best


def rounded(value: float) -> str:
    """Write a positive number to three significant digits."""
    places = 2 - math.floor(math.log10(value))
    return f"{round(value, places):,.{max(places, 0)}f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def publish(name: str, text: str, page: Path | None) -> None:
    """Print a named block, and replace the one of that name in a page."""
    block = f"<!-- {name} -->\n{text}\n<!-- end -->"
    print(block, end="\n\n", flush=True)
    if page is not None:
        old = page.read_text(encoding="utf-8")
        new = re.sub(f"<!-- {name} -->.*?<!-- end -->", lambda _: block, old, flags=re.DOTALL)
        page.write_text(new, encoding="utf-8")
