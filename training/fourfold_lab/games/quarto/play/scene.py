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
    """Name all that wins, as in `four tall pieces in a line and four dark pieces in a 2x2 block`."""
    won = notation.read(state).winning_lines()
    places = {line: " in a line" if line in lines_of(squares=False) else " in a 2x2 block" for line in won}
    words = " and ".join(dict.fromkeys(f"four {' '.join(won[line])} pieces{places[line]}" for line in won))
    return words if "block" in words else words.replace(" in a line", "")


def legend(state: State) -> str:
    return "With squares: a 2x2 block of four pieces that share an attribute wins too." if state["squares"] else ""
