"""A round robin, with ratings."""

import itertools
import math
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from fourfold.agents.specs import Agents, matching_agents, missing_from
from fourfold.core import AnyPath, Game, LoadOptions, child_seed, limits
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.lineup import numbered, read_entry
from fourfold_lab.evaluation.match_jobs import Pairing, Subject
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.position_files import Positions
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.results import MatchResult, RefereedResult
from fourfold_lab.evaluation.scores import Scoresheet
from fourfold_lab.evaluation.sides import Competitor
from fourfold_lab.evaluation.statistics import fit_ratings


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    interval: tuple[float, float]


class Meeting(NamedTuple):
    #: The one from whose side the result is told.
    agent: str
    result: MatchResult


@dataclass(frozen=True, kw_only=True, repr=False)
class Tournament(RefereedResult):
    #: Best first. Those that have `failed` are not rated, and their matches count for nobody.
    ratings: tuple[Rating, ...]
    matches: tuple[Meeting, ...]

    @property
    def cross_table(self) -> dict[str, dict[str, float]]:
        """Each rated agent's score against each other one."""
        table: dict[str, dict[str, float]] = {rating.agent: {} for rating in self.ratings}
        for agent, result in self.matches:
            if agent in table and result.opponent in table:
                table[agent][result.opponent] = result.score
                if self.game.players == 2:
                    table[result.opponent][agent] = 1 - result.score
        return table

    def _own_json(self) -> dict[str, Any]:
        return {
            "ratings": [asdict(rating) for rating in self.ratings],
            "cross_table": self.cross_table,
            "results": [{"agent": agent, **asdict(result)} for agent, result in self.matches],
        }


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
    """Play a round robin.

    The result has `ratings`, `cross_table`, `faults`, `failed`, `missing`, `warnings` and `to_json()`.
    An error or Ctrl-C has the result of the finished games as its `partial`, or None.

    Args:
        agents: Names, paths, patterns such as `runs/*`, SB3 models, or objects with `act` or `choose`.
        game: A `Game` or its name. A model's file knows its own.
        games: The games for each pair. With 3 or 4 players, each of the two sits alone in half of them.
        seed: Fixes the deals and every agent's choices.
        positions: Texts of positions, or a file of them, to start from in place of the game's own deals.
        column: The heading or number of the positions' column in that file.
        sample: Networks draw their actions, instead of playing their likeliest.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where networks run: cpu, cuda, cuda:1, mps or auto.
        on_fault: What any fault of a user's agent does: "raise", or "forfeit" the game, which gives each a process.
        move_time: The seconds that a user's agent has for each decision, in a process of its own.
        workers: How many processes play. The result is the same for any number.
        ray: The address of a Ray cluster to play on, or "local".
        record: A file to which the games are added, for `fourfold replay`.
        progress: Called now and then as `progress(done, total)`.
        **options: The game's options, such as `players=3`.
    """
    plan = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        positions=positions,
        column=column,
        loading=LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize),
        on_fault=on_fault,
        move_time=move_time,
        workers=workers,
        ray=ray,
        record=record,
    )
    return run_tournament(agents, plan, progress)


@command
def run_tournament(agents: Agents, plan: MatchPlan, progress: Progress | None) -> Outcome[Tournament]:
    specs = numbered([read_entry(entry, plan) for entry in matching_agents(agents)])
    if len(specs) < 2:
        raise FourfoldError(f"a tournament takes 2 to {limits.MAX_ENTRANTS} agents, not {len(specs)}")
    missing = missing_from(agents)
    with Referee(plan, specs) as referee:
        rounds = referee.rounds_for(plan.games)
        field = [referee.admit(spec) for spec in specs]
        pairings = _pairings(referee, field, rounds)
        sheet = Scoresheet(referee, pairings)
        sheet.fill(referee.play(pairings), progress)

    meetings = tuple(Meeting(match.pairing.agent.name, match.result()) for match in sheet.matches if match.games)
    if not meetings:
        return Outcome(None, sheet.error)
    fields = sheet.refereed_fields()
    failed = fields["failed"]
    counted = [each for each in meetings if each.agent not in failed and each.result.opponent not in failed]
    ratings = _ratings(counted, sheet.game.players)
    return Outcome(Tournament(**fields, missing=missing, ratings=ratings, matches=meetings), sheet.error)


def _pairings(referee: Referee, field: list[Competitor], rounds: int) -> list[Pairing]:
    pairs = list(itertools.combinations(range(len(field)), 2))
    if referee.game.players > 2:  # Each of the two sits alone in half of their games.
        pairs += [(second, first) for first, second in pairs]
        rounds = referee.rounds_for(math.ceil(rounds * referee.game.players / 2))
    # Each match has deals of its own, since the ratings' intervals take matches to be independent.
    # Under a referee they follow from the names, so that a match is the same whoever else has entered.
    if referee.plan.is_refereed:
        keys = [zlib.crc32(ascii(each.name).encode()) for each in field]
    else:
        keys = list(range(len(field)))
    return [
        Pairing(
            agent=field[first],
            opponent=field[second],
            rounds=rounds,
            seed=child_seed(referee.seed, keys[first], keys[second]),
            subject=Subject.NEITHER,
        )
        for first, second in pairs
    ]


def _ratings(meetings: Sequence[Meeting], players: int) -> tuple[Rating, ...]:
    if not meetings:
        return ()
    names = _linked_agents(meetings)
    indexed = []
    for agent, result in meetings:
        if agent in names:
            pair = names.index(agent), names.index(result.opponent)
            indexed.append((pair, result))
    elos, margins = fit_ratings(len(names), players, indexed)
    ratings = [
        Rating(agent=name, elo=elo, interval=(elo - margin, elo + margin))
        for name, elo, margin in zip(names, elos.tolist(), margins.tolist(), strict=True)
    ]
    return tuple(sorted(ratings, key=lambda rating: -rating.elo))


def _linked_agents(meetings: Sequence[Meeting]) -> list[str]:
    """Return the agents that a chain of matches joins to the first. In a tournament that was cut short, not all are."""
    linked = [meetings[0].agent]
    for name in linked:  # The list grows as it is read.
        for agent, result in meetings:
            if name in (agent, result.opponent):
                linked += [each for each in (agent, result.opponent) if each not in linked]
    return linked
