"""Arrays that are safe to hand to compiled code: a caller's, and those of a copied or unpickled object."""

from operator import length_hint
from typing import Any, ClassVar

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, NotIntegerError, quoted
from fourfold.core.limits import MAX_BATCH


def given_array(name: str, values: Any) -> Array:
    """Like `np.asarray`, but too many rows are refused before any memory is spent on them."""
    try:
        if length_hint(values) <= MAX_BATCH:
            return np.asarray(values)
    except (ValueError, TypeError, RuntimeError, OverflowError):
        raise FourfoldError(f"{name} must be an array of numbers, not {quoted(values)}") from None
    raise FourfoldError(f"{name} must have at most {MAX_BATCH:,} rows")


def small_integers(name: str, values: Any, width: int) -> Array:
    """Return contiguous int8 `[n, width]`."""
    array = given_array(name, values)
    if array.ndim != 2 or array.shape[1] != width:
        raise FourfoldError(f"{name} must have shape [n, {width}], not {list(array.shape)}")
    if array.dtype == np.int8 and array.flags.carray:
        return array
    if array.dtype.kind not in "biuf":
        raise FourfoldError(f"{name} must be numbers, not {array.dtype}")
    with np.errstate(invalid="ignore"):
        converted = array.astype(np.int8, order="C")
    if array.dtype != np.bool_ and not np.array_equal(converted, array):
        raise FourfoldError(f"{name} must be whole numbers that fit int8, as the environments give them")
    return converted


def integer_array(name: str, values: Any) -> Array:
    """Return a flat, contiguous, writable int64 array, refusing whatever is not integers."""
    array = given_array(name, values)
    if array.ndim != 1:
        raise FourfoldError(f"{name} must have one dimension, not shape {array.shape}")
    if array.dtype.kind not in "iu" and array.size:
        raise NotIntegerError(f"{name} must be integers, not {array.dtype}")
    return array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)


class OwnsArrays:
    """An unpickled array may be read-only, or share memory with another copy. So a restored object copies its own."""

    #: The attributes that `_prepare` makes, which are left out of a pickle.
    _prepared: ClassVar[tuple[str, ...]] = ()

    def _prepare(self) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._prepared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = value.copy() if isinstance(value, np.ndarray) else value
        self._prepare()
