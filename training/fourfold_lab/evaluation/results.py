"""The result of a match, and the running counts behind it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fourfold.arrays import Array
from fourfold.core.status import FORFEITED, TRUNCATED
from fourfold_lab.evaluation.intervals import mean_interval, padded_moments
from fourfold_lab.evaluation.records import GameRecord

WIN, DRAW, LOSS = range(3)


@dataclass(frozen=True)
class SeatResult:
    seat: int
    games: int
    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class MaskedChoices:
    """What an agent that was trained without masks would have chosen, had evaluation not masked for it."""

    illegal: int
    choices: int
    illegal_share: float

    @classmethod
    def of(cls, illegal: int, choices: int) -> MaskedChoices:
        return cls(int(illegal), int(choices), float(illegal / (choices or 1)))

    def __add__(self, other: MaskedChoices) -> MaskedChoices:
        return self.of(self.illegal + other.illegal, self.choices + other.choices)


@dataclass(frozen=True)
class MatchResult:
    """From the evaluated agent's side. Truncated games count as draws, and its forfeits as losses."""

    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    #: (wins + draws / players) / games.
    score: float
    #: 95%, with a deal and not a game as the independent unit.
    interval: tuple[float, float]
    standard_error: float
    by_seat: tuple[SeatResult, ...]
    distinct_games: int
    forfeits: int
    truncated: int
    masked_choices: MaskedChoices | None = None
    opponent_masked_choices: MaskedChoices | None = None


class Played(NamedTuple):
    """A job's games. Arrays are `[the agent's seat, deal]`."""

    outcomes: Array
    statuses: Array
    fingerprints: Array
    #: The agent's and the opponent's (illegal, all), where they have such counts.
    masked_choices: list[tuple[int, int] | None]
    records: list[GameRecord]


class Tally:
    """With `deals_repeat`, as from a set of positions, a deal that is played again move for move is no new evidence."""

    def __init__(self, players: int, deals_repeat: bool) -> None:
        self._points, self._deals_repeat = np.array([1, 1 / players, 0]), deals_repeat
        self._counts = np.zeros((players, 3), np.int64)
        self._sum_of_squares = 0.0
        self._forfeits = self._truncated = 0
        self._fingerprints: list[Array] = []
        self._masked: dict[int, MaskedChoices] = {}

    def add(self, played: Played) -> None:
        self._counts += (played.outcomes[:, :, None] == np.arange(3)).sum(axis=1)
        self._sum_of_squares += float(np.square(self._points[played.outcomes].mean(axis=0)).sum())
        self._forfeits += int((played.statuses == FORFEITED).sum())
        self._truncated += int((played.statuses == TRUNCATED).sum())
        self._fingerprints.append(played.fingerprints)
        for side, counts in enumerate(played.masked_choices):
            if counts is not None:
                self._masked[side] = self._masked.get(side, MaskedChoices.of(0, 0)) + MaskedChoices.of(*counts)

    def result(self, opponent: str) -> MatchResult:
        players, deals = len(self._counts), int(self._counts[0].sum())
        wins, draws, losses = self._counts.sum(axis=0).tolist()
        score = (wins + draws / players) / (deals * players)
        fingerprints = np.concatenate(self._fingerprints, axis=1)
        units = np.unique(fingerprints, axis=1).shape[1] if self._deals_repeat else deals
        moments = (units, score * units, self._sum_of_squares * (units / deals))
        return MatchResult(
            opponent=opponent,
            games=deals * players,
            wins=wins,
            draws=draws,
            losses=losses,
            score=score,
            interval=mean_interval(*moments),
            standard_error=padded_moments(*moments)[1] ** 0.5,
            by_seat=tuple(
                SeatResult(seat, deals, won, drawn, lost, (won + drawn / players) / deals)
                for seat, (won, drawn, lost) in enumerate(self._counts.tolist())
            ),
            distinct_games=len(np.unique(fingerprints)),
            forfeits=self._forfeits,
            truncated=self._truncated,
            masked_choices=self._masked.get(0),
            opponent_masked_choices=self._masked.get(1),
        )


@contextmanager
def keeping_partial(so_far: Callable[[Any], object]) -> Iterator[None]:
    """Give any error, Ctrl-C included, what was finished as its `partial`, which is None if nothing was.

    `so_far` is called with the `partial` that an inner step left on the error, if any.
    """
    try:
        yield
    except BaseException as error:
        vars(error)["partial"] = so_far(getattr(error, "partial", None))
        raise
