"""A round robin, with ratings."""

import itertools
import math
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Any

from fourfold.agents.specs import Agents, matching_agents
from fourfold.core import AnyPath, Game, LoadOptions, borrows_arguments, child_seed, limits
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation import results as views
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.evaluation.matches import Match
from fourfold_lab.evaluation.position_files import Positions, PositionSet
from fourfold_lab.evaluation.referee import Pairing, Progress, Referee
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.results import MatchResult
from fourfold_lab.evaluation.statistics import MEAN_ELO, fit_ratings
from fourfold_lab.printing import decimal, unused

#: A cross table whose labels are longer than this in all numbers its columns instead.
_WIDEST_HEADER = 80


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: tuple[float, float]


@dataclass(frozen=True)
class Tournament(views.RefereedResult):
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

    def _json(self) -> dict[str, Any]:
        return {
            **views.setup_json(self.game, self.seed, self.positions),
            "ratings": [asdict(rating) for rating in self.ratings],
            "cross_table": self.cross_table,
            "results": [{"agent": agent, **asdict(result)} for agent, result in self.matches],
        }

    def _sections(self) -> list[Section]:
        game, ratings, cross = self.game, self.ratings, self.cross_table
        labels, full_names = views.labelled(rating.agent for rating in ratings)
        reach = 200 * math.ceil(max(abs(end - MEAN_ELO) for rating in ratings for end in rating.interval) / 200)
        estimates = [Estimate(labels[rating.agent], rating.elo, rating.interval) for rating in ratings]
        rated = [(label, f"{elo:z.0f}", f"{low:z.0f} to {high:z.0f}") for label, elo, (low, high) in estimates]
        rows = columns = list(labels.values())
        if len("".join(columns)) > _WIDEST_HEADER:
            columns = [str(rank) for rank in range(1, len(rows) + 1)]
            rows = [f"{rank} {label}" for rank, label in zip(columns, rows, strict=True)]
        scores = [
            (row, *(decimal(cross[name][other]) if other in cross[name] else "-" for other in labels))
            for row, name in zip(rows, labels, strict=True)
        ]
        matches = [(labels[agent], result) for agent, result in self.matches]
        match_rows = [(agent, labels[result.opponent], *views.match_cells(result)) for agent, result in matches]
        method = views.method_note(game, self.seed, self.positions)
        return [
            Section(
                f"Ratings in {game}",
                Table(("agent", "Elo", "95% interval"), rated),
                f"Ratings and intervals are relative to this field, whose mean is {MEAN_ELO}.",
                Plot(estimates, MEAN_ELO - reach, MEAN_ELO + reach, ".0f", MEAN_ELO),
            ),
            views.both_sides_masked(matches, labels),
            Section("Cross table", Table(("agent", *columns), scores), "Each row's score against each column."),
            Section("Matches", Table(("agent", "opponent", *views.MATCH_COLUMNS), match_rows), method),
            full_names,
        ]


@borrows_arguments(evaluate)
def tournament(
    agents: Agents,
    game: Game | str | None = None,
    games: int = 1000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    on_fault: str = "raise",
    move_time: float | None = None,
    workers: int = 1,
    ray: str | None = None,
    record: AnyPath | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Tournament:
    """Play `games` for each pair of `agents`, which may hold patterns. The result has `ratings` and `cross_table`.

    With 3 or 4 players, each of the two sits alone in half of them. An error has a `partial` as in `evaluate`.
    """
    named = matching_agents(agents)
    loading = LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize)
    if not 2 <= len(named) <= limits.MAX_ENTRANTS:
        raise FourfoldError(f"a tournament takes 2 to {limits.MAX_ENTRANTS} agents, not {len(named)}")
    with Referee(seed, workers, ray, record, progress, on_fault, move_time) as referee:
        specs = [replace(referee.parse(agent, loading), label=name) for agent, name in named]
        game, referee.subject_of = referee.settle(specs, loading, game, options, positions, column), lambda _: None
        games, pairs = referee.whole_deals(games), list(itertools.combinations(range(len(specs)), 2))
        if game.players > 2:
            pairs += [(second, first) for first, second in pairs]
            games = referee.whole_deals(math.ceil(games / 2))
        entrants = [referee.contestant(spec) for spec in specs]
        for index, entrant in enumerate(entrants):
            entrant.name = unused(entrant.name, " #{}", [earlier.name for earlier in entrants[:index]])

        def summarise(matches: list[Match]) -> Tournament:
            # The first entrant's matches come first, so those who have played are always linked.
            played = [(pair, match.result) for pair, match in zip(pairs, matches, strict=False)]
            names = [entrant.name for entrant in entrants[: len(matches) + 1]]
            results = tuple((names[pair[0]], result) for pair, result in played)
            elos, margins = (values.tolist() for values in fit_ratings(len(names), game.players, played))
            intervals = [(elo - margin, elo + margin) for elo, margin in zip(elos, margins, strict=True)]
            ratings = sorted(map(Rating, names, elos, intervals), key=lambda rating: -rating.elo)
            return Tournament(game, referee.seed, tuple(ratings), results, referee.positions)

        # Each match has deals of its own, since the ratings' intervals take matches to be independent.
        # Under a referee they follow from the names, so that a match is the same whoever else has entered.
        keys = [zlib.crc32(ascii(each.name).encode()) for each in entrants] if referee.clock else range(len(specs))
        pairings = [Pairing(entrants[a], entrants[b], child_seed(referee.seed, keys[a], keys[b])) for a, b in pairs]
        return referee.run(pairings, games, summarise)
