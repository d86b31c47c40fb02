"""Choosing recorded games, telling them step by step, and finding their mistakes."""

from __future__ import annotations

import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.core.errors import FourfoldError, shown, unknown
from fourfold.core.game import Game
from fourfold_lab.evaluation.records import GameRecord, scan_records
from fourfold_lab.kits import kit_for
from fourfold_lab.play.narration import VERDICTS, Narrator, is_legal, seat_names

#: So many games of a file are open at a time.
MAX_LISTED = 10_000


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

    def __init__(self, number: int, record: GameRecord, oracle: Any) -> None:
        self.number, self.record, self.game, self._oracle = number, record, record.game, oracle
        self.states = record.states()
        self.narrator = Narrator(self.game, seat_names(record.agents), None)
        self.last = len(record.actions)

    def words(self, step: int) -> str:
        if step == 0:
            return "The start"
        return self.narrator.step(self.states[step - 1], self.record.actions[step - 1], self.states[step])

    def frame(self, step: int) -> dict[str, Any]:
        cause = (self.states[step - 1], self.record.actions[step - 1]) if step else ()
        return {**self.narrator.frame(self.states[step], *cause), "words": self.words(step)}

    def review(self, seconds: float) -> Review:
        """Find the steps that lowered their player's exact value. Late positions are quickest, so they go first."""
        deadline, mistakes, unjudged = time.monotonic() + seconds, [], 0
        for step in range(self.last if self._oracle else 0, 0, -1):
            before, action = self.states[step - 1], self.record.actions[step - 1]
            if not is_legal(before, action):
                continue
            got, best = self._oracle.action_value(before, action, deadline), self._oracle.value(before, deadline)
            if got is None or best is None:
                unjudged += 1
            elif got < best:
                words = f"Mistake: this turns a {VERDICTS[best]} into a {VERDICTS[got]}."
                if (better := self._keeping(step - 1, best, deadline)) is not None:
                    words += f" Better: {self.game.describe(before, better)}."
                mistakes.append(Mistake(step, words))
        return Review(mistakes[::-1], unjudged)

    def _keeping(self, step: int, value: int, deadline: float) -> int | None:
        state = self.states[step]
        legal = (action for action in range(self.game.action_count) if is_legal(state, action))
        return next((action for action in legal if self._oracle.action_value(state, action, deadline) == value), None)


def seating(record: GameRecord) -> str:
    return "; ".join(f"player_{seat} is {agent}" for seat, agent in enumerate(record.agents))


def summary(record: GameRecord) -> str:
    name = seat_names(record.agents)[record.seat]
    end = {"won": f"{name} won", "forfeited": f"{name} forfeited"}.get(record.end, record.end)
    return f"{record.game.title}, {' v '.join(record.agents)}: {end} after {len(record.actions)} steps"


class ReplayList:
    """The chosen games of one file, by their number in it. Each is verified when it is opened.

    Losses are those of `agent`, or else of each game's subject: the evaluated agent or the person.
    """

    def __init__(self, path: Path, *, losses: bool = False, agent: str | None = None, start: int | None = None) -> None:
        self.path, self._agent = path, agent
        self._oracles: dict[Game, Any] = {}
        #: False if the file has chosen games that are not open.
        self.complete = True
        self.records = self._choose(losses, start or 0)
        if start is not None and start not in self.records:
            raise self._missing(start)
        self.start = start or next(iter(self.records))

    def _choose(self, losses: bool, start: int) -> dict[int, GameRecord]:
        chosen: deque[tuple[int, GameRecord]] = deque(maxlen=MAX_LISTED)
        agents: dict[str, None] = {}
        has_subject, name = False, shown(str(self.path), 200)
        for number, record in enumerate(scan_records(self.path), 1):
            agents.update(dict.fromkeys(record.agents))
            has_subject |= record.subject is not None
            if self._agent in (None, *record.agents) and (not losses or self.is_loss(record)):
                if len(chosen) == MAX_LISTED:
                    self.complete = False
                    if chosen[0][0] >= start:
                        break
                chosen.append((number, record))
        if chosen:
            return dict(chosen)
        if not agents:
            raise FourfoldError(f"{name} holds no games")
        if self._agent is not None and self._agent not in agents:
            raise unknown("agent", self._agent, list(agents)[:30])
        if self._agent is None and not has_subject:
            raise FourfoldError(f"{name} does not say whose losses to show; name one with --agent")
        raise NoLossesError(f"{name} holds no losses{f' of {shown(self._agent)}' if self._agent else ''}.")

    def is_loss(self, record: GameRecord) -> bool:
        seats = [seat for seat, name in enumerate(record.agents) if name == self._agent]
        if self._agent is None or record.subject in seats:
            seats = [] if record.subject is None else [record.subject]
        # An agent that fills several seats has not lost if one of them won.
        won = record.end == "won" and record.seat in seats
        return not won and any(record.lost_by(seat) for seat in seats)

    def open(self, number: int) -> Replay:
        if (record := self.records.get(number)) is None:
            raise self._missing(number)
        if record.game not in self._oracles:
            self._oracles[record.game] = kit_for(record.game).oracle()
        try:
            return Replay(number, record, self._oracles[record.game])
        except FourfoldError as error:
            raise FourfoldError(f"{shown(str(self.path), 200)}, game {number}: {error}") from None

    def _missing(self, number: int) -> FourfoldError:
        numbers = list(self.records)
        listed = ", ".join(map(str, numbers if len(numbers) <= 12 else [*numbers[:10], "…", numbers[-1]]))
        return FourfoldError(f"game {shown(number)} is not among the chosen games, which are {listed}")


class NoLossesError(FourfoldError):
    """The filter to losses leaves no game, which is an answer and no mistake."""
