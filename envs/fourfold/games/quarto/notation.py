"""Quarto as text: positions, cells and pieces, and the board drawn in characters."""

from itertools import chain
from typing import NamedTuple

from fourfold.core import Game, State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.status import LIVE, WON
from fourfold.core.styles import BOLD, DIM, marked, styled
from fourfold.core.words import headline
from fourfold.games.quarto import rules
from fourfold.games.quarto.layout import ALL, ATTRIBUTES, GIVE, NO_PIECE, Lines, lines_of, pieces_of

_DIGITS = "0123456789abcdef"
LEGEND = "L light, D dark; capital tall, small short; ( ) round, [ ] square; * solid, o hollow"
_WOODS = ("1;38;5;16;48;5;223", "1;38;5;231;48;5;94")


class Position(NamedTuple):
    """A state in plain Python values. An empty cell or hand is None."""

    cells: tuple[int | None, ...]
    hand: int | None
    available: tuple[int, ...]
    lines: Lines

    def winning_lines(self) -> dict[tuple[int, ...], list[str]]:
        """Return each completed line, with the words for what its pieces share."""
        words = [set() if piece is None else set(piece_name(piece).split()) for piece in self.cells]
        shared = {line: set.intersection(*(words[cell] for cell in line)) for line in self.lines}
        return {line: [word for word in chain(*ATTRIBUTES) if word in found] for line, found in shared.items() if found}

    def winning_cells(self) -> set[int]:
        return {cell for line in self.winning_lines() for cell in line}


def read(state: State) -> Position:
    has, occupied, hand, available = (int(state[name]) for name in ("has", "occupied", "hand", "available"))
    cells = tuple(map(pieces_of(has, occupied).get, range(16)))
    pieces = tuple(piece for piece in range(16) if available >> piece & 1)
    return Position(cells, None if hand == NO_PIECE else hand, pieces, lines_of(state["squares"]))


def cell_name(cell: int) -> str:
    return f"{'abcd'[cell % 4]}{cell // 4 + 1}"


def piece_name(piece: int) -> str:
    return " ".join(words[0] if piece >> bit & 1 else words[1] for bit, words in enumerate(ATTRIBUTES))


def describe(action: int) -> str:
    if action < GIVE:
        return f"place on {cell_name(action)}"
    return f"give {action - GIVE:x} ({piece_name(action - GIVE)})"


def write(state: State) -> str:
    cells, hand = read(state)[:2]
    board = "".join("." if piece is None else _DIGITS[piece] for piece in cells)
    return "/".join(board[row : row + 4] for row in range(0, 16, 4)) + " " + ("-" if hand is None else _DIGITS[hand])


def parse(text: str, state: State, allow_finished: bool) -> None:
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
        raise FourfoldError(f"unknown piece {quoted(digit)}; pieces are the hex digits 0-9 and a-f")
    piece = int(digit, 16)
    if not state["available"] >> piece & 1:
        raise FourfoldError(f"piece {digit} is used more than once")
    state["available"] ^= 1 << piece
    return piece


def piece_text(piece: int, colour: bool) -> str:
    tall, dark, square, hollow = (piece >> bit & 1 for bit in range(4))
    body = ("ld", "LD")[tall][dark] + "*o"[hollow]
    return styled(f"[{body}]" if square else f"({body})", _WOODS[dark], colour)


def draw(game: Game, state: State, colour: bool) -> str:
    position = read(state)
    winning = position.winning_cells()
    cells = [
        marked(styled(" .  ", DIM, colour) if piece is None else piece_text(piece, colour), cell in winning, colour)
        for cell, piece in enumerate(position.cells)
    ]
    rule = "  +" + "------+" * 4
    lines = ["     a      b      c      d", rule]
    for row in range(4):
        lines += [f"{row + 1} |{'|'.join(cells[4 * row : 4 * row + 4])}|", rule]
    left = [f"{piece:x} {piece_text(piece, colour)}" for piece in position.available]
    lines += [f"{'' if at else 'left:':6}{'  '.join(left[at : at + 8])}" for at in range(0, len(left), 8)]
    lines.append(styled(LEGEND, DIM, colour))
    if state["squares"]:
        lines.append(styled("2x2 squares count as lines", DIM, colour))
    if position.hand is not None:
        lines.append(f"hand: {position.hand:x} {piece_text(position.hand, colour)} {piece_name(position.hand)}")
    lines.append(styled(headline(state, game.phase(state)), BOLD, colour))
    return "\n".join(lines)
