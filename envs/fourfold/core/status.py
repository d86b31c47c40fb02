"""The fields that every game's state has, and what its `status` means."""

LIVE, WON, DRAWN, TRUNCATED, FORFEITED = range(5)

#: `legal` is the bit set of legal actions, empty once the game is over. `seat` is then the last seat that acted,
#: which is the winner or the one that forfeited.
COMMON_FIELDS = [("rng", "u8"), ("legal", "i8"), ("seat", "i1"), ("status", "i1")]


def payments(status: int, seat: int, players: int) -> list[float]:
    """Return each seat's reward. The others share the opposite of what a winner or one who forfeits is paid."""
    sign = 1.0 if status == WON else -1.0 if status == FORFEITED else 0.0
    rewards = [0.0 - sign / (players - 1)] * players
    rewards[seat] = sign
    return rewards
