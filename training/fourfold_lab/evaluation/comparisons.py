"""Compares groups of runs that differ in their seed. All play with the same seed."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.agents.specs import (
    AgentLike,
    Agents,
    AgentSpec,
    Entry,
    agent_list,
    distinct_agents,
    label,
    missing_from,
    parse_agent,
)
from fourfold.core import AnyPath, Array, Game, LoadOptions, limits
from fourfold.core.agent import BASELINES
from fourfold.core.errors import FourfoldError, quoted
from fourfold_lab.charts import Point
from fourfold_lab.evaluation.commands import Outcome, Progress, command
from fourfold_lab.evaluation.lineup import checkpoint_of, read_lineup
from fourfold_lab.evaluation.match_jobs import Pairing
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.position_files import Positions
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.results import MatchResult, PlayedResult, Scored
from fourfold_lab.evaluation.run_logs import differing_settings, logged_points, mean_curve, read_logs
from fourfold_lab.evaluation.scores import Match, Scoresheet, distinct_rounds
from fourfold_lab.evaluation.seeds import require_separate_seeds
from fourfold_lab.evaluation.statistics import seed_margin
from fourfold_lab.models.model_specs import CheckpointSpec
from fourfold_lab.printing import unused

#: By their names, or in a list. A group is a pattern such as `runs/a-*`, or several agents.
Groups = Mapping[str, Agents] | Sequence[Agents] | AgentLike


@dataclass(frozen=True, kw_only=True)
class Group:
    name: str
    runs: tuple[str, ...]
    #: The mean over its runs.
    score: float
    #: 95%, over both seeds and games. One run gives none.
    interval: tuple[float, float] | None
    #: Each run's match.
    results: tuple[MatchResult, ...]
    #: Each run's, or None for an agent of another kind.
    checkpoints: tuple[Scored | None, ...]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Group `a`'s score minus group `b`'s. If either has just one run, nothing can be said about noise."""

    a: str
    b: str
    difference: float
    interval: tuple[float, float] | None
    within_noise: bool | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(PlayedResult):
    opponent: str
    groups: tuple[Group, ...]
    differences: tuple[Difference, ...]
    #: For each setting in which run folders differ, each group's values.
    settings: Mapping[str, Mapping[str, list[str]]]
    #: Each group's mean of the scores that its runs logged against the opponent, if it plays without search.
    curves: Mapping[str, list[Point]]
    #: For each of those groups, the scores themselves.
    logged: Mapping[str, list[Point]]

    def _own_json(self) -> dict[str, Any]:
        return {
            "against": self.opponent,
            "groups": [asdict(group) for group in self.groups],
            "differences": [asdict(difference) for difference in self.differences],
        }


def compare(
    groups: Groups,
    game: Game | str | None = None,
    against: Agents | None = None,
    games: int = 2000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Compare groups of runs. The result has `groups`, `differences`, `warnings` and `to_json()`.

    An error or Ctrl-C has the result of the finished matches as its `partial`, or None.

    Args:
        groups: Patterns or lists of agents that differ in their seed, or a dict of these by name.
        game: A `Game` or its name. A model's file knows its own.
        against: The one opponent, by default the game's strongest baseline.
        games: The games for each run, rounded up so that it has every seat equally often.
        seed: Fixes the deals and every agent's choices.
        positions: Texts of positions, or a file of them, to start from in place of the game's own deals.
        column: The heading or number of the positions' column in that file.
        sample: The runs' networks draw their actions, instead of playing their likeliest. The opponent never does.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where networks run: cpu, cuda, cuda:1, mps or auto.
        workers: How many processes play. The result is the same for any number.
        ray: The address of a Ray cluster to play on, or "local".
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
        workers=workers,
        ray=ray,
    )
    return run_comparison(groups, against, plan, progress)


@command
def run_comparison(
    groups: Groups, against: Agents | None, plan: MatchPlan, progress: Progress | None
) -> Outcome[Comparison]:
    named = _named_groups(groups)
    members = {name: _members(group) for name, group in named.items()}
    entries = list(itertools.chain(*members.values()))
    if not 0 < len(entries) <= limits.MAX_ENTRANTS:
        raise FourfoldError(f"compare takes at least one group, and at most {limits.MAX_ENTRANTS} runs in all")
    runs, opponents = read_lineup(entries, against, plan, default=BASELINES[-1:])
    remaining = iter(runs)
    specs = {name: list(itertools.islice(remaining, len(own))) for name, own in members.items()}
    missing = missing_from(*named.values(), against)
    if len(opponents) > 1:
        raise FourfoldError("compare takes one opponent; run it once for each")
    with Referee(plan, [*runs, *opponents]) as referee:
        rounds = referee.rounds_for(plan.games)
        if rounds < 2:
            raise FourfoldError(f"compare needs at least {2 * referee.game.players} games")
        rival = referee.admit(opponents[0] if opponents else parse_agent(referee.game.baselines[-1]))
        require_separate_seeds(specs)
        settings = differing_settings({name: _folders(own) for name, own in specs.items()})
        pairings = [Pairing(agent=referee.admit(run), opponent=rival, rounds=rounds, seed=referee.seed) for run in runs]
        sheet = Scoresheet(referee, pairings)
        sheet.fill(referee.play(pairings), progress)

    played = _whole_matches(specs, sheet)
    if not played:
        return Outcome(None, sheet.error)
    pairs = itertools.combinations(played, 2)
    logs = {name: read_logs(_folders_without_search(specs[name]), rival.name) for name in played}
    curves = {name: curve for name in played if (curve := mean_curve(logs[name]))}
    comparison = Comparison(
        game=sheet.game,
        seed=sheet.seed,
        positions=sheet.positions,
        missing=missing,
        opponent=rival.name,
        groups=tuple(_group(name, matches) for name, matches in played.items()),
        differences=tuple(_difference(a, b, [*played[a].values()], [*played[b].values()]) for a, b in pairs),
        settings=settings,
        curves=curves,
        logged={name: logged_points(logs[name]) for name in curves},
    )
    return Outcome(comparison, sheet.error)


def _named_groups(groups: Groups) -> dict[str, Agents]:
    named: dict[str, Agents] = {}
    if isinstance(groups, Mapping):
        named = {str(name): group for name, group in groups.items()}
    else:
        listed: list[Any] = list(groups) if isinstance(groups, list | tuple) else [groups]
        for group in listed:
            name = ",".join(map(label, agent_list(group)))
            if listed.count(group) > 1:
                raise FourfoldError(f"the group {name} is given twice")
            named[unused(name, named)] = group
    return named


def _members(group: Agents) -> list[Entry]:
    """Each is called by its whole name, since the patterns of two groups may leave the same part open."""
    entries = distinct_agents(group)  # A run that is named twice is still one seed.
    if not entries:
        raise FourfoldError(f"the group {quoted(group, 200)} matches no run")
    return [entry._replace(label=label(entry.agent)) for entry in entries]


def _whole_matches(specs: dict[str, list[AgentSpec]], sheet: Scoresheet) -> dict[str, dict[AgentSpec, Match]]:
    """Return each group's matches by run. Runs are compared round by round, so one that was cut short is left out."""
    matches = iter(sheet.matches)
    played: dict[str, dict[AgentSpec, Match]] = {}
    for name, runs in specs.items():
        for run in runs:
            match = next(matches)
            if match.is_over:
                played.setdefault(name, {})[run] = match
    return played


def _folders_without_search(runs: list[AgentSpec]) -> list[Path]:
    """A run's log has no scores with search."""
    return _folders([run for run in runs if not run.simulations])


def _folders(runs: list[AgentSpec]) -> list[Path]:
    return [run.run for run in runs if isinstance(run, CheckpointSpec) and run.run]


def _scores(matches: Sequence[Match]) -> Array:
    """Return a table `[run, round]`."""
    return np.array([match.round_scores() for match in matches])


def _group(name: str, played: Mapping[AgentSpec, Match]) -> Group:
    matches = list(played.values())
    mean = float(_scores(matches).mean())
    margin = seed_margin(_scores(matches), distinct=distinct_rounds(matches))
    return Group(
        name=name,
        runs=tuple(run.label for run in played),
        score=mean,
        interval=None if margin is None else (max(mean - margin, 0.0), min(mean + margin, 1.0)),
        results=tuple(match.result() for match in matches),
        checkpoints=tuple(map(checkpoint_of, played)),
    )


def _difference(a: str, b: str, a_matches: list[Match], b_matches: list[Match]) -> Difference:
    a_scores = _scores(a_matches)
    b_scores = _scores(b_matches)
    gap = float(a_scores.mean() - b_scores.mean())
    margin = seed_margin(a_scores, minus=b_scores, distinct=distinct_rounds(a_matches + b_matches))
    if margin is None:
        return Difference(a=a, b=b, difference=gap, interval=None, within_noise=None)
    interval = max(gap - margin, -1.0), min(gap + margin, 1.0)
    return Difference(a=a, b=b, difference=gap, interval=interval, within_noise=abs(gap) <= margin)
