"""Copies and pickles of objects whose arrays compiled code writes to."""

from typing import Any, ClassVar

import numpy as np


class OwnsArrays:
    """An unpickled array may be read-only, or share memory with another copy. So a restored object copies its own."""

    #: The attributes that `_prepare` makes, which are left out of a pickle.
    _prepared: ClassVar[tuple[str, ...]] = ()

    def _prepare(self) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._prepared}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: each.copy() if isinstance(each, np.ndarray) else each for name, each in state.items()})
        self._prepare()
