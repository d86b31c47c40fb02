"""What chance may change in a recorded step of Quarto: nothing."""

from fourfold.arrays import Array, State
from fourfold.games import Game


def adopt(game: Game, before: State, action: int, played: Array, recorded: str) -> Array | None:
    """Return `played` if it is the `recorded` position, else None."""
    stored = game.load(recorded, allow_finished=True)
    return played if game.position(stored[0]) == game.position(played[0]) else None
