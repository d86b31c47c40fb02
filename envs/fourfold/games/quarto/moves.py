"""Quarto moves as people type them, and why one is not allowed."""

import re

from fourfold.core import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.moves import plain_words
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
_PLACEMENT = re.compile(
    r"""(?x)
    (?: (?: place | put | play ) \  (?: it \ )? )?
    (?: (?P<piece> .+ \ )? (?: on | at ) \ )?
    (?: (?: cell | square ) \ )?
    (?P<cell> [a-z] \ ? [0-9]+ | [0-9] \ ? [a-z] )
    """
)
_GIVING = re.compile(r"^(?:give|play|pick|choose) (?:you )?")
_FILLER = re.compile(r"\bpiece\b|\b(?:the|and) ")
#: An "a" before a word is the article, not the label.
_ARTICLE = re.compile(r"(?i)(?<!piece )\ba(?= +[a-z]{3})")
_DRAWINGS = {notation.piece_text(piece, colour=False): notation.piece_name(piece) for piece in range(16)}
_DRAWN = re.compile("|".join(map(re.escape, _DRAWINGS)))


def task(state: State) -> str:
    hand = notation.read(state).hand
    return "Give a piece" if hand is None else f"Place the {notation.piece_name(hand)} piece"


def parse(state: State, text: str) -> int:
    """Return the action that a text means, legal or not."""
    position = notation.read(state)
    # A piece as the board draws it stands for its four words.
    spelt_out = _DRAWN.sub(lambda found: f" {_DRAWINGS[found[0]]} ", _ARTICLE.sub("", text))
    words = plain_words(spelt_out)
    placement = _PLACEMENT.fullmatch(words)
    if placement:
        piece_words = _FILLER.sub("", placement["piece"] or "").split()
    else:
        piece_words = _FILLER.sub("", _GIVING.sub("", words)).split()
    if not (placement or piece_words) or not _is_one_piece(piece_words):
        example = "a piece such as 'tall dark round solid'" if position.hand is None else "a cell such as 'b3'"
        raise FourfoldError(f"I did not understand {quoted(text)}. Type {example}.")
    if not placement:
        return GIVE + _given_piece(position, piece_words)
    if position.hand is not None and position.hand not in _pieces(piece_words):
        raise FourfoldError(f"The piece to place is {position.hand:x}, {notation.piece_name(position.hand)}.")
    return _cell(placement["cell"].replace(" ", ""))


def _cell(name: str) -> int:
    """The row may come first, as in "3b"."""
    column, row = (name[0], name[1:]) if name[0].isalpha() else (name[1], name[0])
    if column not in "abcd" or row not in ("1", "2", "3", "4"):
        raise FourfoldError(f"There is no cell {quoted(name)}: columns run from a to d, and rows from 1 to 4.")
    return 4 * (int(row) - 1) + "abcd".index(column)


def _is_one_piece(words: list[str]) -> bool:
    """Tell whether the words are attributes, with at most one label among them."""
    others = [word for word in words if word not in _WORDS]
    return re.fullmatch("[0-9a-f]?", " ".join(others)) is not None


def _pieces(words: list[str]) -> list[int]:
    """Return the pieces that fit all the words."""
    labels = [int(word, 16) for word in words if word not in _WORDS]
    traits = [_WORDS[word] for word in words if word in _WORDS]
    return [piece for piece in labels or range(16) if all(piece >> bit & 1 == value for bit, value in traits)]


def _given_piece(position: notation.Position, words: list[str]) -> int:
    pieces = _pieces(words)
    if not pieces:
        raise FourfoldError(f"No piece is {quoted(' '.join(words))} all at once.")
    left = [piece for piece in pieces if piece in position.available]
    if position.hand is None and len(left) > 1:
        choices = "; ".join(f"{piece:x} {notation.piece_name(piece)}" for piece in left)
        raise FourfoldError(f"That fits {len(left)} pieces. Which one? {choices}.")
    if position.hand is None and not left and len(pieces) > 1:
        raise FourfoldError(f"No {' '.join(words)} piece is left.")
    return left[0] if left else pieces[0]


def refusal(state: State, action: int) -> str:
    """Say why an action is illegal."""
    position = notation.read(state)
    hand = position.hand
    if hand is None and action < GIVE:
        return "There is nothing to place yet: first choose a piece to give."
    if hand is not None and action >= GIVE:
        return f"First place the {notation.piece_name(hand)} piece that you were given on an empty cell."
    if action < GIVE:
        return f"Cell {notation.cell_name(action)} is taken; choose an empty one."
    where = notation.cell_name(position.cells.index(action - GIVE))
    return f"The {notation.piece_name(action - GIVE)} piece is already on {where}; give one that is left."
