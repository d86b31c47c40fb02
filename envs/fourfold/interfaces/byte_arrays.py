"""Large arrays whose memory is used again."""

import weakref
from collections import deque
from typing import Any

import numpy as np

from fourfold.core import Array

#: The allocator returns blocks from about this size to the system, which must then map and clear them on every call.
_LARGE_BYTES = 16 * 2**20


class ByteArrays:
    """Makes unset int8 arrays of one shape. A large one's memory is used again once it and all its views are gone."""

    def __init__(self, rows: int, columns: int) -> None:
        self._shape = (rows, columns)
        self._size = rows * columns
        self._spare: deque[Array] = deque(maxlen=1)

    def new(self) -> Array:
        if self._size < _LARGE_BYTES:
            return np.empty(self._shape, np.int8)
        memory = self._spare.pop() if self._spare else np.empty(self._size, np.int8)
        # Through the memoryview, NumPy makes `array`, not `memory`, the base that every later view keeps alive.
        array = np.frombuffer(memory.data, np.int8)
        weakref.finalize(array, self._spare.append, memory).atexit = False
        return array.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return ByteArrays, self._shape
