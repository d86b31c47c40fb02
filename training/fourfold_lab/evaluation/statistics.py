"""95% intervals over games and over training seeds, and Elo ratings."""

import math
from collections.abc import Sequence

import numpy as np

from fourfold.core import Array
from fourfold_lab.evaluation.results import MatchResult

Z_95 = 1.959964
_PADDING = Z_95**2
MEAN_ELO = 1500
_ELO_PER_LOGIT = 400 / math.log(10)
#: Two agents by index, and their match from the first one's side.
Meeting = tuple[tuple[int, int], MatchResult]


def padded_moments(count: float, total: float, total_of_squares: float) -> tuple[float, float]:
    """Return the mean of `count` independent values in [0, 1], and the variance of that mean.

    As in the method of Agresti and Coull (1998), about two values of 0 and two of 1 are added first. An interval then
    keeps its width at 0% and 100%. It uses the sample's own variance, so it narrows where games are drawn.
    """
    count += _PADDING
    mean = (total + _PADDING / 2) / count
    return mean, max((total_of_squares + _PADDING / 2) / count - mean**2, 0.0) / count


def mean_interval(count: int, total: float, total_of_squares: float) -> tuple[float, float]:
    """Return the interval for independent values. Games on one deal are not independent: pass each deal's mean."""
    mean, variance = padded_moments(count, total, total_of_squares)
    margin = Z_95 * math.sqrt(variance)
    return max(0.0, mean - margin), min(1.0, mean + margin)


def t_95(degrees: float) -> float:
    """Return the two-sided 95% point of Student's t. With t = sqrt(degrees) tan x, x has density cos(x)^(degrees-1)."""
    edges = np.linspace(0, math.pi / 2, 4001)
    mass = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (degrees - 1))
    return math.sqrt(degrees) * math.tan(np.interp(0.95, mass / mass[-1], edges[1:]))


def seed_margin(scores: Array, minus: Array | None = None, distinct: int | None = None) -> float | None:
    """Return the margin of a group's mean score, or of its lead over `minus`. None if a group has just one run.

    A group's scores form a table `[run, deal]`. The spread of the runs' means holds the luck of training and each run's
    own luck in play, and gets Student's t. It misses how kind the deals were to all runs alike, so that is
    estimated as in a two-way analysis of variance, and added. If some deals repeat others move for move, `distinct` is
    the number that do not.
    """
    tables = [scores] if minus is None else [scores, minus]
    if min(map(len, tables)) < 2:
        return None
    deals = distinct or scores.shape[1]
    by_run = [table.mean(axis=1).var(ddof=1) / len(table) for table in tables]
    # Welch's degrees of freedom hold for groups of one size. Otherwise each group has its own, as in Banerjee (1961).
    degrees = [len(table) - 1.0 for table in tables]
    if len(set(degrees)) == 1 and any(by_run):
        degrees = [degrees[0] * sum(by_run) ** 2 / sum(part**2 for part in by_run)] * len(tables)
    seeds = sum(t_95(own) ** 2 * part for own, part in zip(degrees, by_run, strict=True))

    by_deal = scores.mean(axis=0) - (0 if minus is None else minus.mean(axis=0))
    all_games = by_deal.var(ddof=1) / deals if deals > 1 else 0.0
    own_luck = sum(_residual_variance(table) / (len(table) * deals) for table in tables)
    # Runs may agree by chance, or win every game, so the margin is never less than the games alone would give.
    at_least = max(Z_95 * math.sqrt(all_games), 3 / (deals + 3))
    return max(math.sqrt(seeds + Z_95**2 * max(all_games - own_luck, 0.0)), at_least)


def _residual_variance(table: Array) -> float:
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float(np.square(residuals).sum() / max((len(table) - 1) * (table.shape[1] - 1), 1))


def fit_ratings(agents: int, players: int, meetings: Sequence[Meeting]) -> tuple[Array, Array]:
    """Return each agent's Elo and its 95% margin, both relative to the field, whose mean is `MEAN_ELO`.

    The model is Bradley and Terry's, widened to n players: an agent of strength a, alone against copies of one of
    strength b, is expected to score a / (a + (n - 1) b).
    """
    first, second = np.array([pair for pair, _ in meetings]).T
    played, scores, errors = np.array([(match.games, match.score, match.standard_error) for _, match in meetings]).T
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
