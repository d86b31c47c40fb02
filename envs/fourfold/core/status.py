"""The fields that every game's state has, and what they say of its legal actions and rewards."""

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.limits import MAX_ACTIONS

LIVE, WON, DRAWN, TRUNCATED, FORFEITED = range(5)

#: `legal` is the bit set of legal actions, empty once the game is over. `seat` is then the last seat that acted,
#: which is the winner or the one that forfeited.
COMMON_FIELDS = [("rng", "u8"), ("legal", "i8"), ("seat", "i1"), ("status", "i1")]


def payments(status: int, seat: int, players: int) -> list[float]:
    """Return each seat's reward: +1 for a win, -1 for a forfeit, and equal shares for the others that make it zero."""
    sign = 0.0
    if status == WON:
        sign = 1.0
    elif status == FORFEITED:
        sign = -1.0
    # Subtracting from 0.0 keeps a draw from paying -0.0.
    rewards = [0.0 - sign / (players - 1)] * players
    rewards[seat] = sign
    return rewards


def seat_shares(players: int) -> Array:
    """Return the factors that turn the acting seat's value into a value for each seat in turn from the acting one."""
    return np.array(payments(WON, 0, players), np.float32)


def legal_actions(state: State) -> list[int]:
    legal = int(state["legal"])
    return [action for action in range(MAX_ACTIONS) if legal >> action & 1]


def is_legal(state: State, action: int) -> bool:
    return action >= 0 and bool(int(state["legal"]) >> action & 1)
