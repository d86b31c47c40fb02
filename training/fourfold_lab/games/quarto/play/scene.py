"""What people are shown of Quarto. Nothing is hidden, so the viewer makes no difference."""

from typing import Any

from fourfold.core import State
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import GIVE, lines_of


def scene(state: State, viewer: int | None) -> dict[str, Any]:
    """Describe the table, as `Scene` in quarto.js declares it."""
    position = notation.read(state)
    squares = [line for line in position.winning_lines() if line not in lines_of(squares=False)]
    return {
        "cells": position.cells,
        "hand": position.hand,
        "available": position.available,
        "winning": sorted(position.winning_cells()),
        "winning_squares": squares,
    }


def motion(before: State, action: int) -> dict[str, Any]:
    """Say what moves on the table when a legal action is played."""
    if action < GIVE:
        return {"kind": "place", "cell": action}
    return {"kind": "give", "piece": action - GIVE}


def narrate(before: State, action: int, after: State, viewer: int | None) -> str:
    if action < GIVE:
        return f"placed it on {notation.cell_name(action)}"
    return f"gave {notation.piece_name(action - GIVE)}"


def winning_words(state: State) -> str:
    """Name all that wins, as in `four tall pieces in a line and four dark pieces in a 2x2 block`."""
    won = notation.read(state).winning_lines()
    blocks = [line for line in won if line not in lines_of(squares=False)]
    phrases = []
    for line, shared in won.items():
        phrase = f"four {' '.join(shared)} pieces"
        if line in blocks:
            phrase += " in a 2x2 block"
        elif blocks:
            phrase += " in a line"
        if phrase not in phrases:
            phrases.append(phrase)
    return " and ".join(phrases)


def legend(state: State) -> str:
    return "With squares: a 2x2 block of four pieces that share an attribute wins too." if state["squares"] else ""
