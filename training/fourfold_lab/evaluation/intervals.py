"""95% intervals for a mean of values in [0, 1].

The method is that of Agresti and Coull (1998), with the sample's own variance: about two values of 0 and two of 1 are
added before the normal interval is taken. It keeps its width at 0% and 100%, and narrows where games are drawn.
"""

import math

Z_95 = 1.959964
_PADDING = Z_95**2


def padded_moments(count: float, total: float, total_of_squares: float) -> tuple[float, float]:
    """Return the padded mean of `count` independent values, and the variance of that mean."""
    count += _PADDING
    mean = (total + _PADDING / 2) / count
    return mean, max((total_of_squares + _PADDING / 2) / count - mean**2, 0.0) / count


def mean_interval(count: int, total: float, total_of_squares: float) -> tuple[float, float]:
    """Return the interval for independent values. Games on one deal are not independent: pass each deal's mean."""
    mean, variance = padded_moments(count, total, total_of_squares)
    margin = Z_95 * math.sqrt(variance)
    return max(0.0, mean - margin), min(1.0, mean + margin)


def rate_interval(hits: int, trials: int) -> tuple[float, float]:
    """Return the interval for the share of independent trials that hit."""
    return mean_interval(trials, hits, hits)
