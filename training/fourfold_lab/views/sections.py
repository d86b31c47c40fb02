"""The parts in which a result is shown, in the terminal and on a page alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fourfold_lab.charts import Chart


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: Text is set flush left, unlike numbers.
    is_text: bool = False

    def side_of(self, column: int) -> Literal["left", "right"]:
        """Return the side that a column is set flush with. The first holds the rows' names."""
        return "left" if column == 0 or self.is_text else "right"


class Estimate(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float]


class Plot(NamedTuple):
    """Estimates with their intervals, one under another, on an axis from `low` to `high`."""

    estimates: Sequence[Estimate]
    low: float
    high: float
    #: Formats a tick, as in `format(value, ticks)`.
    ticks: str = ".2f"
    #: Where a dashed line is drawn, such as at the even share.
    mark: float | None = None


@dataclass(frozen=True)
class Section:
    """All its strings are plain text. Only a page shows a plot, or a section that has a chart."""

    heading: str
    table: Table | None = None
    #: One paragraph, or several.
    note: str | tuple[str, ...] = ""
    plot: Plot | None = None
    chart: Chart | None = None

    @property
    def paragraphs(self) -> tuple[str, ...]:
        if isinstance(self.note, tuple):
            return self.note
        return (self.note,) if self.note else ()


def without_charts(sections: Sequence[Section]) -> list[Section]:
    return [section for section in sections if section.chart is None]
