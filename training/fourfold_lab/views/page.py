"""Sections as one self-contained page."""

import datetime
import shlex
import sys
from collections.abc import Sequence
from html import escape
from itertools import zip_longest
from pathlib import Path

from fourfold_lab.files import write_whole
from fourfold_lab.versions import installed_versions
from fourfold_lab.views.figures import chart_markup, plot_markup
from fourfold_lab.views.sections import Section, Table

_STYLE = Path(__file__).with_name("report.css")
#: Paper cannot scroll, and a phone hides that it can. So with less room than it needs, a table's rows become blocks.
_BLOCKS = """<style media="print, (max-width: 60rem)">@container (width < {0}ch) {{
.w{0} tr {{ display: flex; flex-wrap: wrap }} .w{0} thead {{ display: none }} .w{0} td {{ text-align: left }}
.w{0} td:first-child {{ flex-basis: 100%; font-weight: 700 }} .w{0} td::before {{ display: block }} }}</style>"""
#: A longer cell may wrap, as `.long` in the style sheet.
_LONG = 12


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
        + (plot_markup(section.plot, section.heading) if section.plot else "")
        + (chart_markup(section.chart) if section.chart else "")
        + (_table(section.table) if section.table else "")
        + "".join(f"<p>{escape(text)}</p>" for text in section.paragraphs)
    )


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        parts = []
        for name, cell in zip_longest(table.header, cells, fillvalue=""):
            style = " class=long" if len(cell) > _LONG else ""
            parts.append(f'<{tag} data-name="{escape(name)}"{style}>{escape(cell)}</{tag}>')
        return f"<tr>{''.join(parts)}</tr>\n"

    # A column needs its widest cell, its padding, and some slack for letters that are wider than digits.
    columns = zip_longest(table.header, *table.rows, fillvalue="")
    width = sum(min(max(map(len, cells)), _LONG) + 2 for cells in columns)
    header = f"<thead>{row('th', table.header)}</thead>" if table.header else ""
    rows = "".join(row("td", cells) for cells in table.rows)
    classes = f"table w{width} text" if table.is_text else f"table w{width}"
    return f'{_BLOCKS.format(width)}<div class="{classes}"><table>{header}{rows}</table></div>'
