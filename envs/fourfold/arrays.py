"""Names for the array types in signatures."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
#: One game: a NumPy record with named fields. Compiled code reads `state.seat`, Python `state["seat"]`.
State: TypeAlias = Any
