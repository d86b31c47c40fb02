"""Sections as text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from fourfold_lab.printing import printable
from fourfold_lab.views.sections import Section, Table


def rendered(sections: Sequence[Section], is_styled: bool) -> str:
    """Give each section's heading, table and note. No cell is ever wrapped or cut, so rows can be pasted.

    If it `is_styled` and stdout is a terminal, headings are bold and notes dim.
    """
    console = Console(width=10_000, highlight=False, force_jupyter=False, color_system="auto" if is_styled else None)
    with console.capture() as capture:
        for index, section in enumerate(sections):
            if index > 0:
                console.print()
            console.print(Text(printable(section.heading), "bold"))
            if section.table:
                console.print(_table(section.table))
            if section.note:
                console.print(Text(printable(section.note), "dim"))
    return capture.get()


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, name in enumerate(table.header):
        drawn.add_column(Text(printable(name)), justify=table.side_of(column))
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn
