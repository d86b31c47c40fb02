"""A round robin, with ratings."""

from __future__ import annotations

import itertools
import math
import os
from collections import Counter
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
from fourfold_lab.evaluation.matches import refereeing, whole_deals
from fourfold_lab.evaluation.ratings import Meeting, fit_ratings
from fourfold_lab.evaluation.results import MatchResult
from fourfold_lab.models.loading import game_of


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
            **game_json(self.game),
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
    """Play `games` for each pair of agents. With 3 or 4 players, each of the two sits alone in half of them."""
    agents = agent_list(agents)
    if not 2 <= len(agents) <= MAX_ENTRANTS:
        raise FourfoldError(f"a tournament takes 2 to {MAX_ENTRANTS} agents, not {len(agents)}")
    seed = whole_number("seed", seed, 0, MAX_SEED)
    game = game_of(agents, game, options)
    games = whole_deals(game, games)
    pairs = list(itertools.combinations(range(len(agents)), 2))
    if game.players > 2:
        pairs += [(second, first) for first, second in pairs]
        games = whole_deals(game, math.ceil(games / 2))
    entrants = [
        Contestant(agent, game, LoadOptions(sample, trust_code or trust_pickle, device, vecnormalize))
        for agent in agents
    ]
    _tell_apart(entrants)
    with refereeing(game, games * len(pairs), workers, ray, record, progress) as referee:
        # Each match has deals of its own, since the ratings' intervals take matches to be independent.
        results = referee.matches([(entrants[a], entrants[b], child_seed(seed, a, b)) for a, b in pairs], games)
    played = list(zip(pairs, results, strict=True))
    meetings = [Meeting(*pair, result.games, result.score, result.standard_error) for pair, result in played]
    elos, margins = fit_ratings(len(entrants), game.players, meetings)
    ratings = [
        Rating(entrant.name, elo, (elo - margin, elo + margin))
        for entrant, elo, margin in zip(entrants, elos.tolist(), margins.tolist(), strict=True)
    ]
    ratings.sort(key=lambda rating: -rating.elo)
    return Tournament(game, seed, tuple(ratings), tuple((entrants[pair[0]].name, result) for pair, result in played))


def _tell_apart(entrants: list[Contestant]) -> None:
    seen: Counter[str] = Counter()
    for entrant in entrants:
        seen[entrant.name] += 1
        if seen[entrant.name] > 1:
            entrant.name += f" #{seen[entrant.name]}"
