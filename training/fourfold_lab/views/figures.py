"""Plots and charts for a page. Positions are percentages, so a figure fits any width and its text keeps its size."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from fourfold_lab.charts import Chart, Point
from fourfold_lab.views.sections import Estimate, Plot

_COLOURS = ("#1d4fb8", "#d55e00", "#00875f", "#b0369b", "#8a6d00", "#2b9bd6", "#c1121f", "#4b5563")
#: Once the colours are used up, they come again with the next of these.
_DASHES = ("none", "7 4", "2 3")
#: No more steps between ticks than this fit on a phone.
_MOST_STEPS = 4


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float

    def percent(self, value: float) -> float:
        """Return how far along a value lies. One beyond an end lies at that end."""
        share = (value - self.low) / ((self.high - self.low) or 1)
        return round(100 * min(max(share, 0), 1), 2)

    def quarters(self) -> list[float]:
        return [self.low + (self.high - self.low) * step / 4 for step in range(5)]

    def round_numbers(self) -> range:
        """Return whole numbers along it that are a round step apart."""
        steps = (digit * 10**power for power in itertools.count() for digit in (1, 2, 5))
        step = next(step for step in steps if self.high - self.low < step * (_MOST_STEPS + 1))
        return range(math.ceil(self.low / step) * step, math.floor(self.high) + 1, step)


#: Scores, as SVG counts them: from the top down.
_SCORES = _Axis(low=1, high=0)


def plot_markup(plot: Plot, title: str) -> str:
    """Give each estimate a row, with its label beside it, and put the axis under them."""
    axis = _Axis(plot.low, plot.high)
    grid = "".join(_upright(axis.percent(tick), "grid") for tick in axis.quarters())
    if plot.mark is not None:
        grid += _upright(axis.percent(plot.mark), "mark")
    rows = "".join(_estimate_row(estimate, axis, grid) for estimate in plot.estimates)
    ticks = "".join(_tick(axis.percent(tick), "1em", format(tick, plot.ticks)) for tick in axis.quarters())
    return f'<div class="plot" role="img" aria-label="{escape(title)}">{rows}<svg class="axis">{ticks}</svg></div>'


def _estimate_row(estimate: Estimate, axis: _Axis, grid: str) -> str:
    low, high = map(axis.percent, estimate.interval)
    interval = f'<line class="interval" x1="{low}%" x2="{high}%" y1="50%" y2="50%"/>'
    dot = f'<circle cx="{axis.percent(estimate.value)}%" cy="50%" r="4.5"/>'
    return f"<span>{escape(estimate.label)}</span><div><svg>{grid}{interval}{dot}</svg></div>"


def chart_markup(chart: Chart) -> str:
    """Draw curves of values from 0 to 1, with their legend under them."""
    xs = [point.x for label, points in chart.curves.items() for point in (*points, *chart.dots_of(label))]
    axis = _Axis(min(xs), max(xs))
    drawn = [_frame(chart, axis)]
    legend = []
    for (label, points), pen in zip(chart.curves.items(), _pens(), strict=False):
        drawn.append(f"<g {pen}>{_curve(points, axis)}{_dots(chart.dots_of(label), axis)}</g>")
        legend.append(f'<li><svg {pen}><line x2="100%" y1="50%" y2="50%"/></svg>{escape(label)}</li>')
    return (
        f'<div class="chart"><span>{escape(chart.y_label)}</span>'
        f'<svg role="img" aria-label="{escape(chart.y_label)} by {escape(chart.x_label)}">{"".join(drawn)}</svg>'
        f'<span class="x">{escape(chart.x_label)}</span></div><ul class="legend">{"".join(legend)}</ul>'
    )


def _pens() -> Iterator[str]:
    """Yield the attributes that set each curve apart."""
    for dashes in itertools.cycle(_DASHES):
        for colour in _COLOURS:
            yield f'fill="{colour}" stroke="{colour}" stroke-dasharray="{dashes}"'


def _frame(chart: Chart, axis: _Axis) -> str:
    parts = []
    for score in _SCORES.quarters():
        y = _SCORES.percent(score)
        parts.append(_level(y, "grid"))
        parts.append(f'<text x="-8" y="{y}%" dy="0.35em" text-anchor="end">{score:.2f}</text>')
    for number in axis.round_numbers():
        x = axis.percent(number)
        parts.append(_upright(x, "grid"))
        parts.append(_tick(x, "1.5em", _brief(number), y="100%"))
    if chart.mark is not None:
        parts.append(_level(_SCORES.percent(chart.mark), "mark"))
    return "".join(parts)


def _curve(points: Sequence[Point], axis: _Axis) -> str:
    """A line's corners cannot be percentages, so it is drawn in a square of 100 that is stretched over the chart."""

    def corner(x: float, y: float) -> str:
        return f"{axis.percent(x)},{_SCORES.percent(y)}"

    line = [corner(point.x, point.y) for point in points]
    lows = [corner(point.x, point.interval[0]) for point in points if point.interval]
    highs = [corner(point.x, point.interval[1]) for point in points if point.interval]
    band = [*lows, *reversed(highs)]
    return (
        '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
        f'<polygon points="{" ".join(band)}"/><polyline points="{" ".join(line)}"/></svg>'
    )


def _dots(points: Sequence[Point], axis: _Axis) -> str:
    return "".join(f'<circle cx="{axis.percent(x)}%" cy="{_SCORES.percent(y)}%" r="3"/>' for x, y, _ in points)


def _upright(x: float, kind: str) -> str:
    return f'<line class="{kind}" x1="{x}%" x2="{x}%" y2="100%"/>'


def _level(y: float, kind: str) -> str:
    return f'<line class="{kind}" x2="100%" y1="{y}%" y2="{y}%"/>'


def _tick(x: float, drop: str, text: str, y: str = "0") -> str:
    return f'<text x="{x}%" y="{y}" dy="{drop}" text-anchor="middle">{text}</text>'


def _brief(number: int) -> str:
    """Write 1,500 as 1.5k."""
    for size, letter in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= size:
            return f"{number / size:.10g}{letter}"
    return str(number)
