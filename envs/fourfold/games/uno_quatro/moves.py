"""UNO Quatro moves as people type them, and why one is not allowed. Only the acting player's tiles are ever named."""

import re

from fourfold.core import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.games.uno_quatro import layout, notation
from fourfold.games.uno_quatro.layout import DISCARD, DRAW, HEIGHT, PASS, PUSH_OUT, SWAP, SWAP_PAIRS, TILE_NAMES, TRAYS

HELP = """\
You hold up to three tiles, hidden from the others, and refill from a bag after each turn. A tile has a colour (R, G, Y,
B), a number (0 to 5) and perhaps an effect (s, p, m). Drop one into a tray (1 to 7, each six high) where it touches
nothing, or touches a tile of its colour or number, diagonally too. Tiles on the board belong to nobody: whoever ends a
turn with four of one colour or number in a row, column or diagonal wins. If no tile left can be placed, it is a draw.
  R4 3         place that tile in tray 3; 'red 4 3' works too
  swap 2 5     after a Swap tile (s), exchange two trays
  push         after a Push tile (p) in an empty tray, push it out; or pass
  discard R4   when nothing fits, put a tile back and then draw; or pass
A Push tile on other tiles sends the bottom one to the bag. A Minus 2 tile (m) leaves the next player one tile."""

_PLAIN_MOVES = {"draw": DRAW, "pass": PASS, "skip": PASS, "keep": PASS, "push": PUSH_OUT, "push out": PUSH_OUT}
_FILLER = r"\b(?:place|put|play|drop|in|into|on|to|at|trays?|columns?|and|with|the|tile)\b"
_TILE = re.compile(r"(r|g|y|b|red|green|yellow|blue) ?([0-9]) ?(swap|push|minus(?: ?2(?= [0-9]))?|s|p|m)? ?([0-9]+)?")
#: For each phase, what the player is to do, and what they may type.
_PROMPTS = {
    "place": ("Place a tile", "a tile and a tray, such as 'R4 3'"),
    "discard": ("Nothing fits: discard a tile to draw another, or pass", "'discard' and a tile, or 'pass'"),
    "draw": ("Draw a tile", "'draw'"),
    "drawn": ("You drew {}: place it, or pass", "a tray's number, or 'pass'"),
    "swap": ("Swap two trays", "two trays, such as 'swap 2 5'"),
    "push": ("Push your tile out of tray {}, or pass to leave it", "'push' or 'pass'"),
}


def _turn(state: State) -> tuple[list[str], str, str]:
    """Return the acting hand, the phase, and its drawn tile or pushed tray."""
    position = notation.read(state)
    return [TILE_NAMES[tile] for tile in position.hands[position.seat]], position.phase, position.detail


def _trays_for(state: State, slot: int) -> list[int]:
    return [tray for tray in range(TRAYS) if int(state["legal"]) >> TRAYS * slot + tray & 1]


def task(state: State) -> str:
    hand, phase, detail = _turn(state)
    if phase == "drawn" and not _trays_for(state, hand.index(detail)):
        return f"You drew {detail}, which fits nowhere: pass"
    return "You hold no tile: pass" if phase == "discard" and not hand else _PROMPTS[phase][0].format(detail)


def pattern(state: State) -> str:
    tile = r"\b(?:[rgyb]|red|green|yellow|blue) ?[0-5][spm]?\b"
    tray = rf"\W*(?:{_FILLER}\W+)*[1-7]\b"
    return {
        "place": tile + tray,
        "discard": rf"\bdiscard (?:the )?{tile}|\bpass\b",
        "draw": r"\bdraw\b",
        "drawn": rf"{tile}{tray}|\b(?:tray|column) [1-7]\b|\bpass\b",
        "swap": rf"\bswap{tray}{tray}",
        "push": r"\bpush\b(?! tile)|\bpass\b",
    }[_turn(state)[1]]


def parse(state: State, text: str) -> int:
    """Return the action that a text means, legal or not."""
    hand, phase, detail = _turn(state)
    words = " ".join(re.findall(r"\w+", re.sub(_FILLER, "", text.lower())))
    if words in _PLAIN_MOVES:
        return _PLAIN_MOVES[words]
    if (pair := re.fullmatch(r"(swap ?)?([0-9]+) ?([0-9]+)", words)) and (pair[1] or phase == "swap"):
        left, right = sorted((_tray(pair[2]), _tray(pair[3])))
        if left == right:
            raise FourfoldError("A swap needs two different trays.")
        return SWAP + SWAP_PAIRS.index((left, right))
    if re.fullmatch("[0-9]+", words) and phase in ("place", "drawn"):
        tray = _tray(words)
        fitting = [hand.index(name) for slot, name in enumerate(hand) if tray in _trays_for(state, slot)]
        if phase == "place" and len(set(fitting)) != 1:
            raise FourfoldError(f"Which tile? Name it too, as in '{hand[(fitting or [0])[0]]} {words}'.")
        return TRAYS * (hand.index(detail) if phase == "drawn" else fitting[0]) + tray
    if not (named := _TILE.fullmatch(words.removeprefix("discard").strip())):
        raise FourfoldError(f"I did not understand {quoted(text)}. Type {_PROMPTS[phase][1]}.")
    slot = _slot(hand, named[1][0].upper() + named[2] + (named[3] or "")[:1])
    if words.startswith("discard") or (phase == "discard" and not named[4]):
        return DISCARD + slot
    if named[4]:
        return TRAYS * slot + _tray(named[4])
    if len(trays := _trays_for(state, slot)) > 1:
        raise FourfoldError(f"Which tray? {hand[slot]} fits {_listed(trays)}, as in '{hand[slot]} {trays[0] + 1}'.")
    return TRAYS * slot + (trays or [0])[0]


def _tray(number: str) -> int:
    if number not in map(str, range(1, TRAYS + 1)):
        raise FourfoldError(f"There is no tray {quoted(number)}: they run from 1 to {TRAYS}.")
    return int(number) - 1


def _slot(hand: list[str], name: str) -> int:
    """Find a tile in the hand. Its action may be left out where that is clear."""
    matches = [name] if name in hand else sorted({held for held in hand if held.startswith(name)})
    if not matches:
        raise FourfoldError(f"You do not hold {name}. You hold {', '.join(hand) or 'no tile'}.")
    if len(matches) > 1:
        raise FourfoldError(f"Which one: {' or '.join(matches)}?")
    return hand.index(matches[0])


def _listed(trays: list[int]) -> str:
    *first, last = [str(tray + 1) for tray in trays] or [""]
    return f"trays {', '.join(first)} and {last}" if first else f"tray {last}" if last else "nowhere"


def refusal(state: State, action: int) -> str:
    """Say why an action is illegal."""
    hand, phase, detail = _turn(state)
    if action < DISCARD and phase in ("place", "discard", "drawn"):
        slot, tray = divmod(action, TRAYS)
        if slot >= len(hand):
            return "You hold no such tile."
        name = hand[slot]
        if phase == "drawn" and slot != hand.index(detail):
            return f"Only the tile that you just drew, {detail}, may be placed now; or pass."
        if len(notation.read(state).trays[tray]) == HEIGHT:
            why = f"Tray {tray + 1} is full."
        else:
            colour = layout.COLOUR_WORDS[name[0]]
            why = f"In tray {tray + 1}, {name} would touch other tiles, but no {colour} one and no {name[1]}."
        return f"{why} {name} fits {_listed(_trays_for(state, slot))}."
    if phase == "place":
        if SWAP <= action < PUSH_OUT:
            return "You may swap trays only after you place a Swap tile. Place a tile first."
        if action == PUSH_OUT:
            return "You may push out only a Push tile that you have just placed in an empty tray. Place a tile first."
        return "You must place a tile while one fits; only when none does may you discard, draw or pass."
    if phase == "swap":
        return "You placed a Swap tile, so you must now swap two trays. Empty ones count."
    if phase == "discard" and action == DRAW and hand:
        return "To draw a tile, first discard one; or pass."
    return f"That is not possible now. {task(state)}."
