"""Independent random streams from one seed."""

import random
import sys
from typing import Any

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


def drawn_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**63))


def reset_seed(seed: object, assigned: np.random.Generator | None) -> int | None:
    """Return a reset's seed: the one given, or else one drawn from the generator that was assigned to `np_random`."""
    if seed is None and assigned is not None:
        return drawn_seed(assigned)
    return checked_seed(seed)


class OwnGenerators:
    """Inside a `with` block, the global generators of Python, NumPy and torch have states that only it advances."""

    def __init__(self, seed: int) -> None:
        self._python = random.Random(seed).getstate()
        self._numpy: Any = np.random.RandomState(seed).get_state()
        torch = sys.modules.get("torch")
        self._torch = torch.Generator().manual_seed(seed).get_state() if torch else None

    def _swap(self, *_: object) -> None:
        """Exchange each global state with the one that is kept here."""
        python_state = random.getstate()
        random.setstate(self._python)
        self._python = python_state

        numpy_state = np.random.get_state()
        np.random.set_state(self._numpy)
        self._numpy = numpy_state

        if self._torch is not None:
            torch = sys.modules["torch"]
            torch_state = torch.get_rng_state()
            torch.set_rng_state(self._torch)
            self._torch = torch_state

    __enter__ = __exit__ = _swap
