"""What people are shown of Quarto. Nothing is hidden, so the viewer makes no difference."""

from typing import Any

from fourfold.arrays import State
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import ATTRIBUTES, GIVE


def scene(state: State, viewer: int | None) -> dict[str, Any]:
    position = notation.read(state)
    return {**position._asdict(), "winning": sorted(position.winning_cells())}


def motion(before: State, action: int) -> dict[str, Any]:
    """Say what moves on the table when a legal action is played."""
    return {"kind": "place", "cell": action} if action < GIVE else {"kind": "give", "piece": action - GIVE}


def narrate(before: State, action: int, after: State, viewer: int | None) -> str:
    if action < GIVE:
        return f"placed it on {notation.cell_name(action)}"
    return f"gave {notation.piece_name(action - GIVE)}"


def winning_words(state: State) -> str:
    """Name a winning line, as in `four tall pieces`."""
    cells = notation.read(state).cells
    for line in notation.read(state).lines:
        pieces = [piece for cell in line if (piece := cells[cell]) is not None]
        shared = [
            names[1 - value]
            for bit, names in enumerate(ATTRIBUTES)
            for value in (0, 1)
            if [piece >> bit & 1 for piece in pieces] == [value] * 4
        ]
        if shared:
            return f"four {' '.join(shared)} pieces"
    raise ValueError("the board holds no line")
