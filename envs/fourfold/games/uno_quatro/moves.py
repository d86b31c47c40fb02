"""UNO Quatro moves as people type them, and why one is not allowed. Only the acting player's tiles are ever named."""

import re
from typing import NamedTuple

from fourfold.core import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.moves import plain_words
from fourfold.core.status import is_legal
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

#: A colour's symbol, as the board draws it before the tile's name.
_SYMBOL = re.compile("|".join(f"{symbol}(?= ?{colour})" for colour, symbol in notation.SYMBOLS.items()), re.IGNORECASE)
# The parts of a move, and then the moves. Each is matched against all of the plain words.
_PLACE = r"(?:(?:place|put|play|drop) )"
_TILE = (
    r"(?:the )?(?:tile )?(?P<colour>r|g|y|b|red|green|yellow|blue) ?(?P<number>[0-9])"
    r"(?: ?(?P<effect>swap|push|minus ?2|minus|s|p|m))?(?: tile)?"
)
_TRAY = r"(?:(?:in|into|on|to|at) )?(?:the )?(?:(?:tray|column) ?)?(?P<tray>[0-9]+)"
_TILE_AND_TRAY = re.compile(rf"(?P<verb>{_PLACE})?{_TILE}(?: ?{_TRAY})?")
_TRAY_ALONE = re.compile(rf"{_PLACE}?(?:it |(?:the )?tile (?=[a-z]))?{_TRAY}")
_DISCARD = re.compile(rf"discard ?{_TILE}")
_SWAP = re.compile(
    r"(?P<verb>swap ?)?(?:the )?(?:(?:tray|column)s? )?(?P<first>[0-9]) ?"
    r"(?:(?:and|with|to) )?(?:(?:tray|column) )?(?P<second>[0-9])"
)
_PLAIN_MOVES = {
    DRAW: re.compile("draw(?: (?:a |the )?tile)?"),
    PASS: re.compile("pass|skip|keep(?: it| (?:the )?tile)?"),
    PUSH_OUT: re.compile("push(?: out)?(?: it| (?:the )?tile)?(?: out)?"),
}
#: For each phase, what the player is to do.
_TASKS = {
    "place": "Place a tile",
    "discard": "Nothing fits: discard a tile to draw another, or pass",
    "draw": "Draw a tile",
    "drawn": "You drew {}: place it, or pass",
    "swap": "Swap two trays",
    "push": "Push your tile out of tray {}, or pass to leave it",
}
#: For each phase, what they may type.
_EXAMPLES = {
    "place": "a tile and a tray, such as 'R4 3'",
    "discard": "'discard' and a tile, or 'pass'",
    "draw": "'draw'",
    "drawn": "a tray's number, or 'pass'",
    "swap": "two trays, such as 'swap 2 5'",
    "push": "'push' or 'pass'",
}


class _Turn(NamedTuple):
    #: The names of the acting player's tiles.
    hand: list[str]
    phase: str
    #: The tile that was drawn, or the tray that may be pushed.
    detail: str


def _turn(state: State) -> _Turn:
    position = notation.read(state)
    hand = [TILE_NAMES[tile] for tile in position.hands[position.seat]]
    return _Turn(hand=hand, phase=position.phase, detail=position.detail)


def _trays_for(state: State, slot: int) -> list[int]:
    return [tray for tray in range(TRAYS) if is_legal(state, TRAYS * slot + tray)]


def task(state: State) -> str:
    hand, phase, detail = _turn(state)
    if phase == "drawn" and not _trays_for(state, hand.index(detail)):
        return f"You drew {detail}, which fits nowhere: pass"
    if phase == "discard" and not hand:
        return "You hold no tile: pass"
    return _TASKS[phase].format(detail)


def parse(state: State, text: str) -> int:
    """Return the action that a text means, legal or not."""
    hand, phase, _ = _turn(state)
    words = plain_words(_SYMBOL.sub("", text))
    for action, spelling in _PLAIN_MOVES.items():
        if spelling.fullmatch(words):
            return action
    swap = _SWAP.fullmatch(words)
    if swap and (swap["verb"] or phase == "swap"):
        return _swap(_tray(swap["first"]), _tray(swap["second"]))
    tray_alone = _TRAY_ALONE.fullmatch(words)
    if tray_alone and phase in ("place", "drawn"):
        return _place_in(state, _tray(tray_alone["tray"]))
    discard = _DISCARD.fullmatch(words)
    if discard:
        return DISCARD + _slot(hand, discard)
    named = _TILE_AND_TRAY.fullmatch(words)
    if not named:
        raise FourfoldError(f"I did not understand {quoted(text)}. Type {_EXAMPLES[phase]}.")
    slot = _slot(hand, named)
    if named["tray"]:
        return TRAYS * slot + _tray(named["tray"])
    if phase == "discard" and not named["verb"]:
        return DISCARD + slot
    trays = _trays_for(state, slot)
    if len(trays) > 1:
        raise FourfoldError(f"Which tray? {hand[slot]} fits {_listed(trays)}, as in '{hand[slot]} {trays[0] + 1}'.")
    tray = trays[0] if trays else 0  # For a tile that fits nowhere, any tray leads to `refusal`.
    return TRAYS * slot + tray


def _swap(first: int, second: int) -> int:
    if first == second:
        raise FourfoldError("A swap needs two different trays.")
    return SWAP + SWAP_PAIRS.index((min(first, second), max(first, second)))


def _place_in(state: State, tray: int) -> int:
    """Place the tile that was just drawn, or else the only one that fits the tray."""
    hand, phase, detail = _turn(state)
    if phase == "drawn":
        return TRAYS * hand.index(detail) + tray
    fitting = [hand.index(name) for slot, name in enumerate(hand) if tray in _trays_for(state, slot)]
    if len(set(fitting)) != 1:
        example = hand[fitting[0]] if fitting else hand[0]
        raise FourfoldError(f"Which tile? Name it too, as in '{example} {tray + 1}'.")
    return TRAYS * fitting[0] + tray


def _tray(number: str) -> int:
    if number not in map(str, range(1, TRAYS + 1)):
        raise FourfoldError(f"There is no tray {quoted(number)}: they run from 1 to {TRAYS}.")
    return int(number) - 1


def _slot(hand: list[str], tile: re.Match[str]) -> int:
    """Find a tile in the hand. Its effect may be left out where that is clear."""
    name = tile["colour"][0].upper() + tile["number"] + (tile["effect"] or "")[:1]
    matches = [name] if name in hand else sorted({held for held in hand if held.startswith(name)})
    if not matches:
        raise FourfoldError(f"You do not hold {name}. You hold {', '.join(hand) or 'no tile'}.")
    if len(matches) > 1:
        raise FourfoldError(f"Which one: {' or '.join(matches)}?")
    return hand.index(matches[0])


def _listed(trays: list[int]) -> str:
    if not trays:
        return "nowhere"
    *first, last = [str(tray + 1) for tray in trays]
    return f"trays {', '.join(first)} and {last}" if first else f"tray {last}"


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
