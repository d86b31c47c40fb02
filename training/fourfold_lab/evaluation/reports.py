"""The sections in which a result is shown, and the self-contained page that holds them."""

import datetime
import platform
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from importlib import metadata
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from fourfold_lab.evaluation.curves import Chart, inline_svg
from fourfold_lab.files import write_whole

_STYLE = Path(__file__).with_name("report.css")
#: Paper cannot scroll, and a phone hides that it can. So with less room than it needs, a table's rows become blocks.
_BLOCKS = """<style media="print, (max-width: 60rem)">@container (width < {0}ch) {{
.w{0} tr {{ display: flex; flex-wrap: wrap }} .w{0} thead {{ display: none }} .w{0} td {{ text-align: left }}
.w{0} td:first-child {{ flex-basis: 100%; font-weight: 700 }} .w{0} td::before {{ display: block }} }}</style>"""
#: A longer cell may wrap, as `.long` in the style sheet.
_LONG = 12
_WIDTH, _LABELS, _ROW = 760, 240, 28
_PACKAGES = ("fourfold", "numpy", "numba", "gymnasium", "pettingzoo", "torch", "stable-baselines3", "sb3-contrib")


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: Text is set flush left, unlike numbers.
    is_text: bool = False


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
    """All its strings are plain text. The terminal leaves out the plot and the chart."""

    heading: str
    table: Table | None = None
    note: str = ""
    plot: Plot | None = None
    chart: Chart | None = None


def installed_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def write_report(path: Path, title: str, sections: Sequence[Section], seed: int) -> None:
    """Write one page with the sections, followed by the command, the seed and the versions."""
    about = [
        ("command", shlex.join(["fourfold", *sys.argv[1:]])),
        ("seed", str(seed)),
        ("written", datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%d %H:%M UTC")),
        *installed_versions().items(),
    ]
    write_whole(
        path,
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE.read_text('utf-8')}</style></head>\n"
        f"<body><h1>{escape(title)}</h1>\n"
        + "\n".join(map(_section, sections))
        + f"\n<h2>How this was made</h2>{_table(Table((), about, is_text=True))}</body></html>\n",
    )


def _section(section: Section) -> str:
    return (
        f"<h2>{escape(section.heading)}</h2>"
        + (_plot(section.plot, section.heading) if section.plot else "")
        + (inline_svg(section.chart) if section.chart else "")
        + (_table(section.table) if section.table else "")
        + (f"<p>{escape(section.note)}</p>" if section.note else "")
    )


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        parts = (
            f'<{tag} data-name="{escape(name)}"{" class=long" * (len(cell) > _LONG)}>{escape(cell)}</{tag}>'
            for name, cell in zip_longest(table.header, cells, fillvalue="")
        )
        return f"<tr>{''.join(parts)}</tr>\n"

    # A column needs its widest cell, its padding, and some slack for letters that are wider than digits.
    width = sum(min(max(map(len, cells)), _LONG) + 2 for cells in zip_longest(table.header, *table.rows, fillvalue=""))
    header = f"<thead>{row('th', table.header)}</thead>" if table.header else ""
    rows = header + "".join(row("td", cells) for cells in table.rows)
    return f'{_BLOCKS.format(width)}<div class="table w{width}{" text" * table.is_text}"><table>{rows}</table></div>'


def _plot(plot: Plot, title: str) -> str:
    def x(value: float) -> str:
        share = min(max((value - plot.low) / ((plot.high - plot.low) or 1), 0), 1)
        return f"{_LABELS + share * (_WIDTH - _LABELS - 30):.1f}"

    bottom = _ROW * len(plot.estimates) + 6
    parts = []
    for tick in (plot.low + (plot.high - plot.low) * step / 4 for step in range(5)):
        parts.append(f'<path d="M{x(tick)} 0V{bottom}" stroke="#dde2e8"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 16}" text-anchor="middle">{tick:{plot.ticks}}</text>')
    if plot.mark is not None:
        parts.append(f'<path d="M{x(plot.mark)} 0V{bottom}" stroke="#6b7280" stroke-dasharray="4 4"/>')
    for index, (label, value, (low, high)) in enumerate(plot.estimates):
        y = _ROW * index + 17
        parts.append(f'<text x="{_LABELS - 14}" y="{y + 4}" text-anchor="end">{escape(label)}</text>')
        parts.append(f'<path d="M{x(low)} {y}H{x(high)}" stroke="#9cbcf0" stroke-width="8"/>')
        parts.append(f'<circle cx="{x(value)}" cy="{y}" r="4.5" fill="#1d4fb8"/>')
    return f'<svg role="img" aria-label="{escape(title)}" viewBox="0 0 {_WIDTH} {bottom + 26}">{"".join(parts)}</svg>'
