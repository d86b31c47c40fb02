"""Turns what a caller gave into an array, or into a clear error."""

from operator import length_hint
from typing import Any

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, shown
from fourfold.core.limits import MAX_BATCH


def given_array(name: str, values: Any) -> Array:
    """Like `np.asarray`, but too many rows are refused before any memory is spent on them."""
    try:
        if length_hint(values) <= MAX_BATCH:
            return np.asarray(values)
    except (ValueError, TypeError, RuntimeError, OverflowError):
        raise FourfoldError(f"{name} must be an array of numbers, not {shown(values)}") from None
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
