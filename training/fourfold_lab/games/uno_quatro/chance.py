"""What chance may change in a recorded step of UNO Quatro: which tiles are drawn, and which a Minus 2 takes."""

from collections import Counter

from fourfold.core import Array, Game, State
from fourfold.games.uno_quatro import layout, notation


def recorded_step(game: Game, before: State, action: int, played: Array, recorded: str) -> Array | None:
    """Return the `recorded` position as a state, if only chance makes it differ from `played`. Else None."""
    stored = game.load(recorded, allow_finished=True)
    start, expected, found = notation.read(before), notation.read(played[0]), notation.read(stored[0])
    if _public(found) != _public(expected):
        return None
    for seat, (old, new) in enumerate(zip(start.hands, found.hands, strict=True)):
        held, holds = Counter(old), Counter(new)
        if seat == start.seat and action < layout.DRAW and before["legal"] >> action & 1:
            held[old[action // layout.TRAYS if action < layout.DISCARD else action - layout.DISCARD]] -= 1
        if not (held <= holds if seat == start.seat else holds <= held):
            return None
        drawn = [layout.TILE_NAMES[tile] for tile in holds - held]
        if seat == start.seat and found.phase == "drawn" and drawn != [found.detail]:
            return None
    # Position text holds neither of these.
    stored["turns"], stored["status"] = played["turns"], played["status"]
    return stored


def _public(position: notation.Position) -> tuple[object, ...]:
    """Return the parts of a position that no draw can change."""
    phase = position.phase.replace("discard", "place"), "" if position.phase == "drawn" else position.detail
    return position.trays, [len(hand) for hand in position.hands], position.seat, phase
