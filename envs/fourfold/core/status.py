"""The fields that every game's state has, and what its `status` means."""

LIVE, WON, DRAWN, TRUNCATED, FORFEITED = range(5)

#: `legal` is the bit set of legal actions, empty once the game is over. `seat` is then the last seat that acted,
#: which is the winner or the one that forfeited.
COMMON_FIELDS = [("rng", "u8"), ("legal", "i8"), ("seat", "i1"), ("status", "i1")]
