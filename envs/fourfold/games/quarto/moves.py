"""Quarto moves as people type them, and why one is not allowed."""

import re

from fourfold.core import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.games.quarto import notation
from fourfold.games.quarto.layout import ATTRIBUTES, GIVE

HELP = """\
Each of the 16 pieces is tall or short, dark or light, square or round, and hollow or solid. Place the piece that you
are given on an empty cell, then give the opponent one that is left. Whoever completes a row, column or diagonal of four
pieces that share an attribute wins. A full board without one is a draw. Columns are a to d, and rows 1 to 4.
  b3                      place on that cell
  tall dark round solid   give that piece; fewer words do if only one piece fits them
  3                       give a piece by its label, 0-9 or a-f"""

_SYNONYMS = {
    "tall": "big high large",
    "short": "small low little",
    "dark": "black brown",
    "light": "white pale",
    "square": "cube",
    "round": "circle circular",
    "hollow": "hole holed",
    "solid": "filled full flat",
}
#: For each word, the bit that it speaks of and that bit's value.
_WORDS = {
    word: (bit, 1 - side)
    for bit, names in enumerate(ATTRIBUTES)
    for side, name in enumerate(names)
    for word in (name, *_SYNONYMS[name].split())
}
_FILLERS = {"place", "put", "play", "give", "on", "at", "the", "piece", "and", "it"}
_DRAWINGS = [notation.piece_text(piece, colour=False) for piece in range(16)]
_DRAWN = re.compile("|".join(map(re.escape, _DRAWINGS)))


def task(state: State) -> str:
    hand = notation.read(state).hand
    return "Give a piece" if hand is None else f"Place the {notation.piece_name(hand)} piece"


def pattern(state: State) -> str:
    if notation.read(state).hand is not None:
        return r"(?<!give )\b[a-d][1-4]\b"
    # A label counts only after a word that announces it, or alone on the last line. "A" before a word is the article.
    announced = "|".join(f"(?<={word} )" for word in ("piece", "give", "give you", "choose", "pick"))
    label = r"(?:[0-9b-f]|a(?!\s+[^\s(]))\b(?!\.\w)"
    return rf"(?:{announced})#?{label}|(?<=\n){label}\W*$|(?:\b(?:{'|'.join(_WORDS)})\b\W*){{3,}}"


def parse(state: State, text: str) -> int:
    """Return the action that a text means, legal or not."""
    # A piece as the board draws it stands for its label. An "a" before a word is the article, not the label.
    plain = _DRAWN.sub(lambda found: f" {_DRAWINGS.index(found[0]):x} ", text).lower()
    all_words = list(dict.fromkeys(re.findall(r"\w+", re.sub(r"\ba(?= +[a-z]{3})", "", plain))))
    words = [word for word in all_words if word not in _FILLERS]
    joined = "" if "give" in all_words or _DRAWN.search(text) else "".join(words)
    if cell := re.fullmatch(r"([a-z])([0-9]+)", joined) or re.fullmatch(r"([a-z])([0-9])", joined[::-1]):
        if cell[1] not in "abcd" or cell[2] not in ("1", "2", "3", "4"):
            raise FourfoldError(f"There is no cell {quoted(joined)}: columns run from a to d, and rows from 1 to 4.")
        return 4 * (int(cell[2]) - 1) + "abcd".index(cell[1])
    position = notation.read(state)
    labels = [int(word, 16) for word in words if re.fullmatch("[0-9a-f]", word)]
    traits = [_WORDS[word] for word in words if word in _WORDS]
    if not words or len(labels) + len(traits) < len(words) or len(labels) > 1 or {"place", "put"} & set(all_words):
        example = "a piece such as 'tall dark round solid'" if position.hand is None else "a cell such as 'b3'"
        raise FourfoldError(f"I did not understand {quoted(text)}. Type {example}.")
    pieces = [piece for piece in labels or range(16) if all(piece >> bit & 1 == value for bit, value in traits)]
    if not pieces:
        raise FourfoldError(f"No piece is {quoted(' '.join(words))} all at once.")
    left = [piece for piece in pieces if piece in position.available]
    if position.hand is None and len(left) > 1:
        choices = "; ".join(f"{piece:x} {notation.piece_name(piece)}" for piece in left)
        raise FourfoldError(f"That fits {len(left)} pieces. Which one? {choices}.")
    if position.hand is None and not left and len(pieces) > 1:
        raise FourfoldError(f"No {' '.join(words)} piece is left.")
    return GIVE + (left or pieces)[0]


def refusal(state: State, action: int) -> str:
    """Say why an action is illegal."""
    cells, hand = notation.read(state)[:2]
    if hand is None and action < GIVE:
        return "There is nothing to place yet: first choose a piece to give."
    if hand is not None and action >= GIVE:
        return f"First place the {notation.piece_name(hand)} piece that you were given on an empty cell."
    if action < GIVE:
        return f"Cell {notation.cell_name(action)} is taken; choose an empty one."
    where = notation.cell_name(cells.index(action - GIVE))
    return f"The {notation.piece_name(action - GIVE)} piece is already on {where}; give one that is left."
