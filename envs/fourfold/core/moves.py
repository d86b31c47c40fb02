"""Actions as people type them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from fourfold.arrays import State
from fourfold.core.errors import FourfoldError, shown

if TYPE_CHECKING:
    from fourfold.core.game import Game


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

    def __init__(self, game: Game) -> None:
        self._game = game

    def task(self, state: State) -> str:
        return "Choose an action"

    def parse(self, state: State, text: str) -> int:
        for action in range(self._game.action_count):
            if self._game.action_words(state, action).lower().split() == text.lower().split():
                return action
        raise FourfoldError(f"I did not understand {shown(text)}. {self.HELP}")

    def refusal(self, state: State, action: int) -> str:
        return f"You cannot {self._game.action_words(state, action)} now."
