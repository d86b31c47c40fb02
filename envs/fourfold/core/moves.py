"""Moves in words: what a game's parser must do, and the parts that parsers share."""

import re
from collections.abc import Callable
from typing import Protocol

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.status import is_legal

_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
#: What may stand between two words of one move. Any other mark may change the meaning, as in "b3?", "-7" or "1. 7".
_BETWEEN_WORDS = re.compile(r"(?: ?(?:[,&@→↔]|<?->|:(?= ?[a-z])) ?| [-–—] |-| )#?")


class Moves(Protocol):
    """A game's parser. The terminal gives it a typed line, and `read_action` the move that a reply states."""

    HELP: str

    def task(self, state: State) -> str:
        """Say what the acting player is to do."""

    def parse(self, state: State, text: str) -> int:
        """Return the action that a text means, legal or not. Raise `FourfoldError` unless all of it is one move."""

    def refusal(self, state: State, action: int) -> str:
        """Say why an action is illegal."""


class DescribedMoves:
    """For a game without a parser of its own: an action is typed just as the game describes it."""

    HELP = "Type an action as it is listed."

    def __init__(self, words: Callable[[State, int], str], action_count: int) -> None:
        self._words = words
        self._action_count = action_count

    def task(self, state: State) -> str:
        return "Choose an action"

    def parse(self, state: State, text: str) -> int:
        typed = " ".join(text.split())
        names = [" ".join(self._words(state, action).split()) for action in range(self._action_count)]
        # Capitals matter only where they alone tell two actions apart.
        fitting = {typed} if typed in names else {name for name in names if name.lower() == typed.lower()}
        if len(fitting) != 1:
            raise FourfoldError(f"I did not understand {quoted(text)}. {self.HELP}")
        actions = [action for action, name in enumerate(names) if name in fitting]
        legal = [action for action in actions if is_legal(state, action)]
        return legal[0] if legal else actions[0]

    def refusal(self, state: State, action: int) -> str:
        return f"You cannot {self._words(state, action)} now."


def plain_words(text: str) -> str:
    """Return a typed move as lower-case words between single spaces, or "" if it has a mark that no move has."""
    unbracketed = _BRACKETED.sub(lambda found: f" {found[0][1:-1]} ", text.lower())
    line = " ".join(unbracketed.split()).removeprefix("#")
    words = _BETWEEN_WORDS.split(re.sub(r"(?<=\w) ?[.!]\Z", "", line))
    return " ".join(words) if all(re.fullmatch("[a-z0-9]+", word) for word in words) else ""
