"""A round robin, with ratings."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_ENTRANTS, MAX_SEED
from fourfold.core.seeding import child_seed
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.evaluation import agent_list, game_json
from fourfold_lab.evaluation.matches import Pairing, Referee
from fourfold_lab.evaluation.position_files import Positions, PositionSet, position_set
from fourfold_lab.evaluation.ratings import Meeting, fit_ratings
from fourfold_lab.evaluation.results import MatchResult, keeping_partial
from fourfold_lab.models.loading import game_of
from fourfold_lab.parallel.workers import Workers


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Tournament:
    game: Game
    seed: int
    #: Best first.
    ratings: tuple[Rating, ...]
    #: Each match, with the agent from whose side it is told.
    matches: tuple[tuple[str, MatchResult], ...]
    positions: PositionSet | None = None

    @property
    def cross_table(self) -> dict[str, dict[str, float]]:
        """Each agent's score against each other one."""
        table: dict[str, dict[str, float]] = {rating.agent: {} for rating in self.ratings}
        for agent, result in self.matches:
            table[agent][result.opponent] = result.score
            if self.game.players == 2:
                table[result.opponent][agent] = 1 - result.score
        return table

    def to_json(self) -> dict[str, Any]:
        return {
            **game_json(self.game, self.positions),
            "seed": self.seed,
            "ratings": [asdict(rating) for rating in self.ratings],
            "cross_table": self.cross_table,
            "results": [{"agent": agent, **asdict(result)} for agent, result in self.matches],
        }


def tournament(
    agents: Any,
    game: Game | str | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    trust_pickle: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    record: Path | str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Tournament:
    """Play `games` for each pair of agents. With 3 or 4 players, each of the two sits alone in half of them.

    An error's `partial` is the tournament of the matches that were finished, or None.
    """
    agents = agent_list(agents)
    if not 2 <= len(agents) <= MAX_ENTRANTS:
        raise FourfoldError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(agents)}")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    game = game_of(agents, game, options)
    starts = position_set(positions, game, column)
    referee = Referee(game, Workers(workers, ray), starts, record, progress, has_subject=False)
    games = referee.whole_deals(games)
    pairs = list(itertools.combinations(range(len(agents)), 2))
    if game.players > 2:
        pairs += [(second, first) for first, second in pairs]
        games = referee.whole_deals(math.ceil(games / 2))
    loading = LoadOptions(sample, trust_code or trust_pickle, device, vecnormalize)
    results: list[MatchResult] = []

    def so_far() -> Tournament:
        # The first entrant's matches come first, so those who have played are always linked.
        played = list(zip(pairs, results, strict=False))
        names = [entrant.name for entrant in entrants[: len(results) + 1]]
        meetings = [Meeting(*pair, result.games, result.score, result.standard_error) for pair, result in played]
        matches = tuple((names[pair[0]], result) for pair, result in played)
        return Tournament(game, seed, _ratings(names, game.players, meetings), matches, starts)

    with contextlib.chdir(referee.folder), keeping_partial(lambda _: so_far() if results else None):
        entrants = [Contestant(agent, game, loading, folder=referee.folder) for agent in agents]
        _tell_apart(entrants)
        # Each match has deals of its own, since the ratings' intervals take matches to be independent.
        pairings = [Pairing(entrants[a], entrants[b], child_seed(seed, a, b)) for a, b in pairs]
        with referee.workers:
            results.extend(referee.matches(pairings, games))
    return so_far()


def _ratings(names: list[str], players: int, meetings: list[Meeting]) -> tuple[Rating, ...]:
    elos, margins = fit_ratings(len(names), players, meetings)
    ratings = (
        Rating(name, elo, (elo - margin, elo + margin))
        for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True)
    )
    return tuple(sorted(ratings, key=lambda rating: -rating.elo))


def _tell_apart(entrants: list[Contestant]) -> None:
    taken: set[str] = set()
    for entrant in entrants:
        names = (f"{entrant.name} #{number}" if number > 1 else entrant.name for number in itertools.count(1))
        entrant.name = next(name for name in names if name not in taken)
        taken.add(entrant.name)
