"""Reads a user's positions of any game: one a line, or in a column of a CSV or TSV file."""

import csv
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fourfold.core import AnyPath, Game, limits
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, unknown, warn
from fourfold_lab.files import read_text

#: No text contains the first, so choosing it leaves each line whole. That is for positions that hold commas.
_SEPARATORS = "\x1f\t,;|"
#: A row may be numbered "# 2", which is no comment.
_COMMENT = re.compile(r"\s*#+( (?! *[0-9]+ *[\t,;|])|$)")
#: Word processors and spreadsheets turn a lone hyphen into a dash.
_RETYPED = str.maketrans({"–": "-", "—": "-", "−": "-", "\u200b": None})

#: Position texts, or the path of a file of them.
Positions = Iterable[str] | AnyPath


class PositionSet(NamedTuple):
    """The positions that games start from."""

    texts: list[str]
    file: str | None

    def to_json(self) -> dict[str, object]:
        digest = hashlib.sha256("\n".join(self.texts).encode()).hexdigest()
        return {"file": self.file, "count": len(self.texts), "sha256": digest}


def position_set(positions: Positions | None, game: Game, column: str | None = None) -> PositionSet | None:
    if isinstance(positions, str | os.PathLike) and not _is_position(game, str(positions)):
        return PositionSet(read_positions(positions, game, column), os.fspath(positions))
    if column is not None:
        raise FourfoldError("--column goes with --positions FILE")
    if positions is None:
        return None
    texts = [os.fspath(positions)] if isinstance(positions, str | os.PathLike) else list(positions)
    return PositionSet([game.position(state) for state in game.load_positions(texts)], None)


def starts_note(game: Game, positions: PositionSet | None) -> str:
    """Say how the games of an evaluation begin."""
    if positions is None:
        return game.opening_note
    where = f"in {positions.file}" if positions.file else "given"
    return f"deals start from the {len(positions.texts):,} positions {where}, each in turn, with no random opening"


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def read_positions(path: AnyPath, game: Game, column: str | int | None = None) -> list[str]:
    """Return the texts of a file's positions, each checked. `column` is a heading, or a number from 1.

    Without it, the column is the one headed `position`, or else the only one that holds positions.
    """
    lines = read_text(Path(path), "positions file", limits.MAX_POSITIONS_BYTES).split("\n")
    traps = re.match(r"\W*# fourfold traps, format \d+, in ([^\t,;]*)", lines[0])
    if traps and traps[1].strip('" ') != str(game):
        raise FourfoldError(
            f"the traps in {path} were found in {traps[1]}, not {game}. Give that game's options, such as --squares, "
            "or remove the file's first line to play them under other rules"
        )
    written, lines = lines, ["" if _COMMENT.match(line) else line + "\n" for line in lines]
    names = ("position", "positions") if column is None else (str(column).strip().casefold(),)
    sample = list(filter(str.strip, lines))[:100]

    def fit(separator: str) -> tuple[int, bool]:
        cells = [cell for line in sample for row in _rows([line[:100_000]], separator) for cell in row.cells]
        return sum(_is_position(game, cell) for cell in cells), any(cell.casefold() in names for cell in cells)

    with prefixed_errors(str(path)):
        separator = max(_SEPARATORS, key=fit)
        index, headings, rows = _column_and_body(game, _rows(lines, separator), names, column)
        # A row may be named "#1", so a line that starts so is a comment only where a position cannot follow.
        rows = [row for row in rows if not (row.cells[0].startswith("#") and (index == 0 or len(row.cells) == 1))]
        if not rows:
            raise FourfoldError(f"it is empty of {game.title} positions")
        texts = [_position(game, row, index, separator) for row in rows]
    unread = [_retyped(line) for line in written]
    for row in rows:  # Another column of positions is no loss, if it has a heading.
        for cell in row.cells[:headings] or [row.cell(index)]:
            unread[row.line - 1] = unread[row.line - 1].replace(cell, "", 1)
    if number := next((number for number, rest in enumerate(unread, 1) if _holds_position(game, rest)), None):
        warn(f"Line {number} of {path} is the first that holds a position that is passed over.")
    return texts


def _holds_position(game: Game, text: str) -> bool:
    """Look between any separators, and after up to three words."""
    parts = {part for mark in _SEPARATORS for part in re.split(f'[#"{mark}]', text[:10_000]) if part.strip()}
    return any(_is_position(game, _tidy(part.split(None, words)[-1])) for part in parts for words in range(4))


def _rows(lines: list[str], separator: str) -> list[_Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for fields in reader:
            cells = [_tidy(field) for field in fields]
            if any(cell.strip("-:`") for cell in cells):  # Neither blank, nor a Markdown rule or fence.
                rows.append(_Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FourfoldError(f"line {line}: {error}") from None
    return rows


def _tidy(field: str) -> str:
    return re.sub(r" #.*", "", _retyped(field)).strip().strip("'")


def _retyped(text: str) -> str:
    """Undo what editors do to a position, such as turning three dots into an ellipsis."""
    return unicodedata.normalize("NFKC", text).translate(_RETYPED)


def _is_position(game: Game, text: str) -> bool:
    try:
        game.load(text, allow_finished=True)
    except FourfoldError:
        return False
    return True


def _column_and_body(
    game: Game, rows: list[_Row], names: tuple[str, ...], column: object
) -> tuple[int, int, list[_Row]]:
    """Return the column of positions, how many columns have headings, and the rows below those."""
    first = next((at for at, row in enumerate(rows[:1000]) if any(_is_position(game, c) for c in row.cells)), None)
    above = rows[:first]
    holding = [] if first is None else [at for at, cell in enumerate(rows[first].cells) if _is_position(game, cell)]
    # The nearest heading counts, since a title may be "Positions" too.
    for at, row in reversed(list(enumerate(above[:1000]))):
        named = [index for index, cell in enumerate(row.cells) if cell.casefold() in names]
        if len(named) == 1 and (first is None or named[0] in holding or sum(map(bool, row.cells)) > 1):
            return named[0], len(row.cells), [below for below in rows[at + 1 :] if below.cells != row.cells]
    if column is not None and not re.fullmatch(r"[1-9][0-9]{0,5}", names[0]):
        raise unknown("column", column, filter(None, above[-1].cells[:30]) if above else ())
    if column is None and len(holding) > 1:
        raise FourfoldError(
            f"columns {holding[0] + 1} and {holding[1] + 1} both hold positions; choose one with --column"
        )
    index = int(names[0]) - 1 if column is not None else holding[0] if holding else 0
    # Titles and headings are made of words. Anything else above the first position is a mistyped one.
    slashes = rows[first or 0].cell(index).count("/") if rows else 0
    titles = [row.cells for row in above if holding and _is_wordy(row.cell(index), slashes)]
    for cells in titles:
        warn(f"{quoted(' '.join(cells).strip())} is taken for a title or heading, not a position.")
    return index, 0, [row for row in rows if row.cells not in titles]


def _is_wordy(text: str, slashes: int) -> bool:
    """Tell whether a text is largely words. One with as many slashes as a position counts as a mistyped position."""
    if text == "0":  # This is how pandas heads a column that has no name.
        return True
    return not 0 < slashes == text.count("/") and sum(map(len, re.findall(r"[^\W\d]{3,}", text))) >= len(text) / 4


def _position(game: Game, row: _Row, index: int, separator: str) -> str:
    with prefixed_errors(f"line {row.line}"):
        swallowed = (part for cell in row.cells for line in cell.split("\n")[1:] for part in line.split(separator))
        if any(_is_position(game, part) for part in swallowed):
            raise FourfoldError("a quoted field runs on into other positions; close its quotes")
        if not row.cell(index):
            raise FourfoldError(f"column {index + 1} holds no position in {quoted(' '.join(row.cells).strip())}")
        return game.position(game.load(row.cell(index)))
