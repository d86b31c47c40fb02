"""A game's status and a position's exact value, in words."""

from fourfold.arrays import State
from fourfold.core.status import DRAWN, FORFEITED, LIVE, TRUNCATED, WON

VALUE_WORDS = {1: "win", 0: "draw", -1: "loss"}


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
