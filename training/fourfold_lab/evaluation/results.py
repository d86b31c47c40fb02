"""The result of a match, and the running counts behind it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fourfold.arrays import Array
from fourfold.core.status import FORFEITED, TRUNCATED
from fourfold_lab.evaluation.intervals import mean_interval, padded_moments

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


class Tally:
    def __init__(self, players: int) -> None:
        self._points = np.array([1, 1 / players, 0])
        self._counts = np.zeros((players, 3), np.int64)
        self._sum_of_squares = 0.0
        self._forfeits = self._truncated = 0
        self._fingerprints: list[Array] = []

    def add(self, outcomes: Array, statuses: Array, fingerprints: Array) -> None:
        """Count games, given as `[the agent's seat, deal]`."""
        self._counts += (outcomes[:, :, None] == np.arange(3)).sum(axis=1)
        self._sum_of_squares += float(np.square(self._points[outcomes].mean(axis=0)).sum())
        self._forfeits += int((statuses == FORFEITED).sum())
        self._truncated += int((statuses == TRUNCATED).sum())
        self._fingerprints.append(fingerprints.ravel())

    def result(self, opponent: str) -> MatchResult:
        players, deals = len(self._counts), int(self._counts[0].sum())
        wins, draws, losses = self._counts.sum(axis=0).tolist()
        score = (wins + draws / players) / (deals * players)
        moments = (deals, score * deals, self._sum_of_squares)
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
            distinct_games=len(np.unique(np.concatenate(self._fingerprints))),
            forfeits=self._forfeits,
            truncated=self._truncated,
        )
