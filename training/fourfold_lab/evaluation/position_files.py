"""Reads a user's positions of any game: one a line, or in a column of a CSV or TSV file.

It finds the separator, then the heading, then the column. Whatever else the file holds is a comment, is shown to be no
position, or is refused with its line.
"""

import csv
import hashlib
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fourfold.core import AnyPath, Game, limits
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, unknown
from fourfold_lab.evaluation.position_lookalikes import SPREADSHEET_ERROR, Lookalikes, is_position
from fourfold_lab.files import read_text

#: No text contains this, so splitting by it leaves each line whole. That is for positions that hold commas.
_NO_SEPARATOR = "\x1f"
_SEPARATORS = f"{_NO_SEPARATOR}\t,;|"
#: A plain comment. A line that starts "#1," or "# 1," may be a row, which `_Row.has_hash` leaves open.
_COMMENT = re.compile(r"\s*(##|#$|# (?! *[0-9]+ *[\t,;|]))")
#: Word processors and spreadsheets turn a lone hyphen into a dash.
_RETYPED = str.maketrans({"–": "-", "—": "-", "−": "-", "\u200b": None})
#: The separator and the first position are looked for in this many lines.
_SAMPLE_LINES = 200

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
    if isinstance(positions, str | os.PathLike) and not is_position(game, str(positions)):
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
    #: Each without the comment that may end it.
    cells: list[str]
    #: The whole row, with its comments.
    text: str

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    @property
    def has_hash(self) -> bool:
        """It is a comment, or else a row with a name such as "#1"."""
        return self.cells[0].startswith("#") and not SPREADSHEET_ERROR.match(self.cells[0])

    @property
    def filled(self) -> int:
        return sum(cell != "" for cell in self.cells)


class _Choice(NamedTuple):
    """The column that the user asked for."""

    given: str | int | None
    #: The headings that would name it.
    names: tuple[str, ...]
    #: Its index, if it may have been given by number.
    number: int | None


class _First(NamedTuple):
    """The first row with a position."""

    row: _Row
    #: The indices of its cells that are positions.
    columns: list[int]


class _Heading(NamedTuple):
    row: _Row
    column: int


def read_positions(path: AnyPath, game: Game, column: str | int | None = None) -> list[str]:
    """Return the texts of a file's positions, each checked. `column` is a heading, or a number from 1.

    Without it, the column is the one headed `position`, or else the only one that holds positions.
    """
    lines = read_text(Path(path), "positions file", limits.MAX_POSITIONS_BYTES).split("\n")
    _check_game_of_traps(path, game, lines[0])
    lines = ["" if _COMMENT.match(line) else line + "\n" for line in lines]
    choice = _choice(column)
    with prefixed_errors(str(path)):
        rows = _rows(lines, _find_separator(game, lines, choice))
        first = _find_first(game, rows)
        if first is None:
            raise _no_positions(game, rows, choice)
        heading = _find_heading(rows, first, choice)
        index = _find_column(rows, first, heading, choice)
        return _read_column(game, rows, first, heading, index, choice)


def _check_game_of_traps(path: AnyPath, game: Game, first_line: str) -> None:
    traps = re.match(r"\W*# fourfold traps, format \d+, in ([^\t,;]*)", first_line)
    if traps and traps[1].strip('" ') != str(game):
        raise FourfoldError(
            f"the traps in {path} were found in {traps[1]}, not {game}. Give that game's options, such as --squares, "
            "or remove the file's first line to play them under other rules"
        )


def _choice(column: str | int | None) -> _Choice:
    if column is None:
        return _Choice(given=None, names=("position", "positions"), number=None)
    name = _retyped(str(column)).strip().casefold()
    number = int(name) - 1 if re.fullmatch(r"[1-9][0-9]{0,5}", name) else None
    return _Choice(given=column, names=(name,), number=number)


def _find_separator(game: Game, lines: list[str], choice: _Choice) -> str:
    """Return the separator that sets a position free on the most lines. The heading breaks a tie.

    A position that only another separator would set free stays inside a cell, and is refused there.
    """
    sample = list(itertools.islice(filter(str.strip, lines), _SAMPLE_LINES))

    def fit(separator: str) -> tuple[int, bool]:
        rows = [row for line in sample for row in _rows([line[:100_000]], separator)]
        with_position = sum(any(is_position(game, cell) for cell in row.cells) for row in rows)
        return with_position, any(_named_columns(row, choice) for row in rows)

    return max(_SEPARATORS, key=fit)


def _rows(lines: list[str], separator: str) -> list[_Row]:
    """Split the lines into cells. Blank rows are left out, and so are Markdown's rules and fences."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for fields in reader:
            texts = [_retyped(field).strip() for field in fields]
            cells = [re.sub(r"[ \t]#.*", "", text, count=1).strip().strip("'") for text in texts]
            if any(text.strip("-=:`") for text in texts):
                rows.append(_Row(line, cells, " ".join(texts).strip()))
            line = reader.line_num + 1
    except csv.Error as error:
        raise FourfoldError(f"line {line}: {error}") from None
    return rows


def _retyped(text: str) -> str:
    """Undo what editors do to a position, such as turning three dots into an ellipsis."""
    return unicodedata.normalize("NFKC", text).translate(_RETYPED)


def _find_first(game: Game, rows: list[_Row]) -> _First | None:
    """Rows that start with "#" count only where no other has a position, since they may be comments."""
    plain = [row for row in rows if not row.has_hash]
    hashed = [row for row in rows if row.has_hash]
    for row in plain[:_SAMPLE_LINES] + hashed[:_SAMPLE_LINES]:
        columns = [index for index, cell in enumerate(row.cells) if is_position(game, cell)]
        if columns:
            return _First(row, columns)
    return None


def _no_positions(game: Game, rows: list[_Row], choice: _Choice) -> FourfoldError:
    """Say what is wrong with the longest cell, which is the likeliest to have been meant as a position."""
    candidates = [row for row in rows[:_SAMPLE_LINES] if not row.has_hash and not _named_columns(row, choice)]
    if candidates:
        row = max(candidates, key=lambda row: max(map(len, row.cells)))
        try:
            game.load(max(row.cells, key=len))
        except FourfoldError as error:
            return FourfoldError(f"line {row.line}: {error}")
    return FourfoldError(f"it is empty of {game.title} positions")


def _named_columns(row: _Row, choice: _Choice) -> list[int]:
    return [index for index, cell in enumerate(row.cells) if cell.casefold() in choice.names]


def _find_heading(rows: list[_Row], first: _First, choice: _Choice) -> _Heading | None:
    """Return the nearest row above the first position that names the column."""
    above = [row for row in rows if row.line < first.row.line]
    passed_a_wide_row = False
    for row in reversed(above):
        named = _named_columns(row, choice)
        if len(named) > 1:
            raise FourfoldError(
                f"line {row.line}: columns {named[0] + 1} and {named[1] + 1} are both headed "
                f"{quoted(row.cells[named[0]])}; choose one with --column and its number"
            )
        if named and named[0] in first.columns:
            is_title = row.filled == 1 and passed_a_wide_row  # As is "Positions" above a row of headings.
            if not is_title:
                return _Heading(row, named[0])
        elif named and row.filled > 1 and choice.number is None:
            # Among other headings, the name holds even where the first row lacks its position.
            return _Heading(row, named[0])
        if row.filled > 1 and not row.has_hash:
            passed_a_wide_row = True
    return None


def _find_column(rows: list[_Row], first: _First, heading: _Heading | None, choice: _Choice) -> int:
    if heading is not None:
        if choice.number in first.columns and choice.number != heading.column:
            raise FourfoldError(
                f"line {heading.row.line}: --column {choice.given} is the number of one column of positions and the "
                "heading of another; give them headings in words"
            )
        return heading.column
    if choice.number is not None:
        return choice.number
    if choice.given is not None:
        above = [row for row in rows if row.line < first.row.line]
        raise unknown("column", choice.given, filter(None, above[-1].cells[:30]) if above else ())
    if len(first.columns) > 1:
        raise FourfoldError(
            f"line {first.row.line}: columns {first.columns[0] + 1} and {first.columns[1] + 1} both hold positions; "
            "choose one with --column, or put each position on a line of its own"
        )
    return first.columns[0]


def _read_column(
    game: Game, rows: list[_Row], first: _First, heading: _Heading | None, index: int, choice: _Choice
) -> list[str]:
    """Read a position from each row that is no comment, title or heading."""
    lookalikes = Lookalikes(game, first.row.cells[first.columns[0]])
    start = first.row.line if heading is None else heading.row.line
    # Files that were joined repeat their titles and headings.
    titles = {row.text for row in rows if row.line < start}
    texts = []
    for row in rows:
        with prefixed_errors(f"line {row.line}"):
            _check_quotes(row, lookalikes)
            is_heading = heading is not None and row.cells == heading.row.cells
            if is_heading or _is_comment(row, first, index, lookalikes):
                continue
            if row.text in titles:
                _check_title(game, row, index, lookalikes)
                continue
            texts.append(_position(game, row, index))
            # A column's number sets the others aside, as their headings would.
            if heading is not None or choice.number is None:
                _check_other_cells(row, index, heading, lookalikes)
    if not texts:
        raise FourfoldError(f"it is empty of {game.title} positions")
    return texts


def _is_comment(row: _Row, first: _First, index: int, lookalikes: Lookalikes) -> bool:
    """Tell whether a row is a comment. One that starts with "#" is, unless it is named so, as in "#2,POSITION".

    That is known if the first row starts with "#" too. If it does not, and this one holds a position, it is refused.
    """
    if not row.has_hash or index == 0:
        return row.has_hash
    holds_position = lookalikes.may_hold_position(row.cell(index))
    if first.row.has_hash:
        is_numbered = re.fullmatch(r"# *[0-9]+", row.cells[0]) is not None
        return not (is_numbered or holds_position)
    if holds_position:
        raise FourfoldError(
            f"{quoted(row.cells[0])} may start a comment or name a row; start a comment with '##', or remove the '#'"
        )
    return True


def _check_quotes(row: _Row, lookalikes: Lookalikes) -> None:
    later_lines = [line for cell in row.cells for line in cell.split("\n")[1:]]
    if any(lookalikes.may_hold_position(line) for line in later_lines):
        raise FourfoldError("a quoted field runs on into other positions; close its quotes")


def _check_title(game: Game, row: _Row, index: int, lookalikes: Lookalikes) -> None:
    if lookalikes.is_label(row.cell(index)) and not lookalikes.may_hold_position(row.text):
        return
    try:
        _position(game, row, index)
    except FourfoldError as error:
        raise FourfoldError(f"{error}. If the line is a title, start it with '# '") from None


def _position(game: Game, row: _Row, index: int) -> str:
    if not row.cell(index):
        raise FourfoldError(f"column {index + 1} holds no position in {quoted(row.text)}")
    return game.position(game.load(row.cell(index)))


def _check_other_cells(row: _Row, index: int, heading: _Heading | None, lookalikes: Lookalikes) -> None:
    """A column with a heading of its own may hold anything."""
    for other, cell in enumerate(row.cells):
        if other > index and cell.startswith("# "):
            return
        is_headed = heading is not None and heading.row.cell(other) != ""
        if other != index and not is_headed and lookalikes.may_hold_position(cell):
            raise FourfoldError(
                f"column {other + 1} seems to hold a second position, {quoted(cell)}; put it on a line of its own, "
                "or give every column a heading and choose one with --column"
            )
