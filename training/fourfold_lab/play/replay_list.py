"""Choosing games from a record file."""

import functools
import os
import re
from collections import OrderedDict
from pathlib import Path

from fourfold.agents.specs import label
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, unknown
from fourfold_lab.evaluation.records import GameRecord, scan_records
from fourfold_lab.kits import kit_for
from fourfold_lab.play.narration import failure_words, seat_names, variant
from fourfold_lab.play.replay import Replay
from fourfold_lab.printing import short_labels

#: The most games that a list holds.
MAX_LISTED = 10_000
#: The most agents that an error names.
_MAX_NAMED = 30


class NoLossesError(FourfoldError):
    """The agent lost no game. The command reports this as a result, not as a user's error."""


class Window:
    """At most `MAX_LISTED` games, by number. If there are more, games before `start` are dropped first."""

    def __init__(self, start: int) -> None:
        self.records: OrderedDict[int, GameRecord] = OrderedDict()
        #: How many games were offered, kept or not.
        self.total = 0
        self._start = start

    def offer(self, record: GameRecord) -> None:
        self.total += 1
        if len(self.records) == MAX_LISTED and next(iter(self.records)) < self._start:
            self.records.popitem(last=False)
        if len(self.records) < MAX_LISTED:
            self.records[record.number] = record


class ReplayList:
    """The chosen games of one file, by their number in it. Each is verified when it is opened.

    A loss is a game that `agent` lost. Without `agent`, it is one that the evaluated agent or the person lost.
    """

    def __init__(self, path: Path, *, losses: bool = False, agent: str | None = None, start: int | None = None) -> None:
        self.path = path
        self.losses_only = losses
        self._quoted_path = quoted(str(path), 200)
        self._oracle_of = functools.cache(lambda game: kit_for(game).oracle())
        self._scan(agent, start or 0)
        if agent is not None and agent not in self._labels:
            # Short labels and versioned names are known only once the whole file is read.
            self._scan(self._recorded_name(agent), start or 0)
        self.chosen = self.losses if losses else self._games
        self.records = self.chosen.records
        if not self.records:
            raise self._no_losses_error()
        self.start = next(iter(self.records)) if start is None else start
        self.require(self.start)

    def is_loss(self, record: GameRecord) -> bool:
        seats = [seat for seat, name in enumerate(record.agents) if name == self._agent]
        if self._agent is None or record.subject in seats:
            seats = [] if record.subject is None else [record.subject]
        # An agent that fills several seats has not lost if one of them won.
        won = record.end == "won" and record.seat in seats
        return not won and any(record.lost_by(seat) for seat in seats)

    def heading(self, window: Window) -> str:
        """Say what a list holds, as in `12 losses of greedy`."""
        count = f"{window.total:,}"
        if len(window.records) < window.total:
            count = f"{len(window.records):,} of {count}"
        if window is self.losses:
            noun = "loss" if window.total == 1 else "losses"
            owners = self._losers()
        else:
            noun = "game" if window.total == 1 else "games"
            owners = [self._agent]
        whose = " or ".join(self._labels[name] for name in owners if name is not None)
        return f"{count} {noun} of {whose}" if whose else f"{count} {noun}"

    def summary(self, record: GameRecord) -> str:
        """Tell a game in one line. A list shows no hands, so a fault's message stays out."""
        players = " v ".join(self._labels[agent] for agent in record.agents)
        steps = len(record.actions)
        return f"{record.game.title}{variant(record.game)}, {players}: {self._outcome(record)} after {steps} steps"

    def open(self, number: int, *, web: bool = False) -> Replay:
        record = self.losses.records.get(number) or self.require(number)
        with prefixed_errors(f"{self._quoted_path}, game {number}"):
            kit_for(record.game).require_display(web)
            return Replay(record, self._seat_names(record), self._oracle_of(record.game))

    def require(self, number: int) -> GameRecord:
        """Return a game by its number. If it is not among the chosen games, raise an error that lists them."""
        if number in self.records:
            return self.records[number]
        numbers = [str(each) for each in self.records]
        if len(numbers) > 12:
            numbers = [*numbers[:10], "…", numbers[-1]]
        raise FourfoldError(f"game {quoted(number)} is not among the chosen games, which are {', '.join(numbers)}")

    def _scan(self, agent: str | None, start: int) -> None:
        """Read the file, and keep the games of `agent`, or with None those of everyone."""
        self._agent = agent
        self._games = Window(start)
        # The losses have a window of their own, so that they are picked from the whole file.
        self.losses = Window(start)
        # These two dicts are sets that keep the file's order. A game that has no subject adds None.
        self._subjects: dict[str | None, None] = {}
        agents: dict[str, None] = {}
        for record in scan_records(self.path):
            agents.update(dict.fromkeys(record.agents))
            subject = None if record.subject is None else record.agents[record.subject]
            self._subjects[subject] = None
            if agent is None or agent in record.agents:
                self._games.offer(record)
                if self.is_loss(record):
                    self.losses.offer(record)
        if not agents:
            raise FourfoldError(f"{self._quoted_path} holds no games")
        self._labels = dict(zip(agents, short_labels(agents), strict=True))

    def _recorded_name(self, agent: str) -> str:
        """Find an agent by its short label, or by another spelling of its name or path."""
        by_spelling = {}
        for name, short in self._labels.items():
            by_spelling[short] = name
            by_spelling[_plain_path(name)] = name
        found = by_spelling.get(agent) or by_spelling.get(_plain_path(label(agent)))
        if found is None:
            raise unknown("agent", agent, self._some_labels())
        return found

    def _losers(self) -> list[str | None]:
        """Return the agents whose losses are listed. None stands for games that have no subject."""
        return [self._agent] if self._agent else list(self._subjects)

    def _no_losses_error(self) -> FourfoldError:
        whose, *others = self._losers()
        if whose is None or others:
            names = ", ".join(self._some_labels())
            return FourfoldError(
                f"{self._quoted_path} does not say whose losses to show; name one with --agent: {names}"
            )
        short = quoted(self._labels[whose])
        return NoLossesError(f"{self._quoted_path} holds no losses of {short}; --agent names another agent.")

    def _some_labels(self) -> list[str]:
        return list(self._labels.values())[:_MAX_NAMED]

    def _seat_names(self, record: GameRecord) -> list[str]:
        return seat_names([self._labels[agent] for agent in record.agents])

    def _outcome(self, record: GameRecord) -> str:
        if record.end not in ("won", "forfeited"):
            return record.end
        name = self._seat_names(record)[record.seat]
        if failure := failure_words(record):
            return f"{name} {failure}, and forfeited"
        return f"{name} {record.end}"


def _plain_path(name: str) -> str:
    """Give one spelling to `run`, `run/` and `./run`, with or without `@N`."""
    return os.path.abspath(re.sub(r"[/\\]+(?=@\d+$)", "", name))  # noqa: PTH100
