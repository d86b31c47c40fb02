"""The solver's transposition table. It stores whole keys, so two positions are never taken for each other.

A row is one cache line: four entries of two words. The second word holds the rest of the key in its low 56 bits,
then the answer, then the number of placements that the search covered, which decides what is replaced.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.arrays import Array
from fourfold.jit.bits import mix
from fourfold.jit.decorators import compiled, inlined

ROW_BYTES = 64
UNKNOWN = -1
_ANSWER_AT, _DEPTH_AT = 56, 57
_KEY = (1 << _ANSWER_AT) - 1


def aligned(count: int, dtype: np.dtype[Any], allocate: Callable[..., Array]) -> Array:
    """Allocate an array that starts on a cache line."""
    memory = allocate(count * dtype.itemsize + ROW_BYTES, np.uint8)
    return np.frombuffer(memory, dtype, count, -memory.ctypes.data % ROW_BYTES)


def new_table(rows: int) -> Array:
    """Reserve a table. The system commits its memory only as rows are written."""
    return aligned(8 * rows, np.dtype(np.int64), np.zeros).reshape(rows, 8)


@inlined
def row_of(first: int, second: int, rows: int) -> int:
    """Return a key's row among the first `rows`, a power of two."""
    return int(np.int64(mix(first + second * 0x2545_F491_4F6C_DD1D))) & rows - 1


@inlined
def recall(table: Array, row: int, first: int, second: int) -> int:
    """Return the stored answer, 0 or 1, or UNKNOWN."""
    answer = UNKNOWN
    for slot in range(0, 8, 2):
        if (table[row, slot] ^ first) | (table[row, slot + 1] & _KEY ^ second) == 0:
            answer = table[row, slot + 1] >> _ANSWER_AT & 1
    return answer


@inlined
def remember(table: Array, row: int, first: int, second: int, answer: bool, depth: int) -> None:
    """Put an entry first in its row. The cheapest of the others, or else the oldest, makes room."""
    cheapest = 0
    for slot in range(2, 8, 2):
        if table[row, slot + 1] >> _DEPTH_AT <= table[row, cheapest + 1] >> _DEPTH_AT:
            cheapest = slot
    table[row, cheapest], table[row, cheapest + 1] = table[row, 0], table[row, 1]
    table[row, 0], table[row, 1] = first, second | answer << _ANSWER_AT | depth << _DEPTH_AT


@compiled
def double(table: Array, rows: int) -> None:
    """Spread the entries of the first `rows` rows over twice as many, in place."""
    for row in range(rows):
        for slot in range(0, 8, 2):
            first, second = table[row, slot], table[row, slot + 1]
            if row_of(first, second & _KEY, 2 * rows) != row:
                table[row + rows, slot], table[row + rows, slot + 1] = first, second
                table[row, slot] = table[row, slot + 1] = 0
