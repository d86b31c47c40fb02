"""Actions as people type them."""

from collections.abc import Callable
from typing import Protocol

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, quoted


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
