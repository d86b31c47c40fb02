"""Moves in words: what a game's parser must do, and how one move is found in a longer reply."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from typing import Protocol

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.status import legal_actions

_MOST_WORDS_IN_A_MOVE = 8


class Moves(Protocol):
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


def read_reply(moves: Moves, describe: Callable[[State, int], str], state: State, text: str) -> int:
    """Return the action that a text means, or else the only one that some of its words mean. It may be illegal."""
    try:
        return moves.parse(state, text)
    except FourfoldError as error:
        unread = error
    # While a piece is to be placed, a piece's name is no move. So only the verbs of the legal actions count.
    verbs = {describe(state, action).split()[0] for action in legal_actions(state)}

    def longest_move(words: list[str]) -> tuple[int | None, int]:
        run = list(takewhile(str.isalnum, words))
        while len(" ".join(run)) > 1:  # A lone "3" is prose, and not a piece's label or a tray.
            with suppress(FourfoldError):
                if describe(state, action := moves.parse(state, " ".join(run))).split()[0] in verbs:
                    return action, len(run)
            run.pop()
        return None, 1

    without_articles = re.sub(r"\ba(?= +[a-z]{2})", "", text.lower())
    words, at, named = re.findall(r"\w+|[.;!?\n]", without_articles), 0, set[int]()
    while at < len(words):
        action, length = longest_move(words[at : at + _MOST_WORDS_IN_A_MOVE])
        if action is not None:
            named.add(action)
            if len(named) > 1 or "or" in (words[at - 1], *words[at + length : at + length + 1]):
                raise FourfoldError("That names several moves; name just one.")
        at += length
    if not named:
        raise unread
    return named.pop()
