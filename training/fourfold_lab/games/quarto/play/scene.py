"""What people are shown of Quarto. Nothing is hidden, so the viewer makes no difference."""

from typing import Any

from fourfold.arrays import State
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import ATTRIBUTES, GIVE, lines_of


def scene(state: State, viewer: int | None) -> dict[str, Any]:
    position = notation.read(state)
    squares = [line for line in position.lines if _is_square(line) and _shared_attributes(position, line)]
    return {**position._asdict(), "winning": sorted(position.winning_cells()), "winning_squares": squares}


def motion(before: State, action: int) -> dict[str, Any]:
    """Say what moves on the table when a legal action is played."""
    return {"kind": "place", "cell": action} if action < GIVE else {"kind": "give", "piece": action - GIVE}


def narrate(before: State, action: int, after: State, viewer: int | None) -> str:
    if action < GIVE:
        return f"placed it on {notation.cell_name(action)}"
    return f"gave {notation.piece_name(action - GIVE)}"


def winning_words(state: State) -> str:
    """Name a winning line, as in `four tall pieces`."""
    position = notation.read(state)
    line = next(line for line in position.lines if _shared_attributes(position, line))
    return f"four {' '.join(_shared_attributes(position, line))} pieces{' in a 2x2 block' if _is_square(line) else ''}"


def legend(state: State) -> str:
    return "With squares: a 2x2 block of four pieces that share an attribute wins too." if state["squares"] else ""


def _is_square(line: tuple[int, ...]) -> bool:
    return line not in lines_of(squares=False)


def _shared_attributes(position: notation.Position, line: tuple[int, ...]) -> list[str]:
    pieces = [piece for cell in line if (piece := position.cells[cell]) is not None]
    return [
        names[1 - value]
        for bit, names in enumerate(ATTRIBUTES)
        for value in (0, 1)
        if [piece >> bit & 1 for piece in pieces] == [value] * 4
    ]
