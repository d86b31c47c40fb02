"""Rebuilds states from observations, which is all that any agent may know."""

from typing import Any

from fourfold.agents.checks import checked_inputs
from fourfold.arrays import Array
from fourfold.core.copying import OwnsArrays
from fourfold.core.game import Game
from fourfold.core.seeding import streams
from fourfold.core.states import restored_states


class StateReader(OwnsArrays):
    """In the states that it gives, seat 0 is to act, and what is hidden is sampled from the reader's own stream."""

    def __init__(self, game: Game, seed: int | None = 0) -> None:
        self.game = game
        self.blank = game.without_limits().new_states(1)
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self.blank["rng"] = streams(seed, 1)

    def read(self, observations: Any, action_masks: Any) -> Array:
        return restored_states(self.game, self.blank, *checked_inputs(self.game, observations, action_masks))
