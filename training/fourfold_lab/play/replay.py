"""One recorded game, told step by step with its mistakes."""

import time
from dataclasses import dataclass
from typing import Any

from fourfold.core import State
from fourfold.core.status import is_legal, legal_actions
from fourfold.core.words import VALUE_WORDS
from fourfold_lab.evaluation.records import GameRecord
from fourfold_lab.kits import Oracle
from fourfold_lab.play.narration import Narrator, brief_names, failure_words


@dataclass(frozen=True)
class Review:
    #: The words for each mistake, by the position that it led to. The start is 0.
    mistakes: dict[int, str]
    #: How many steps there was no time to judge.
    unjudged: int


class Replay:
    """One game, verified against the rules. It shows every hand."""

    def __init__(self, record: GameRecord, labels: list[str], oracle: Oracle | None) -> None:
        self.record = record
        self.game = record.game
        self.states = record.states()
        #: By seat, and whole. The narrator may call an agent by a part of its label.
        self.labels = labels
        self.narrator = Narrator(self.game, brief_names(labels), viewer=None)
        #: The number of the last step. The start is step 0.
        self.last = len(record.actions)
        self._oracle = oracle

    def words(self, step: int) -> str:
        """Say what led to the position at `step`."""
        if step == 0:
            return "The start"
        failure = failure_words(self.record)
        if step == self.last and failure is not None:
            return f"{self.narrator.names[self.record.seat]} {failure}"
        before = self.states[step - 1]
        action = self.record.actions[step - 1]
        return self.narrator.step(before, action, self.states[step], opening=step <= self.record.opening)

    def fault_message(self, step: int) -> str | None:
        """Return the message of the fault that ended the game at `step`, if one did. It may name hidden tiles."""
        if self.record.fault is None or step != self.last:
            return None
        return self.record.fault.message

    def frame(self, step: int) -> dict[str, Any]:
        """Describe a step for the browser, as `ReplayFrame` in messages.js declares it."""
        state = self.states[step]
        if step == 0:
            frame = self.narrator.frame(state)
        else:
            frame = self.narrator.frame(state, before=self.states[step - 1], action=self.record.actions[step - 1])
        if step < self.record.opening:
            frame["in_opening"] = True
            frame["status"] = f"The first {self.record.opening} steps are random: no agent chose them."
        return frame | {
            "words": self.words(step),
            "fault": self.fault_message(step),
            "position": self.game.position(state),
            "command": self.solving_command(step),
        }

    def solving_command(self, step: int) -> str | None:
        """Return the shell command that solves the position at `step`, if the game has a solver and is not over."""
        if self._oracle is None or step == self.last:
            return None
        return self._oracle.command(self.states[step])

    def review(self, seconds: float) -> Review:
        """Find the steps that lowered their player's exact value. Late positions are quickest, so they go first."""
        oracle = self._oracle
        if oracle is None:
            return Review(mistakes={}, unjudged=0)
        deadline = time.monotonic() + seconds
        mistakes = {}
        unjudged = 0
        for step in range(self.last, self.record.opening, -1):
            before = self.states[step - 1]
            action = self.record.actions[step - 1]
            if not is_legal(before, action):
                continue
            got = oracle.action_value(before, action, deadline)
            best = oracle.value(before, deadline)
            if got is None or best is None:
                unjudged += 1
            elif got < best:
                mistakes[step] = f"Mistake: this turns a {VALUE_WORDS[best]} into a {VALUE_WORDS[got]}."
                better = _action_with_value(oracle, before, best, deadline)
                if better is not None:
                    mistakes[step] += f" Better: {self.game.describe(before, better)}."
        return Review(mistakes=dict(sorted(mistakes.items())), unjudged=unjudged)


def _action_with_value(oracle: Oracle, state: State, value: int, deadline: float) -> int | None:
    for action in legal_actions(state):
        if oracle.action_value(state, action, deadline) == value:
            return action
    return None
