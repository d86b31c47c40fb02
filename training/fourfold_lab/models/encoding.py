"""Turns observations into what a symmetric network reads: one row of computed features for each legal action.

A row is bytes: the action plus one (0 in unused rows), then features in which `UNIT` stands for 1. Checkpoints depend
on every feature, so a changed one needs a new features version.
"""

import functools
from collections.abc import Callable

import numpy as np

from fourfold.core import Array, Game, State
from fourfold.core.states import describing_loop
from fourfold.jit.bits import count_bits, each_bit
from fourfold.jit.decorators import inlined, unchecked
from fourfold_lab.kits import kit_for

UNIT = 32
#: What one more of a counted thing adds to its feature.
EACH = UNIT // 4


@inlined
def add(row: Array, feature: int, amount: int) -> None:
    """Add to a feature, which stops at the most that a byte holds."""
    row[feature] = min(row[feature] + amount, 255)


class Encoder:
    def __init__(self, game: Game, version: int = 1) -> None:
        self.game, self._version = game, version
        self.shape = (game.max_legal, kit_for(game).features(version).row_size)
        self._state = game.without_limits().new_states(1)

    def __call__(self, observations: Array) -> Array:
        """Map int8 `[n, D]` to uint8 `[n, *shape]`. A player who is not to act gets no rows."""
        observations = np.require(observations, np.int8, ("C", "W")).reshape(-1, self.game.observation_size)
        encoded = np.zeros((len(observations), *self.shape), np.uint8)
        encode = _state_encoder(kit_for(self.game).features(self._version).describe_actions)
        describing_loop(self.game.rules().restore, encode)(self._state.copy(), observations, encoded)
        return encoded


@functools.cache
def _state_encoder(describe_actions: Callable[[State, Array], None]) -> Callable[[State, Array], None]:
    @unchecked
    def encode(state: State, rows: Array) -> None:
        for count, action in enumerate(each_bit(state.legal)):
            rows[count, 0] = action + 1
        describe_actions(state, rows[: count_bits(state.legal)])

    return encode
