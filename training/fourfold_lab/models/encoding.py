"""Turns observations into what a symmetric network reads: one row of computed features for each legal action.

A row is bytes: the action plus one (0 in unused rows), then features in which `UNIT` stands for 1. Checkpoints depend
on every feature, so a changed one needs a new features version.
"""

import functools
from collections.abc import Callable

import numpy as np

from fourfold.arrays import Array
from fourfold.core.game import Game, Rules
from fourfold.jit.bits import lowest_bit
from fourfold.jit.decorators import compiled, inlined
from fourfold_lab.kits import Features, kit_for

UNIT = 32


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
        features = kit_for(self.game).features(self._version)
        _encoding_loop(self.game.rules(), features)(self._state.copy(), observations, encoded)
        return encoded


@functools.cache
def _encoding_loop(rules: Rules, features: Features) -> Callable[..., None]:
    restore, describe_actions = rules.restore, features.describe_actions

    @compiled
    def encode(scratch: Array, observations: Array, encoded: Array) -> None:
        state = scratch[0]
        for index in range(len(observations)):
            if restore(state, observations[index]):
                rows, actions, count = encoded[index], state.legal, 0
                while actions:
                    rows[count, 0] = lowest_bit(actions) + 1
                    actions &= actions - 1
                    count += 1
                describe_actions(state, rows[:count])

    return encode
