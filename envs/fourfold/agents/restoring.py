"""Rebuilds states from observations, which is all that any agent may know."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.agents.checks import checked_inputs
from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError
from fourfold.core.game import Game, Rules
from fourfold.core.seeding import streams
from fourfold.jit.bits import mix
from fourfold.jit.decorators import compiled
from fourfold.jit.masks import read_mask


class StateReader:
    """In the states that it gives, seat 0 is to act, and what is hidden is sampled from the reader's own stream."""

    def __init__(self, game: Game, seed: int | None = 0) -> None:
        self.game = game
        self._blank = game.without_limits().new_states(1)
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self._blank["rng"] = streams(seed, 1)

    def read(self, observations: Any, action_masks: Any) -> Array:
        observations, masks = checked_inputs(self.game, observations, action_masks)
        states = np.empty(len(observations), self.game.state_dtype)
        scratch = np.empty(self.game.observation_size, np.int8)
        row = _restore_loop(self.game.rules(), self.game.action_count)(
            self._blank, observations, masks, states, scratch
        )
        if row < 0:
            return states
        raise FourfoldError(
            f"row {row} is not an observation and action mask that {self.game} shows to the player who is to act"
        )


@functools.cache
def _restore_loop(rules: Rules, action_count: int) -> Callable[..., int]:
    restore, observe = rules.restore, rules.observe

    @compiled
    def restore_rows(blank: Array, observations: Array, masks: Array, states: Array, scratch: Array) -> int:
        """Return the first row that does not come back unchanged from its state, or -1."""
        for row in range(len(states)):
            blank[0].rng += np.uint64(1)
            states[row] = blank[0]
            state, observation = states[row], observations[row]
            state.rng = mix(state.rng)
            if not restore(state, observation) or state.legal != read_mask(masks[row], action_count):
                return row
            observe(state, 0, scratch)
            differs = False
            for index in range(len(scratch)):
                differs |= scratch[index] != observation[index]
            if differs:
                return row
        return -1

    return restore_rows
