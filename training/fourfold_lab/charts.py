"""Curves with bands, and their pictures."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fourfold_lab.files import write_whole

_STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}
#: A title or a label in a legend wraps after this many letters.
_LINE_LETTERS = 44


class Point(NamedTuple):
    x: float
    y: float
    interval: tuple[float, float] | None = None


class Chart(NamedTuple):
    title: str
    #: By their labels.
    curves: Mapping[str, Sequence[Point]]
    x_label: str = "steps"
    y_label: str = "score"
    #: Where a dashed line is drawn, such as at the even share.
    mark: float | None = None
    #: What was measured, by the curves' labels. None if that is just the points of the curves.
    dots: Mapping[str, Sequence[Point]] | None = None

    def dots_of(self, label: str) -> Sequence[Point]:
        return self.curves[label] if self.dots is None else self.dots[label]


def write_picture(path: Path, *charts: Chart) -> None:
    write_whole(path, _drawn(charts, path.suffix[1:].lower()))


def _drawn(charts: Sequence[Chart], picture_format: str) -> bytes:
    """Draw charts of values from 0 to 1 side by side."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator

    with matplotlib.rc_context(_STYLE):
        figure = Figure((3 + 4 * len(charts), 4), dpi=110, layout="constrained")
        for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
            if chart.mark is not None:
                axes.axhline(chart.mark, color="0.6", linestyle="--", linewidth=1)
            lines = []
            for label, points in chart.curves.items():
                lines += axes.plot([point.x for point in points], [point.y for point in points])
                colour = lines[-1].get_color()
                dots = chart.dots_of(label)
                axes.plot([dot.x for dot in dots], [dot.y for dot in dots], ".", color=colour)
                if banded := [(point.x, *point.interval) for point in points if point.interval]:
                    axes.fill_between(*zip(*banded, strict=True), color=colour, alpha=0.2, linewidth=0)
            axes.set(title=_wrapped(chart.title), xlabel=chart.x_label, ylabel=chart.y_label, ylim=(-0.02, 1.02))
            axes.xaxis.set(major_locator=MaxNLocator("auto", integer=True), major_formatter=EngFormatter(sep=""))
            axes.grid(alpha=0.25)
            axes.legend(lines, map(_wrapped, chart.curves), frameon=False)
        picture = io.BytesIO()
        figure.savefig(picture, format=picture_format)
    return picture.getvalue()


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _LINE_LETTERS)
