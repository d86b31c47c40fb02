"""95% intervals that cover both training seeds and games.

A group's scores form a table `[run, deal]`. The spread of the runs' means holds the luck of training and each run's
own luck in play, and gets Student's t, with Welch's degrees of freedom for two groups. It misses how kind the deals
were to all runs alike, so that is estimated as in a two-way analysis of variance, and added.
"""

from __future__ import annotations

import math

import numpy as np

from fourfold.arrays import Array
from fourfold_lab.evaluation.intervals import Z_95


def t_95(degrees: float) -> float:
    """Return the two-sided 95% point of Student's t. With t = sqrt(degrees) tan x, x has density cos(x)^(degrees-1)."""
    edges = np.linspace(0, math.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))


def seed_margin(scores: Array, minus: Array | None = None) -> float | None:
    """Return the margin of a group's mean score, or of its lead over `minus`. None if a group has just one run."""
    tables = [scores] if minus is None else [scores, minus]
    if min(map(len, tables)) < 2:
        return None
    deals = scores.shape[1]
    by_run = [table.mean(axis=1).var(ddof=1) / len(table) for table in tables]
    degrees = sum(by_run) ** 2 / (
        sum(part**2 / (len(table) - 1) for part, table in zip(by_run, tables, strict=True)) or 1
    )
    seeds = t_95(max(degrees, 1)) ** 2 * sum(by_run)

    by_deal = scores.mean(axis=0) - (0 if minus is None else minus.mean(axis=0))
    all_games = by_deal.var(ddof=1) / deals if deals > 1 else 0.0
    own_luck = sum(_residual_variance(table) / table.size for table in tables)
    # Runs may agree by chance, or win every game, so the margin is never less than the games alone would give.
    at_least = max(Z_95 * math.sqrt(all_games), 3 / (deals + 3))
    return max(math.sqrt(seeds + Z_95**2 * max(all_games - own_luck, 0.0)), at_least)


def _residual_variance(table: Array) -> float:
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float(np.square(residuals).sum() / max((len(table) - 1) * (table.shape[1] - 1), 1))
