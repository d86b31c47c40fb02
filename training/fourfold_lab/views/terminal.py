"""Sections as text."""

import shutil
import sys
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from fourfold_lab.printing import printable
from fourfold_lab.views.sections import Section, Table, without_charts

#: No column is wrapped to less than this, so numbers and intervals stay whole.
_NARROWEST = 20
#: The room between two columns.
_GAP = 2


def rendered(sections: Sequence[Section], is_styled: bool) -> str:
    """Give each section's heading, table and note.

    If it `is_styled` and stdout is a terminal, headings are bold, notes are dim, and long labels wrap so that a table
    of numbers fits. Nothing else is wrapped and nothing is cut, so commands and paths can be pasted.
    """
    room = shutil.get_terminal_size().columns if is_styled and sys.stdout.isatty() else None
    console = Console(width=10_000, highlight=False, force_jupyter=False, color_system="auto" if is_styled else None)
    with console.capture() as capture:
        for index, section in enumerate(without_charts(sections)):
            if index > 0:
                console.print()
            console.print(Text(printable(section.heading), "bold"))
            if section.table:
                console.print(_table(section.table, room))
            for text in section.paragraphs:
                console.print(Text(printable(text), "dim"))
    return capture.get()


def _table(table: Table, room: int | None) -> RichTable:
    widest = None if room is None or table.is_text else _widest_column(table, room)
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(table.header):
        drawn.add_column(Text(printable(name)), justify=table.side_of(column), max_width=widest, overflow="fold")
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn


def _widest_column(table: Table, room: int) -> int:
    """Return how wide a column may be for the table to fit."""
    widths = [max(map(cell_len, cells)) for cells in zip(table.header, *table.rows, strict=True)]
    widest = max(widths)
    while widest > _NARROWEST and sum(min(width, widest) + _GAP for width in widths) > room:
        widest -= 1
    return widest
