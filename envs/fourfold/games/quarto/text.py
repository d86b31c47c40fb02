"""Quarto in characters."""

from fourfold.arrays import State
from fourfold.core.game import Game
from fourfold.core.status import BOLD, DIM, headline, marked, styled
from fourfold.games.quarto import notation

LEGEND = "L light, D dark; capital tall, small short; ( ) round, [ ] square; * solid, o hollow"
_WOODS = ("1;38;5;16;48;5;223", "1;38;5;231;48;5;94")


def piece_text(piece: int, colour: bool) -> str:
    tall, dark, square, hollow = (piece >> bit & 1 for bit in range(4))
    body = ("ld", "LD")[tall][dark] + "*o"[hollow]
    return styled(f"[{body}]" if square else f"({body})", _WOODS[dark], colour)


def draw(game: Game, state: State, viewer: int | None, colour: bool) -> str:
    """Nothing is hidden in Quarto, so every viewer sees the same."""
    position = notation.read(state)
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
        lines.append(
            f"hand: {position.hand:x} {piece_text(position.hand, colour)} {notation.piece_name(position.hand)}"
        )
    lines.append(styled(headline(state, game.phase(state)), BOLD, colour))
    return "\n".join(lines)
