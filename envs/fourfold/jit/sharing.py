"""Lets several threads share the rows of one compiled loop, with no lock and without the GIL.

Each thread claims a few rows at a time, so one that starts late or runs slowly just does fewer. `progress` is two
int64 counters that start at zero: the rows claimed, and the rows done.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic

from fourfold.arrays import Array
from fourfold.jit.decorators import inlined

_CLAIMED, _DONE = 0, 1
_ROWS_A_CLAIM = 256
#: Asking this often takes some tens of microseconds: long enough for another thread's last claim, and less than it
#: costs to sleep and be woken.
_POLLS = 10_000


def _typed_fetch_add(_context: Any, counters: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        counter = builder.gep(context.make_array(counters)(context, builder, args[0]).data, [args[1]])
        return builder.atomic_rmw("add", counter, args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


_fetch_add = cast(Callable[[Array, int, int], int], intrinsic(_typed_fetch_add))


@inlined
def next_rows(progress: Array, size: int, finished: int) -> tuple[int, int]:
    """Report how many rows this thread has just finished, and claim more. The range is empty when none is left."""
    _fetch_add(progress, _DONE, finished)
    first = min(_fetch_add(progress, _CLAIMED, _ROWS_A_CLAIM), size)
    return max(first, 0), min(first + _ROWS_A_CLAIM, size)


@inlined
def all_done(progress: Array, size: int) -> bool:
    """Wait a moment for the other threads' last rows, and tell whether they are done."""
    for _ in range(_POLLS):
        if _fetch_add(progress, _DONE, 0) == size:
            return True
    return False
