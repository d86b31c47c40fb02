"""Choosing games from a record file."""

from __future__ import annotations

from collections import OrderedDict
from pathlib import Path

from fourfold.agents.names import label
from fourfold.core.errors import FourfoldError, shown, unknown
from fourfold.core.game import Game
from fourfold_lab.evaluation.labels import short_labels
from fourfold_lab.evaluation.records import GameRecord, scan_records
from fourfold_lab.kits import Oracle, kit_for
from fourfold_lab.play.narration import seat_names, variant
from fourfold_lab.play.replay import Replay

#: The most games that a list holds.
MAX_LISTED = 10_000


class Window:
    """Up to `MAX_LISTED` games by their number, from game `start` on, or from earlier where there is room."""

    def __init__(self, start: int) -> None:
        self.records: OrderedDict[int, GameRecord] = OrderedDict()
        #: How many games were offered, kept or not.
        self.total = 0
        self._start = start

    def offer(self, number: int, record: GameRecord) -> None:
        self.total += 1
        if len(self.records) == MAX_LISTED and next(iter(self.records)) < self._start:
            self.records.popitem(last=False)
        if len(self.records) < MAX_LISTED:
            self.records[number] = record


class ReplayList:
    """The chosen games of one file, by their number in it. Each is verified when it is opened.

    Losses are those of `agent`, or else of each game's subject: the evaluated agent or the person.
    """

    def __init__(self, path: Path, *, losses: bool = False, agent: str | None = None, start: int | None = None) -> None:
        self.path, self.losses_only = path, losses
        self._oracles: dict[Game, Oracle | None] = {}
        self._scan(agent, start or 0)
        if agent is not None and self._agent not in self._labels:
            # Short labels and versioned names are known only once the whole file is read.
            names = {short: name for name, short in self._labels.items()} | {name: name for name in self._labels}
            if (full_name := names.get(agent) or names.get(label(agent))) is None:
                raise unknown("agent", agent, list(self._labels.values())[:30])
            self._scan(full_name, start or 0)
        self.chosen = self.losses if losses else self._games
        self.records = self.chosen.records
        if not self.records:
            raise self._no_losses()
        self.start = next(iter(self.records)) if start is None else start
        self.require(self.start)

    def _scan(self, agent: str | None, start: int) -> None:
        # The losses have a window of their own, so that they are picked from the whole file.
        self._agent, self._games, self.losses = agent, Window(start), Window(start)
        self._subjects: dict[str | None, None] = {}
        agents: dict[str, None] = {}
        for number, record in enumerate(scan_records(self.path), 1):
            agents.update(dict.fromkeys(record.agents))
            self._subjects[None if record.subject is None else record.agents[record.subject]] = None
            if agent in (None, *record.agents):
                self._games.offer(number, record)
                if self.is_loss(record):
                    self.losses.offer(number, record)
        if not agents:
            raise FourfoldError(f"{shown(str(self.path), 200)} holds no games")
        self._labels = dict(zip(agents, short_labels(list(agents)), strict=True))

    def is_loss(self, record: GameRecord) -> bool:
        seats = [seat for seat, name in enumerate(record.agents) if name == self._agent]
        if self._agent is None or record.subject in seats:
            seats = [] if record.subject is None else [record.subject]
        # An agent that fills several seats has not lost if one of them won.
        won = record.end == "won" and record.seat in seats
        return not won and any(record.lost_by(seat) for seat in seats)

    def heading(self, window: Window) -> str:
        """Say what a list holds, as in `12 losses of greedy`."""
        whose = [self._agent] if self._agent else self._subjects if window is self.losses else []
        owners = " or ".join(self._labels[name] for name in whose if name is not None)
        one, many = ("loss", "losses") if window is self.losses else ("game", "games")
        cut = f"{len(window.records):,} of " if len(window.records) < window.total else ""
        return f"{cut}{window.total:,} {one if window.total == 1 else many}{f' of {owners}' if owners else ''}"

    def summary(self, record: GameRecord) -> str:
        names = self._seat_names(record)
        end = f"{names[record.seat]} {record.end}" if record.end in ("won", "forfeited") else record.end
        players = " v ".join(self._labels[agent] for agent in record.agents)
        return f"{record.game.title}{variant(record.game)}, {players}: {end} after {len(record.actions)} steps"

    def open(self, number: int, web: bool = False) -> Replay:
        record = self.losses.records.get(number) or self.require(number)
        try:
            kit = kit_for(record.game)
            kit.require_display(web)
            if record.game not in self._oracles:
                self._oracles[record.game] = kit.oracle()
            return Replay(number, record, self._seat_names(record), self._oracles[record.game])
        except FourfoldError as error:
            raise FourfoldError(f"{shown(str(self.path), 200)}, game {number}: {error}") from None

    def _seat_names(self, record: GameRecord) -> list[str]:
        return seat_names([self._labels[agent] for agent in record.agents])

    def _no_losses(self) -> FourfoldError:
        name, (whose, *others) = shown(str(self.path), 200), [self._agent] if self._agent else self._subjects
        if whose is None or others:
            known = ", ".join(list(self._labels.values())[:30])
            return FourfoldError(f"{name} does not say whose losses to show; name one with --agent: {known}")
        return NoLossesError(f"{name} holds no losses of {shown(self._labels[whose])}; --agent names another agent.")

    def require(self, number: int) -> GameRecord:
        """Return a chosen game, or raise with the numbers that are chosen."""
        if number in self.records:
            return self.records[number]
        numbers = list(self.records)
        listed = ", ".join(map(str, numbers if len(numbers) <= 12 else [*numbers[:10], "…", numbers[-1]]))
        raise FourfoldError(f"game {shown(number)} is not among the chosen games, which are {listed}")


class NoLossesError(FourfoldError):
    """The agent lost no game. The command reports this as a result, not as a user's error."""
