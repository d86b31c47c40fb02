"""An action as one score for each move. The legal move with the highest is played, so a learner needs no masks."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from fourfold.core import Array, Game
from fourfold.core.checked_arrays import given_array
from fourfold.core.errors import FourfoldError

#: SB3 clips an action to its space's bounds, and narrower ones would make many ties.
SCORE_LIMIT = 10.0


def scores_space(game: Game) -> Box:
    return Box(-SCORE_LIMIT, SCORE_LIMIT, (game.action_count,), np.float32)


def checked_scores(values: Any, shape: tuple[int, ...]) -> Array:
    scores = given_array("scores", values)
    if scores.shape != shape:
        raise FourfoldError(f'with action="scores", expected a number for each move, shape {shape}, not {scores.shape}')
    if scores.dtype.kind not in "fiub":
        raise FourfoldError(f"scores must be numbers, not {scores.dtype}")
    return scores


def best_legal(scores: Array, masks: Array) -> Array:
    """Return the legal action with the highest score, for one game or for each row. Of equal ones, it is the first."""
    if np.isnan(scores).any():
        raise FourfoldError("the scores hold NaN, so no move is the best; the network may have diverged")
    # Even a legal move with a score of minus infinity must outrank every illegal one.
    ranked = np.where(masks, np.maximum(scores, np.finfo(np.float64).min, dtype=np.float64), -np.inf)
    actions: Array = ranked.argmax(axis=-1)
    return actions
