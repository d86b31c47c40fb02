"""Words and terminal colours that every game's text and picture share."""

from fourfold.arrays import State
from fourfold.core.status import DRAWN, FORFEITED, LIVE, TRUNCATED, WON

#: ANSI styles.
BOLD, DIM, WINNING = "1", "2", "1;38;5;220"


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def marked(cell: str, winning: bool, colour: bool) -> str:
    """Pad a cell by one character a side, with arrows if it is part of the winning line."""
    return styled(">", WINNING, colour) + cell + styled("<", WINNING, colour) if winning else f" {cell} "


def headline(state: State, task: str) -> str:
    """Say how the game ended, or else that the acting player is to do `task`."""
    player = f"player_{state['seat']}"
    return {
        LIVE: f"{player} to {task}",
        WON: f"{player} wins",
        DRAWN: "drawn",
        TRUNCATED: "drawn: out of turns",
        FORFEITED: f"{player} forfeits",
    }[int(state["status"])]
