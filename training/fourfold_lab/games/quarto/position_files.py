"""Reads a user's Quarto positions: one a line, or in a column of a CSV or TSV file."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, shown, unknown
from fourfold.core.limits import MAX_POSITIONS_BYTES
from fourfold.games.quarto import Quarto
from fourfold_lab.files import read_text

_SEPARATORS = "\t,;|"
_HEADINGS = ("position", "positions")
_SAMPLE_CHARS = 2**16
_POSITION = re.compile(r"(?:[.\w]{4} ?/ ?){3}[.\w]{4} [-\w]")
#: Enough like a board that the row is a faulty position, and no title to be passed over.
_BOARD_LIKE = re.compile(r"\.\.[.0-9a-f]{0,8} ?/|/ ?[.0-9a-f]{0,8}\.\.|(?:[.\w]{3,5} ?/ ?){3}|^[.0-9a-f]{16}\b", re.I)
#: Word processors and spreadsheets turn a lone hyphen into a dash.
_RETYPED = str.maketrans({"–": "-", "—": "-", "−": "-", "\ufeff": None, "\u200b": None})


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_positions(path: Path, column: str | None = None) -> Array:
    """Return the states in a file. `column` is a heading, or a number from 1; without it the column is found.

    Blank lines, `#` comments, and titles above the heading or the first position are passed over.
    """
    text = read_text(path, "positions file", MAX_POSITIONS_BYTES)
    try:
        rows = _rows(text, max(_SEPARATORS, key=lambda separator: _fit(text[:_SAMPLE_CHARS], separator)))
        index, rows = _column_and_body(rows, column)
        game, states = Quarto(), np.empty(len(rows), Quarto.state_dtype)
        for number, (line, cells) in enumerate(rows):
            try:
                if index >= len(cells) or not cells[index]:
                    raise FourfoldError(f"column {index + 1} holds no position in {shown(' '.join(cells).strip())}")
                states[number] = game.load(cells[index])[0]
            except FourfoldError as error:
                raise FourfoldError(f"line {line}: {error}") from None
    except FourfoldError as error:
        raise FourfoldError(f"{path}: {error}") from None
    return states


def _rows(text: str, separator: str) -> list[_Row]:
    # Comments go first, since a quotation mark in one would open a field.
    lines = ("\n" if line.lstrip().startswith("#") and not _is_heading(line) else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for fields in reader:
            if any("\n" in field and _POSITION.search(field.partition("\n")[2]) for field in fields):
                raise FourfoldError(f"line {line}: a quoted field runs on into other positions; close its quotes")
            cells = [_tidy(field) for field in fields]
            if any(cell.strip("-:`") for cell in cells):  # Neither blank, nor a Markdown rule or fence.
                rows.append(_Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FourfoldError(f"line {line}: {error}") from None
    return rows


def _is_heading(line: str) -> bool:
    """Tell a header whose first column is called `#` from a comment."""
    return line.lstrip()[1:2] in _SEPARATORS


def _tidy(field: str) -> str:
    """Undo what editors do to a position, such as turning three dots into an ellipsis, and drop a comment after it."""
    return " ".join(unicodedata.normalize("NFKC", field).translate(_RETYPED).split()).partition(" #")[0].strip("'")


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """Score a separator by the positions that it sets apart, and then by the rows that it splits."""
    rows = [[_tidy(field).strip('"') for field in line.split(separator)] for line in sample.split("\n")]
    return sum(any(map(_POSITION.fullmatch, row)) for row in rows), sum(len(row) > 1 for row in rows)


def _column_and_body(rows: list[_Row], column: str | None) -> tuple[int, list[_Row]]:
    first = next((at for at, row in enumerate(rows) if any(map(_BOARD_LIKE.search, row.cells))), None)
    if first is None:
        where = f"line {rows[-1].line} holds {shown(' '.join(rows[-1].cells))}" if rows else "it is empty"
        raise FourfoldError(f"found no Quarto position such as '0.../.5../..a./...f 3'; {where}")
    names = _HEADINGS if column is None else (column.strip().casefold(),)
    for at in reversed(range(first)):
        headings = [cell.casefold() for cell in rows[at].cells]
        named = [index for index, heading in enumerate(headings) if heading in names]
        if len(named) > 1:
            raise FourfoldError(f"line {rows[at].line}: several columns have one heading; give --column a number")
        # A title may be "Positions" too, but it is narrower than the table under it.
        if named and (len(headings) > 1 or not any(rows[first].cells[1:])):
            body = rows[at + 1 :]
            if at + 1 == first or not any(cell.casefold() in names for cell in body[0].cells):
                return named[0], [row for row in body if row.cells != rows[at].cells]
    body = [row for row in rows[first:] if not first or row.cells != rows[first - 1].cells]
    if column is None:
        return _only_column(body), body
    if re.fullmatch(r"[1-9][0-9]{0,5}", column):
        return int(column) - 1, body
    raise unknown("column", column, filter(None, rows[first - 1].cells[:30]) if first else ())


def _only_column(rows: list[_Row]) -> int:
    counts = Counter(index for row in rows for index, cell in enumerate(row.cells) if _BOARD_LIKE.search(cell))
    common = sorted(index + 1 for index, count in counts.items() if 2 * count > len(rows))
    if len(common) > 1:
        raise FourfoldError(f"columns {common[0]} and {common[1]} both hold positions; choose one with --column")
    return counts.most_common(1)[0][0]
