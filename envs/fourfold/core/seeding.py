"""Independent random streams from one seed."""

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import whole_number
from fourfold.core.limits import MAX_SEED


def checked_seed(seed: object) -> int | None:
    return None if seed is None else whole_number("seed", seed, 0, MAX_SEED)


def streams(seed: int | None, count: int, *purpose: int) -> Array:
    """Return `count` uint64 stream starts. Other seeds and purposes give unrelated ones; None gives fresh ones."""
    return np.random.SeedSequence(checked_seed(seed), spawn_key=purpose).generate_state(count, np.uint64)


def child_seed(seed: int | None, *purpose: int) -> int:
    """Derive a seed of 31 bits, which every library accepts."""
    return int(streams(seed, 1, *purpose)[0]) >> 33


def reset_seed(seed: object, assigned: np.random.Generator | None) -> int | None:
    """Return a reset's seed: the one given, or else one drawn from the generator that was assigned to `np_random`."""
    return int(assigned.integers(2**63)) if seed is None and assigned is not None else checked_seed(seed)
