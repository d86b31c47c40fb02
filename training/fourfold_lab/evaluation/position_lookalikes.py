"""Tells the text that a file of positions may pass over from text that could be a position, perhaps a mistyped one."""

import re

from fourfold.core import Game
from fourfold.core.errors import FourfoldError

#: What a spreadsheet saves for a position that starts with "-", which it took for a formula.
SPREADSHEET_ERROR = re.compile(r"#(NAME\?|VALUE!|ERROR!)")
_DATE_OR_TIME = re.compile(r"\b(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d\d?(:\d\d){1,2})\b")
_WORD = re.compile(r"[^\W\d_]{3,}")
#: A row of a board may spell a word of four letters.
_LONG_WORD_OR_SPACE = re.compile(r"[^\W\d_]{5,}|\s")
#: Dates, numbers and an ellipsis have fewer.
_MARKS_OF_A_BOARD = 4


def is_position(game: Game, text: str) -> bool:
    """A finished game counts, so that it is refused for what it is."""
    try:
        game.load(text, allow_finished=True)
    except FourfoldError:
        return False
    return True


class Lookalikes:
    """Judges a text by one sound position from the same file, and so needs to know no game's notation."""

    def __init__(self, game: Game, position: str) -> None:
        self._game = game
        self._length = len(position)
        self._letters = set(position.casefold())
        self._marks = {character for character in position if not character.isalnum() and not character.isspace()}

    def may_hold_position(self, text: str) -> bool:
        """Tell whether some part of a text is a position, or is punctuated like one."""
        if SPREADSHEET_ERROR.search(text):
            return True
        if any(self._count_marks(part) >= _MARKS_OF_A_BOARD for part in _LONG_WORD_OR_SPACE.split(text)):
            return True
        long_parts = [part for part in (text, *text.split()) if len(part) >= self._length / 2]
        return any(is_position(self._game, part) for part in long_parts)

    def is_label(self, text: str) -> bool:
        """Tell whether a text is far too short for a position, or is at least a third words and dates."""
        if len(text) <= self._length / 4 and self._count_marks(text) == 0:
            return True
        words = [word for word in _WORD.findall(text) if not set(word.casefold()) <= self._letters]
        dates = [found[0] for found in _DATE_OR_TIME.finditer(text)]
        return len("".join(words + dates)) >= len(text.replace(" ", "")) / 3

    def _count_marks(self, text: str) -> int:
        return sum(text.count(mark) for mark in self._marks)
