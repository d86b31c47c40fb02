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
