"""Elo ratings from a Bradley-Terry model, widened to more than two players.

An agent of strength a, alone against n - 1 copies of one of strength b, is expected to score a / (a + (n - 1) b).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fourfold.arrays import Array
from fourfold_lab.evaluation.intervals import Z_95

MEAN_ELO = 1500
_ELO_PER_LOGIT = 400 / math.log(10)


class Meeting(NamedTuple):
    """A match, with its two agents by index and the score from the first one's side."""

    agent: int
    opponent: int
    games: int
    score: float
    standard_error: float


def fit_ratings(agents: int, players: int, meetings: Sequence[Meeting]) -> tuple[Array, Array]:
    """Return each agent's Elo and its 95% margin, both relative to the field, whose mean is `MEAN_ELO`."""
    first, second, played, scores, errors = (np.array(column) for column in zip(*meetings, strict=True))
    design = np.eye(agents)[first] - np.eye(agents)[second]
    # One drawn game is added to each match, which keeps an unbeaten agent's rating finite.
    games, points = played + 1, played * scores + 1 / players
    strengths = np.zeros(agents)
    for _ in range(500):
        expected = 1 / (1 + (players - 1) * np.exp(-design @ strengths))
        inverse = np.linalg.pinv(design.T @ (design * (games * expected * (1 - expected))[:, None]), 1e-12, True)
        step = inverse @ design.T @ (points - games * expected)
        largest = np.abs(step).max()
        strengths += step / max(1.0, largest)
        if largest < 1e-9:
            break
    # The sandwich estimate takes each match's measured error, so draws and paired games count for what they are.
    covariance = inverse @ design.T @ (design * np.square(played * errors)[:, None]) @ inverse
    return MEAN_ELO + _ELO_PER_LOGIT * strengths, Z_95 * _ELO_PER_LOGIT * np.sqrt(np.diag(covariance))
