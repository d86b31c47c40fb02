"""A match, the jobs that it is cut into, and the finished games that come back from them."""

import enum
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fourfold.core import Array, Game, streams
from fourfold_lab.evaluation.position_files import PositionSet
from fourfold_lab.evaluation.records import GameRecord
from fourfold_lab.evaluation.sides import Competitor, Conduct

#: A match is cut into jobs of this many rounds, whatever the number of workers, so that its result never varies.
JOB_ROUNDS = 128
#: A game's outcome for a pairing's agent.
WIN, DRAW, LOSS = range(3)


class Subject(enum.Enum):
    """The side that a game's record names as the evaluated one."""

    AGENT = enum.auto()
    OPPONENT = enum.auto()
    NEITHER = enum.auto()


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """A match. In each round, `agent` plays one game from every seat, and `opponent` fills all the others."""

    agent: Competitor
    opponent: Competitor
    rounds: int
    #: The same seed gives batched agents the same deals, whoever they are.
    seed: int
    subject: Subject = Subject.AGENT

    def __str__(self) -> str:
        return f"{self.agent.name} against {self.opponent.name}"


@dataclass(frozen=True, kw_only=True)
class MatchJob:
    """Some rounds of one match."""

    game: Game
    pairing: Pairing
    #: The match's place among the command's.
    match: int
    #: How many matches before it have its seed. A player would remember their deals, and so is given others.
    earlier_matches: int
    #: Their numbers in the match.
    rounds: range
    #: A position for each round, or none for the game's own deals and random openings.
    starts: list[str]
    is_recorded: bool

    @property
    def seed(self) -> int:
        return int(streams(self.pairing.seed, 1, self.rounds.start)[0])


@dataclass(frozen=True, kw_only=True)
class Finished:
    """Games of one match that have ended together. Each array has a value for each game."""

    match: int
    rounds: Array
    #: The agent's.
    seats: Array
    #: `WIN`, `DRAW` or `LOSS`.
    outcomes: Array
    statuses: Array
    #: A hash of how the game began, its actions and how it ended, but not of who sat where.
    fingerprints: Array
    fresh_deals: bool
    #: Empty unless the job is recorded.
    records: list[GameRecord]
    agent: Conduct
    opponent: Conduct


def match_jobs(
    pairings: Sequence[Pairing], game: Game, positions: PositionSet | None, job_rounds: int, is_recorded: bool
) -> Iterator[MatchJob]:
    """Cut all matches into one stream of jobs, so that no worker waits for the end of a match."""
    seeds = Counter[int]()
    for match, pairing in enumerate(pairings):
        # Whether a refereed match goes on depends on all its games so far, so it is one job.
        size = pairing.rounds if pairing.agent.is_refereed or pairing.opponent.is_refereed else job_rounds
        for first in range(0, pairing.rounds, size):
            rounds = range(first, min(first + size, pairing.rounds))
            starts = [positions.texts[number % len(positions.texts)] for number in rounds] if positions else []
            yield MatchJob(
                game=game,
                pairing=pairing,
                match=match,
                earlier_matches=seeds[pairing.seed],
                rounds=rounds,
                starts=starts,
                is_recorded=is_recorded,
            )
        seeds[pairing.seed] += 1
