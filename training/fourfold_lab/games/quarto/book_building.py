"""Builds the opening book. An unfinished book is a valid one with fewer entries, so a build resumes from its output."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import NamedTuple

from fourfold.core import State
from fourfold.core.status import LIVE, legal_actions
from fourfold.games.quarto import Quarto, rules
from fourfold.games.quarto.layout import GIVE, pieces_of
from fourfold.games.quarto.solver.book import Book, book_key
from fourfold.games.quarto.solver.solver import DEFAULT_MEMORY_MB, Solver, after, wins_at_once
from fourfold.games.quarto.symmetry import distinct_positions

_CHUNK = 32
_SAVE_SECONDS = 10.0


class ValueCounts(NamedTuple):
    """The distinct positions with a piece in hand and `placed` pieces on the board, by their value."""

    placed: int
    positions: int
    finished: int
    immediate_wins: int
    later_wins: int
    draws: int
    losses: int
    unsolved: int


def live_positions(count: int, squares: bool = False) -> tuple[dict[int, State], int]:
    """Return a state for each `book_key` with `count` pieces placed, and how many other forms hold a line."""
    forms = distinct_positions(count, squares)
    states = Quarto(squares=squares).new_states(len(forms))
    found = {}
    for state, (has, occupied) in zip(states, forms, strict=True):
        rules.start(state)
        for cell, piece in pieces_of(has, occupied).items():
            rules.apply(state, GIVE + piece)
            rules.apply(state, cell)
        if state["status"] == LIVE:
            rules.apply(state, GIVE)
            found[book_key(has, occupied, 0, squares)] = state
    return found, len(forms) - len(found)


def count_values(book: Book, count: int) -> ValueCounts:
    states, finished = live_positions(count, book.squares)
    values = [book.values.get(key) for key in states]
    immediate = sum(value == 1 and wins_at_once(state) for value, state in zip(values, states.values(), strict=True))
    wins, draws, losses, unsolved = (values.count(value) for value in (1, 0, -1, None))
    return ValueCounts(count, len(states) + finished, finished, immediate, wins - immediate, draws, losses, unsolved)


def build_book(
    book: Book,
    save: Callable[[Book], object],
    *,
    workers: int = 1,
    memory_mb: int = DEFAULT_MEMORY_MB,
    limit: int | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> None:
    """Add what `book` lacks, or `limit` entries of it. `save` is called regularly and on the way out, Ctrl-C too.

    The deepest positions are searched, in threads with a table of `memory_mb` each. The others follow from them.
    """
    backing_up = Solver(memory_mb, book)  # Asked only about positions that the book settles by then.
    levels = [
        [(key, state) for key, state in live_positions(count, book.squares)[0].items() if key not in book.values]
        for count in range(book.max_placed, -1, -1)
    ]
    missing = [entry for level in levels for entry in level][:limit]
    deepest = missing[: len(levels[0])]
    stopped, own = threading.Event(), threading.local()

    def check_stop(_nodes: int) -> None:
        if stopped.is_set():
            raise CancelledError

    def search(start: int) -> dict[int, int]:
        if not hasattr(own, "solver"):
            own.solver = Solver(memory_mb, progress=check_stop)
        return {key: own.solver.value(state) for key, state in deepest[start : start + _CHUNK]}

    pool = ThreadPoolExecutor(workers)
    try:
        before, saved_at = len(book.values), time.monotonic()
        for values in pool.map(search, range(0, len(deepest), _CHUNK)):
            book.values.update(values)
            progress(len(book.values) - before, len(missing))
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                save(book)
                saved_at = time.monotonic()
        for key, state in missing[len(deepest) :]:
            book.values[key] = max(backing_up.value(after(state, cell)) for cell in legal_actions(state))
            progress(len(book.values) - before, len(missing))
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
        save(book)
