"""A game's observation and action spaces."""

import json

import numpy as np
from gymnasium import spaces

from fourfold.core import Game
from fourfold.core.encodings import Encoder


def observation_space(encoder: Encoder, copies: int = 1) -> spaces.Box:
    game, high = encoder.game, np.tile(encoder.high, copies)
    space = spaces.Box(encoder.low, high, dtype=high.dtype.type)
    # SB3 hands the space to policies and writes its attributes into zips, which is how both learn the game's options.
    vars(space)["fourfold_game"] = json.dumps({"id": game.id, "options": game.changed_options})
    return space


def action_space(game: Game) -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(game.action_count)


def masked_observation_space(encoder: Encoder) -> spaces.Dict:
    mask = spaces.Box(0, 1, (encoder.game.action_count,), np.int8)
    return spaces.Dict({"observation": observation_space(encoder), "action_mask": mask})
