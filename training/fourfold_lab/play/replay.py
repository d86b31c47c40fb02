"""One recorded game, told step by step, with its mistakes."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from fourfold_lab.evaluation.records import GameRecord
from fourfold_lab.kits import Oracle
from fourfold_lab.play.narration import VERDICTS, Narrator, is_legal


class Mistake(NamedTuple):
    #: The position that it led to; the start is 0.
    step: int
    words: str


class Review(NamedTuple):
    mistakes: list[Mistake]
    #: How many steps there was no time to judge.
    unjudged: int


class Replay:
    """One game, verified against the rules. `number` counts the file's games from 1."""

    def __init__(self, number: int, record: GameRecord, names: list[str], oracle: Oracle | None) -> None:
        self.number, self.record, self.game, self._oracle = number, record, record.game, oracle
        self.states = record.states()
        self.narrator = Narrator(self.game, names, None)
        self.last = len(record.actions)

    def words(self, step: int) -> str:
        if step == 0:
            return "The start"
        before, action = self.states[step - 1], self.record.actions[step - 1]
        return self.narrator.step(before, action, self.states[step], opening=step <= self.record.opening)

    def position(self, step: int) -> str:
        return self.game.position(self.states[step])

    def solve_command(self, step: int) -> str | None:
        return self._oracle.command(self.states[step]) if self._oracle and step < self.last else None

    def frame(self, step: int) -> dict[str, Any]:
        cause = (self.states[step - 1], self.record.actions[step - 1]) if step else ()
        frame = self.narrator.frame(self.states[step], *cause)
        if step < self.record.opening:
            frame["status"] = f"The first {self.record.opening} steps are random: no agent chose them."
        return frame | {
            "words": self.words(step),
            "in_opening": step < self.record.opening,
            "position": self.position(step),
            "command": self.solve_command(step),
        }

    def review(self, seconds: float) -> Review:
        """Find the steps that lowered their player's exact value. Late positions are quickest, so they go first."""
        if (oracle := self._oracle) is None:
            return Review([], 0)
        deadline, mistakes, unjudged = time.monotonic() + seconds, [], 0
        for step in range(self.last, self.record.opening, -1):
            before, action = self.states[step - 1], self.record.actions[step - 1]
            if not is_legal(before, action):
                continue
            got, best = oracle.action_value(before, action, deadline), oracle.value(before, deadline)
            if got is None or best is None:
                unjudged += 1
            elif got < best:
                words = f"Mistake: this turns a {VERDICTS[best]} into a {VERDICTS[got]}."
                legal = (each for each in range(self.game.action_count) if is_legal(before, each))
                better = next((each for each in legal if oracle.action_value(before, each, deadline) == best), None)
                if better is not None:
                    words += f" Better: {self.game.describe(before, better)}."
                mistakes.append(Mistake(step, words))
        return Review(mistakes[::-1], unjudged)
