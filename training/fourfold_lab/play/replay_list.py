"""Choosing games from a record file."""

import functools
from collections import OrderedDict
from collections.abc import Collection
from pathlib import Path

from fourfold.core.errors import FourfoldError, prefixed_errors, quoted
from fourfold_lab.evaluation.records import GameRecord, scan_records
from fourfold_lab.kits import kit_for
from fourfold_lab.play.narration import failure_words, seat_names, variant
from fourfold_lab.play.recorded_names import MAX_NAMED, recorded_names
from fourfold_lab.play.replay import Replay
from fourfold_lab.printing import short_labels

#: The most games that a list holds.
MAX_LISTED = 10_000
#: The most agents that a heading names. More are counted.
_MAX_IN_HEADING = 3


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
    `agent` may be a run, and then stands for all of its checkpoints that were evaluated.
    """

    def __init__(self, path: Path, *, losses: bool = False, agent: str | None = None, start: int | None = None) -> None:
        self.path = path
        self.losses_only = losses
        self._quoted_path = quoted(str(path), 200)
        self._oracle_of = functools.cache(lambda game: kit_for(game).oracle())
        self._asked = agent
        self._scan([] if agent is None else [agent], start or 0)
        if agent is not None and agent not in self._labels:
            # What else the name could mean is known only once the whole file is read.
            self._scan(recorded_names(agent, self._labels, self._only_evaluated), start or 0)
        self.chosen = self.losses if losses else self._games
        self.records = self.chosen.records
        if not self.records:
            raise self._no_losses_error()
        self.start = next(iter(self.records)) if start is None else start
        self.require(self.start)

    def is_loss(self, record: GameRecord) -> bool:
        seats = [seat for seat, name in enumerate(record.agents) if name in self._agents]
        if not self._agents or record.subject in seats:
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
            owners = [label for label in self._losers() if label is not None]
        else:
            noun = "game" if window.total == 1 else "games"
            owners = self._chosen_labels()
        whose = " or ".join(owners) if len(owners) <= _MAX_IN_HEADING else f"{len(owners)} agents"
        return f"{count} {noun} of {whose}" if whose else f"{count} {noun}"

    def summary(self, record: GameRecord) -> str:
        """Tell a game in one line. A list shows no hands, so a fault's message stays out."""
        players = " v ".join(self._seat_labels(record))
        steps = len(record.actions)
        return f"{record.game.title}{variant(record.game)}, {players}: {self._outcome(record)} after {steps} steps"

    def open(self, number: int, *, web: bool = False) -> Replay:
        record = self.losses.records.get(number) or self.require(number)
        with prefixed_errors(f"{self._quoted_path}, game {number}"):
            kit_for(record.game).require_display(web)
            return Replay(record, self._seat_labels(record), self._oracle_of(record.game))

    def require(self, number: int) -> GameRecord:
        """Return a game by its number. If it is not among the chosen games, raise an error that lists them."""
        if number in self.records:
            return self.records[number]
        numbers = [str(each) for each in self.records]
        if len(numbers) > 12:
            numbers = [*numbers[:10], "…", numbers[-1]]
        raise FourfoldError(f"game {quoted(number)} is not among the chosen games, which are {', '.join(numbers)}")

    def _scan(self, chosen: Collection[str], start: int) -> None:
        """Read the file, and keep the games of the chosen agents, or if there are none, those of everyone."""
        self._agents = set(chosen)
        self._games = Window(start)
        # The losses have a window of their own, so that they are picked from the whole file.
        self.losses = Window(start)
        # These two dicts are sets that keep the file's order. A game that has no subject adds None.
        self._subjects: dict[str | None, None] = {}
        agents: dict[str, None] = {}
        opponents: set[str] = set()
        for record in scan_records(self.path):
            agents.update(dict.fromkeys(record.agents))
            subject = None if record.subject is None else record.agents[record.subject]
            self._subjects[subject] = None
            opponents.update(name for seat, name in enumerate(record.agents) if seat != record.subject)
            if not chosen or self._agents.intersection(record.agents):
                self._games.offer(record)
                if self.is_loss(record):
                    self.losses.offer(record)
        if not agents:
            raise FourfoldError(f"{self._quoted_path} holds no games")
        self._labels = dict(zip(agents, short_labels(agents), strict=True))
        self._only_evaluated = agents.keys() - opponents

    def _chosen_labels(self) -> list[str]:
        """Return what the chosen agent is called, if one is chosen. A run of several checkpoints is called as asked."""
        if self._asked is not None and len(self._agents) > 1:
            return [self._asked]
        return [self._labels[name] for name in self._agents]

    def _losers(self) -> list[str | None]:
        """Return the labels of the agents whose losses are listed. None stands for games that have no subject."""
        if self._agents:
            return [*self._chosen_labels()]
        return [None if name is None else self._labels[name] for name in self._subjects]

    def _no_losses_error(self) -> FourfoldError:
        whose, *others = self._losers()
        if whose is None or others:
            names = ", ".join(self._some_labels())
            return FourfoldError(
                f"{self._quoted_path} does not say whose losses to show; name one with --agent: {names}"
            )
        short = quoted(whose, 200)
        return NoLossesError(f"{self._quoted_path} holds no losses of {short}; --agent names another agent.")

    def _some_labels(self) -> list[str]:
        return list(self._labels.values())[:MAX_NAMED]

    def _seat_labels(self, record: GameRecord) -> list[str]:
        return [self._labels[agent] for agent in record.agents]

    def _outcome(self, record: GameRecord) -> str:
        if record.end not in ("won", "forfeited"):
            return record.end
        name = seat_names(self._seat_labels(record))[record.seat]
        if failure := failure_words(record):
            return f"{name} {failure}, and forfeited"
        return f"{name} {record.end}"
