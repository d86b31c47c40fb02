"""Moves in words: what a game's parser must do, and how one move is found in a longer reply."""

import re
from collections.abc import Callable
from typing import Protocol

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.status import legal_actions

#: Only what follows the last of these in a reply counts. "A bad move:" and "your last move:" are not among them.
ANSWER = re.compile(r"(?i)\b(?:answer|my move|final move|(?<!\w )move)\W{0,2}:|</think>")
_REASON = re.compile(r"(?i)[\n.(]| - |\b(?:as|since|because|which)\b")
#: Words just before and after a move that show that it was not simply chosen.
_DOUBT_BEFORE = re.compile(r"(?:\b(?:not|no|never|avoid|rather than|instead of)\b|n['’]t\b)[^\n.,;!?]*$|\bor\W+$")
_DOUBT_AFTER = re.compile(r"\W*or\b")


class Moves(Protocol):
    """It may also have `pattern(state)`: a regular expression for one whole move within lower-case prose."""

    HELP: str

    def task(self, state: State) -> str:
        """Say what the acting player is to do."""

    def parse(self, state: State, text: str) -> int:
        """Return the action that a text means, legal or not, or raise `FourfoldError` if it means none or several."""

    def refusal(self, state: State, action: int) -> str:
        """Say why an action is illegal."""


class DescribedMoves:
    """For a game without a parser of its own: an action is typed just as the game describes it."""

    HELP = "Type an action as it is listed."

    def __init__(self, words: Callable[[State, int], str], action_count: int) -> None:
        self._words, self._action_count = words, action_count

    def task(self, state: State) -> str:
        return "Choose an action"

    def parse(self, state: State, text: str) -> int:
        for action in range(self._action_count):
            if self._words(state, action).lower().split() == text.lower().split():
                return action
        raise FourfoldError(f"I did not understand {quoted(text)}. {self.HELP}")

    def refusal(self, state: State, action: int) -> str:
        return f"You cannot {self._words(state, action)} now."


def read_reply(moves: Moves, describe: Callable[[State, int], str], state: State, text: str, is_answer: bool) -> int:
    """Return the action that a text means, or else the only one that it names in full. It may be illegal.

    A text that `is_answer` may begin with a move in any short form, and go on with a reason.
    """
    for move in (_REASON.split(text.strip(), 1)[0], text) if is_answer else (text,):
        try:
            return moves.parse(state, move)
        except FourfoldError as error:
            unread = error
    listed = (rf"\b{re.escape(describe(state, action).lower())}\b" for action in legal_actions(state))
    prose, named = text.lower(), set()
    for found in re.finditer(moves.pattern(state) if hasattr(moves, "pattern") else "|".join(listed), prose):
        named.add(moves.parse(state, found[0]))
        if len(named) > 1 or _DOUBT_BEFORE.search(prose, 0, found.start()) or _DOUBT_AFTER.match(prose, found.end()):
            raise FourfoldError("That names several moves, or one that you reject; name just the one that you play.")
    if not named:
        raise unread
    return named.pop()
