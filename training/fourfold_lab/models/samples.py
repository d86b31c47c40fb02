"""Seeded positions on which to try a model out."""

from __future__ import annotations

import numpy as np

from fourfold.arrays import Array
from fourfold.core.game import Game
from fourfold.core.seeding import streams
from fourfold.interfaces.batch import Batch

_MOST_STEPS = 24


def sample_positions(game: Game, count: int) -> tuple[Array, Array]:
    """Return observations and masks from all stages of random games. Checkpoints store answers to these."""
    batch = Batch(game, count, seed=0)
    step, lengths = batch.reset(), np.linspace(0, _MOST_STEPS, count).round()
    for played in range(_MOST_STEPS):
        ranks = streams(played, count * game.action_count).reshape(count, -1) | np.uint64(1)
        step = batch.step((ranks * step.action_mask).argmax(axis=1), where=lengths > played)
    return step.observation, step.action_mask
