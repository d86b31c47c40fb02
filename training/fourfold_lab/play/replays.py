"""Choosing games from a record file, and telling one step by step with its mistakes, or as an animated GIF."""

import functools
import io
import os
import re
import time
from collections import OrderedDict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fourfold.agents.specs import label
from fourfold.core import Array
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, require_extra, unknown
from fourfold.core.status import is_legal, legal_actions
from fourfold.core.words import VALUE_WORDS
from fourfold_lab.evaluation.records import GameRecord, scan_records
from fourfold_lab.kits import Oracle, kit_for
from fourfold_lab.play.narration import Narrator, seat_names, variant
from fourfold_lab.printing import printable, short_labels

#: The most games that a list holds.
MAX_LISTED = 10_000
MAX_GIF_STEPS = 2000
_STEP_MS, _MISTAKE_MS, _END_MS = 900, 2500, 4000
_MISTAKE_COLOUR = (255, 138, 128)


class Review(NamedTuple):
    #: The words for each mistake, by the position that it led to. The start is 0.
    mistakes: dict[int, str]
    #: How many steps there was no time to judge.
    unjudged: int


class Replay:
    """One game, verified against the rules."""

    def __init__(self, record: GameRecord, names: list[str], oracle: Oracle | None) -> None:
        self.record, self.game, self._oracle = record, record.game, oracle
        self.states = record.states()
        self.narrator = Narrator(self.game, names, None)
        self.last = len(record.actions)

    def words(self, step: int) -> str:
        if step == 0:
            return "The start"
        before, action = self.states[step - 1], self.record.actions[step - 1]
        return self.narrator.step(before, action, self.states[step], opening=step <= self.record.opening)

    def frame(self, step: int) -> dict[str, Any]:
        cause = (self.states[step - 1], self.record.actions[step - 1]) if step else ()
        frame = self.narrator.frame(self.states[step], *cause)
        if step < self.record.opening:
            frame["status"] = f"The first {self.record.opening} steps are random: no agent chose them."
        return frame | {
            "words": self.words(step),
            "in_opening": step < self.record.opening,
            "position": self.game.position(self.states[step]),
            "command": self._oracle.command(self.states[step]) if self._oracle and step < self.last else None,
        }

    def review(self, seconds: float) -> Review:
        """Find the steps that lowered their player's exact value. Late positions are quickest, so they go first."""
        if (oracle := self._oracle) is None:
            return Review({}, 0)
        deadline, mistakes, unjudged = time.monotonic() + seconds, {}, 0
        for step in range(self.last, self.record.opening, -1):
            before, action = self.states[step - 1], self.record.actions[step - 1]
            if not is_legal(before, action):
                continue
            got, best = oracle.action_value(before, action, deadline), oracle.value(before, deadline)
            if got is None or best is None:
                unjudged += 1
            elif got < best:
                words = f"Mistake: this turns a {VALUE_WORDS[best]} into a {VALUE_WORDS[got]}."
                legal = legal_actions(before)
                better = next((each for each in legal if oracle.action_value(before, each, deadline) == best), None)
                if better is not None:
                    words += f" Better: {self.game.describe(before, better)}."
                mistakes[step] = words
        return Review(dict(sorted(mistakes.items())), unjudged)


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
        self.path, self.losses_only, self._name = path, losses, quoted(str(path), 200)
        self._oracle_of = functools.cache(lambda game: kit_for(game).oracle())
        self._scan(agent, start or 0)
        known = list(self._labels.values())[:30]
        if agent is not None and self._agent not in self._labels:
            # Short labels and versioned names are known only once the whole file is read.
            by_key = {key: name for name, short in self._labels.items() for key in (short, _plain_path(name))}
            if (full_name := by_key.get(agent) or by_key.get(_plain_path(label(agent)))) is None:
                raise unknown("agent", agent, known)
            self._scan(full_name, start or 0)
        self.chosen = self.losses if losses else self._games
        self.records = self.chosen.records
        if not self.records:
            whose, *others = [self._agent] if self._agent else self._subjects
            if whose is None or others:
                names = ", ".join(known)
                raise FourfoldError(f"{self._name} does not say whose losses to show; name one with --agent: {names}")
            short = quoted(self._labels[whose])
            raise NoLossesError(f"{self._name} holds no losses of {short}; --agent names another agent.")
        self.start = next(iter(self.records)) if start is None else start
        self.require(self.start)

    def _scan(self, agent: str | None, start: int) -> None:
        # The losses have a window of their own, so that they are picked from the whole file.
        self._agent, self._games, self.losses = agent, Window(start), Window(start)
        self._subjects: dict[str | None, None] = {}
        agents: dict[str, None] = {}
        for record in scan_records(self.path):
            agents.update(dict.fromkeys(record.agents))
            self._subjects[None if record.subject is None else record.agents[record.subject]] = None
            if agent in (None, *record.agents):
                self._games.offer(record)
                if self.is_loss(record):
                    self.losses.offer(record)
        if not agents:
            raise FourfoldError(f"{self._name} holds no games")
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
        with prefixed_errors(f"{self._name}, game {number}"):
            kit_for(record.game).require_display(web)
            return Replay(record, self._seat_names(record), self._oracle_of(record.game))

    def _seat_names(self, record: GameRecord) -> list[str]:
        return seat_names([self._labels[agent] for agent in record.agents])

    def require(self, number: int) -> GameRecord:
        """Return a game by its number. If it is not among the chosen games, raise an error that lists them."""
        if number in self.records:
            return self.records[number]
        numbers = list(self.records)
        listed = ", ".join(map(str, numbers if len(numbers) <= 12 else [*numbers[:10], "…", numbers[-1]]))
        raise FourfoldError(f"game {quoted(number)} is not among the chosen games, which are {listed}")


def _plain_path(name: str) -> str:
    """Give one spelling to `run`, `run/` and `./run`, with or without `@N`."""
    return os.path.abspath(re.sub(r"[/\\]+(?=@\d+$)", "", name))  # noqa: PTH100


class NoLossesError(FourfoldError):
    """The agent lost no game. The command reports this as a result, not as a user's error."""


def gif(replay: Replay, review_seconds: float) -> bytes:
    """Draw one captioned frame for each position. It lingers on mistakes and at the end."""
    require_extra("render", "pygame", "PIL")
    from PIL import Image

    from fourfold.core.canvas import INK, caption

    if replay.last > MAX_GIF_STEPS:
        raise FourfoldError(f"a GIF holds at most {MAX_GIF_STEPS:,} steps, and this game has {replay.last:,}")
    mistakes, file = replay.review(review_seconds).mistakes, io.BytesIO()

    def captioned(step: int) -> Array:
        parts = [replay.game.draw_picture(replay.states[step], None)]
        for text in captions(replay, step, mistakes):
            colour = _MISTAKE_COLOUR if text == mistakes.get(step) else INK
            parts.append(caption(printable(text), colour, parts[0].shape[1]))
        return np.vstack(parts)

    # One palette for all frames keeps still parts from flickering, and the file small.
    sampled = {0, replay.last // 2, max(replay.last - 1, 0), replay.last, *list(mistakes)[:1]}
    palette = Image.fromarray(np.hstack([*map(captioned, sampled)])).quantize(255, Image.Quantize.MAXCOVERAGE)
    pictures = map(Image.fromarray, map(captioned, range(replay.last + 1)))
    frames = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in pictures)
    durations = [_MISTAKE_MS if step in mistakes else _STEP_MS for step in range(replay.last)] + [_END_MS]
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()


def captions(replay: Replay, step: int, mistakes: dict[int, str]) -> list[str]:
    """Return the rows under a frame: the move, a mistake or the ending, and who sits where."""
    ending = replay.narrator.ending(replay.states[step]) if step == replay.last else ""
    seats = [f"player_{seat} is {name}" for seat, name in enumerate(replay.narrator.names)]
    pairs = ["; ".join(seats[first : first + 2]) for first in range(0, len(seats), 2)]
    return [f"{step}/{replay.last}  {replay.words(step)}", mistakes.get(step, ending), *pairs]
