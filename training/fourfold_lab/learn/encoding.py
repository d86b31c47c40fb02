"""Turns observations into what a symmetric network reads: one row of computed features for each legal action.

A row is bytes: the action plus one (0 in unused rows), then features in which `UNIT` stands for 1. Checkpoints depend
on every feature, so a changed one needs a new features version.
"""

import functools
from collections.abc import Callable

import numpy as np

from fourfold.arrays import Array
from fourfold.bits import lowest_bit
from fourfold.compiled import compiled
from fourfold.games import Game

UNIT = 32


class Encoder:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.shape = (game.max_legal, game.part("features", "fourfold_lab.learn").ROW_SIZE)
        self._state = game.without_limits().new_states(1)

    def __call__(self, observations: Array) -> Array:
        """Map int8 `[n, D]` to uint8 `[n, *shape]`. A player who is not to act gets no rows."""
        observations = np.require(observations, np.int8, ("C", "W")).reshape(-1, self.game.observation_size)
        encoded = np.zeros((len(observations), *self.shape), np.uint8)
        _encoding_loop(type(self.game))(self._state.copy(), observations, encoded)
        return encoded


@functools.cache
def _encoding_loop(game: type[Game]) -> Callable[..., None]:
    restore, describe_actions = (
        game.compiled_rules().restore,
        game.part("features", "fourfold_lab.learn").describe_actions,
    )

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
