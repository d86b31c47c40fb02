"""What people are shown of Quarto. Nothing is hidden, so the viewer makes no difference."""

from typing import Any

from fourfold.core import State
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import GIVE, lines_of


def scene(state: State, viewer: int | None) -> dict[str, Any]:
    position = notation.read(state)
    squares = [line for line in position.winning_lines() if line not in lines_of(squares=False)]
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
    line, shared = next(iter(notation.read(state).winning_lines().items()))
    return f"four {' '.join(shared)} pieces{'' if line in lines_of(squares=False) else ' in a 2x2 block'}"


def legend(state: State) -> str:
    return "With squares: a 2x2 block of four pieces that share an attribute wins too." if state["squares"] else ""
