"""Quarto positions, cells and pieces as text."""

from typing import NamedTuple

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, shown
from fourfold.core.game import Game
from fourfold.core.status import LIVE, WON
from fourfold.games.quarto import rules
from fourfold.games.quarto.layout import ALL, ATTRIBUTES, GIVE, NO_PIECE, Lines, lines_of

_DIGITS = "0123456789abcdef"


class Position(NamedTuple):
    """A state in plain Python values. An empty cell or hand is None."""

    cells: tuple[int | None, ...]
    hand: int | None
    available: tuple[int, ...]
    lines: Lines

    def winning_cells(self) -> set[int]:
        """Return the cells of every completed line."""
        cells: set[int] = set()
        for line in self.lines:
            pieces = [piece for cell in line if (piece := self.cells[cell]) is not None]
            if len(pieces) == 4 and any(len({piece >> bit & 1 for piece in pieces}) == 1 for bit in range(4)):
                cells.update(line)
        return cells


def read(state: State) -> Position:
    has, occupied, hand, available = (int(state[name]) for name in ("has", "occupied", "hand", "available"))
    cells = tuple(
        sum((has >> (16 * bit + cell) & 1) << bit for bit in range(4)) if occupied >> cell & 1 else None
        for cell in range(16)
    )
    pieces = tuple(piece for piece in range(16) if available >> piece & 1)
    return Position(cells, None if hand == NO_PIECE else hand, pieces, lines_of(state["squares"]))


def cell_name(cell: int) -> str:
    return f"{'abcd'[cell % 4]}{cell // 4 + 1}"


def piece_name(piece: int) -> str:
    return " ".join(words[0] if piece >> bit & 1 else words[1] for bit, words in enumerate(ATTRIBUTES))


def describe(state: State, action: int) -> str:
    if action < GIVE:
        return f"place on {cell_name(action)}"
    return f"give {action - GIVE:x} ({piece_name(action - GIVE)})"


def write(state: State) -> str:
    cells, hand = read(state)[:2]
    board = "".join("." if piece is None else _DIGITS[piece] for piece in cells)
    return "/".join(board[row : row + 4] for row in range(0, 16, 4)) + " " + ("-" if hand is None else _DIGITS[hand])


def parse(game: Game, text: str, state: State, allow_finished: bool) -> None:
    words = "/".join(row.strip() for row in text.lower().split("/")).split()
    if len(words) != 2:
        raise FourfoldError("expected the board, a space, and the piece in hand or '-', as in '0.../.5../..../.... 3'")
    rows, hand = words[0].split("/"), words[1]
    if len(rows) != 4 or any(len(row) != 4 for row in rows):
        raise FourfoldError("the board needs four rows of four cells, joined by '/'")
    state["available"] = ALL
    for cell, digit in enumerate("".join(rows)):
        if digit != ".":
            rules.put(state, _take(state, digit), cell)
    state["hand"] = NO_PIECE if hand == "-" else _take(state, hand)
    state["seat"] = (int(state["occupied"]).bit_count() + (hand != "-")) % 2
    rules.settle(state)
    if state["status"] != LIVE and not allow_finished:
        reason = "the board holds a winning line" if state["status"] == WON else "the board is full"
        raise FourfoldError(f"the game is finished: {reason}")


def _take(state: State, digit: str) -> int:
    if len(digit) != 1 or digit not in _DIGITS:
        raise FourfoldError(f"unknown piece {shown(digit)}; pieces are the hex digits 0-9 and a-f")
    piece = int(digit, 16)
    if not state["available"] >> piece & 1:
        raise FourfoldError(f"piece {digit} is used more than once")
    state["available"] ^= 1 << piece
    return piece
