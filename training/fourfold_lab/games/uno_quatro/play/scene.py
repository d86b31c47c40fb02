"""What people are shown of UNO Quatro. A `viewer` is told nothing of other hands or of the bag; None sees all."""

from collections import Counter
from typing import Any

from fourfold.core import State
from fourfold.games.uno_quatro import layout, notation
from fourfold.games.uno_quatro.layout import TILE_NAMES, TRAYS
from fourfold.games.uno_quatro.rules import line_starts


def scene(state: State, viewer: int | None) -> dict[str, Any]:
    """Describe the table, as `Scene` in uno-quatro.js declares it."""
    position = notation.read(state)
    hands = [
        [TILE_NAMES[tile] if viewer in (None, seat) else None for tile in hand]
        for seat, hand in enumerate(position.hands)
    ]
    return {
        "trays": [[TILE_NAMES[tile] for tile in tray] for tray in position.trays],
        "hands": hands,
        "bag": position.bag_size,
        "phase": position.phase,
        "drawn": position.drawn_slot(viewer),
        "winning": sorted(position.winning_cells()),
    }


def motion(before: State, action: int) -> dict[str, Any]:
    """Say what moves on the table when a legal action is played. The slot stays out: it hints at a sorted hand."""
    if action < layout.DISCARD:
        return {"kind": "place", "tray": action % TRAYS}
    if layout.SWAP <= action < layout.PUSH_OUT:
        return {"kind": "swap", "trays": layout.SWAP_PAIRS[action - layout.SWAP]}
    if action == layout.PUSH_OUT:
        return {"kind": "push", "tray": int(before["focus"])}
    return {"kind": "hand"}


def narrate(before: State, action: int, after: State, viewer: int | None) -> str:
    old = notation.read(before)
    new = notation.read(after)
    own_view = viewer in (None, old.seat)
    if action < layout.DISCARD:
        return _narrate_placing(old, action, new, viewer)
    if action < layout.DRAW:
        tile = old.hands[old.seat][action - layout.DISCARD]
        return f"discarded {TILE_NAMES[tile]}" if own_view else "discarded a tile"
    if action == layout.DRAW:
        return f"drew {new.detail}" if own_view else "drew a tile"
    if action == layout.PASS:
        return "left it in the tray" if old.phase == "push" else "passed"
    if action == layout.PUSH_OUT:
        return "pushed it out"
    left, right = layout.SWAP_PAIRS[action - layout.SWAP]
    return f"swapped trays {left + 1} and {right + 1}"


def _narrate_placing(old: notation.Position, action: int, new: notation.Position, viewer: int | None) -> str:
    slot, tray = divmod(action, TRAYS)
    placed = old.hands[old.seat][slot]
    words = f"placed {TILE_NAMES[placed]} in tray {tray + 1}"
    if len(new.trays[tray]) == len(old.trays[tray]):
        bottom = old.trays[tray][0]
        return f"{words}, pushing out {TILE_NAMES[bottom]}"
    victim = (old.seat + 1) % len(old.hands)
    lost = Counter(old.hands[victim]) - Counter(new.hands[victim])
    if not lost:
        return words
    if viewer in (None, victim):
        what = " and ".join(TILE_NAMES[tile] for tile in lost.elements())
    else:
        what = "a tile" if lost.total() == 1 else "two tiles"
    whom = "you" if viewer == victim else "the next player"
    return f"{words}, taking {what} from {whom}"


def winning_words(state: State) -> str:
    """Name all that wins, as in `four red tiles and four 3s`."""
    colours = [f"{word} tiles" for word in layout.COLOUR_WORDS.values()]
    numbers = [f"{number}s" for number in range(6)]
    planes = zip(colours + numbers, state["planes"], strict=False)
    return " and ".join(f"four {trait}" for trait, cells in planes if line_starts(cells))


def legend(state: State) -> str:
    return "A tile's code is its colour (R, G, Y, B), its number, and s for Swap, p for Push or m for Minus 2."
