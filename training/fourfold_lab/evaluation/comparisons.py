"""Compares groups of runs that differ in their seed. All play the same deals."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.agents.specs import AgentLike, Agents, AgentSpec, agent_list, distinct_agents, label, parse_agent
from fourfold.core import AnyPath, Array, Game, LoadOptions, borrows_arguments, limits
from fourfold.core.errors import FourfoldError, quoted, warn
from fourfold_lab.evaluation import results as views
from fourfold_lab.evaluation.curves import Chart, Point
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.evaluation.matches import Match, distinct_deals
from fourfold_lab.evaluation.position_files import Positions, PositionSet
from fourfold_lab.evaluation.referee import Pairing, Progress, Referee
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.results import MatchResult, Result
from fourfold_lab.evaluation.seeds import require_separate_seeds
from fourfold_lab.evaluation.statistics import Z_95, padded_moments, seed_margin, t_95
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.model_specs import CheckpointSpec
from fourfold_lab.printing import decimal

#: By their names, or in a list. A group is a pattern such as `runs/a-*`, or several agents.
Groups = Mapping[str, Agents] | Sequence[Agents] | AgentLike


@dataclass(frozen=True)
class Scored:
    """The checkpoint that played for a run."""

    file: str
    steps: int | None


@dataclass(frozen=True)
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
    checkpoints: tuple[Scored | None, ...] = ()


@dataclass(frozen=True)
class Difference:
    """Group `a`'s score minus group `b`'s. If either has just one run, nothing can be said about noise."""

    a: str
    b: str
    difference: float
    interval: tuple[float, float] | None
    within_noise: bool | None


@dataclass(frozen=True)
class Comparison(Result):
    game: Game
    opponent: str
    seed: int
    groups: tuple[Group, ...]
    differences: tuple[Difference, ...]
    positions: PositionSet | None = None
    #: For each setting in which run folders differ, each group's values.
    settings: Mapping[str, Mapping[str, list[str]]] | None = None
    #: Each group's mean of the scores that its runs logged against the opponent, if it plays without search.
    curves: Mapping[str, list[Point]] | None = None

    def _json(self) -> dict[str, Any]:
        return {
            **views.setup_json(self.game, self.seed, self.positions),
            "against": self.opponent,
            "groups": [asdict(group) for group in self.groups],
            "differences": [asdict(difference) for difference in self.differences],
        }

    def _sections(self) -> list[Section]:
        game, groups = self.game, self.groups
        labels, full_names = views.labelled([*(group.name for group in groups), self.opponent])
        rows = [
            (
                labels[group.name],
                str(len(group.runs)),
                decimal(group.score),
                "–".join(map(decimal, group.interval)) if group.interval else "none",
                " ".join(decimal(result.score) for result in group.results),
            )
            for group in groups
        ]
        note = f"{groups[0].results[0].games:,} games a run. {views.method_note(game, self.seed, self.positions)}"
        note += " Intervals cover both training seeds and games."
        if not all(group.interval for group in groups):
            note += " One run gives no interval over seeds: train more, and name them in one quoted pattern."
        estimates = [Estimate(labels[each.name], each.score, each.interval or (each.score,) * 2) for each in groups]
        table = Table(("group", "runs", "score", "95% interval", "each run"), rows)
        runs = [
            (
                labels[group.name],
                run,
                *((own.file, f"{own.steps or 0:,}") if own else ("-", "-")),
                decimal(result.score),
            )
            for group in groups
            for run, own, result in zip(group.runs, group.checkpoints, group.results, strict=False)
        ]
        differences = [_difference_row(difference, labels) for difference in self.differences]
        settings = [
            (name, *(" | ".join(own[group.name]) for group in groups)) for name, own in (self.settings or {}).items()
        ]
        chart = Chart("", {labels[name]: curve for name, curve in (self.curves or {}).items()}, mark=1 / game.players)
        logged = (
            f"With --report: each group's mean of the scores against {labels[self.opponent]} that its runs logged, "
            "with a 95% band over seeds. Runs log no scores with search, so a group that searches has no curve."
        )
        return [
            Section(f"Against {labels[self.opponent]} in {game}", table, note, Plot(estimates, 0, 1, mark=chart.mark)),
            Section("Differences", Table(("a", "b", "a - b", "95% interval", "verdict"), differences)),
            Section("Runs", Table(("group", "run", "checkpoint", "steps", "score"), runs, is_text=True)),
            Section("Settings that differ", Table(("setting", *(labels[group.name] for group in groups)), settings)),
            *([Section("Learning curves", note=logged, chart=chart)] if chart.curves else []),
            views.masked_section(
                (labels[each.name], result.masked_choices) for each in groups for result in each.results
            ),
            full_names,
        ]


def _difference_row(gap: Difference, labels: dict[str, str]) -> tuple[str, ...]:
    a, b = labels[gap.a], labels[gap.b]
    verdicts = {
        None: "unknown: one run gives no interval over seeds",
        True: "within noise",
        False: f"{a if gap.difference > 0 else b} is better",
    }
    interval = " to ".join(decimal(end, sign="+") for end in gap.interval) if gap.interval else "none"
    return a, b, decimal(gap.difference, sign="+"), interval, verdicts[gap.within_noise]


def _named_groups(groups: Groups) -> dict[str, list[AgentLike]]:
    if isinstance(groups, Mapping):
        named = {str(name): _members(group) for name, group in groups.items()}
    else:
        listed: list[Any] = list(groups) if isinstance(groups, list | tuple) else [groups]
        named = {",".join(map(label, agent_list(group))): _members(group) for group in listed}
        if len(named) < len(listed):
            raise FourfoldError("two groups have the same name; give each group once")
    if not named or sum(map(len, named.values())) > limits.MAX_ENTRANTS:
        raise FourfoldError(f"compare takes at least one group, and at most {limits.MAX_ENTRANTS} runs in all")
    return named


def _members(group: Agents) -> list[AgentLike]:
    if not (members := distinct_agents(group)):  # A run that is named twice is still one seed.
        raise FourfoldError(f"the group {quoted(group, 200)} matches no run")
    return members


@borrows_arguments(evaluate)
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
    """Compare `groups` of runs: patterns or lists of agents, or a dict of these by name. The result has `differences`.

    Every run plays the same `games` against one opponent: `against`, or else the game's strongest baseline.
    """
    named = _named_groups(groups)
    loading = LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize)
    if against is not None and len(agent_list(against)) != 1:
        raise FourfoldError("compare takes one opponent; run it once for each")
    with Referee(seed, workers, ray, None, progress) as referee:
        specs = {name: [parse_agent(member, loading) for member in members] for name, members in named.items()}
        runs = list(itertools.chain(*specs.values()))
        opponents = [parse_agent(each, replace(loading, sample=False)) for each in agent_list(against)]
        game = referee.settle([*runs, *opponents], loading, game, options, positions, column)
        if (games := referee.whole_deals(games)) < 2 * game.players:
            raise FourfoldError(f"compare needs at least {2 * game.players} games")
        rival = referee.contestant(opponents[0] if opponents else parse_agent(game.baselines[-1]))
        require_separate_seeds(specs)
        stored = {name: [run for run in own if isinstance(run, CheckpointSpec)] for name, own in specs.items()}
        settings = _differing_settings({name: [run.run for run in own if run.run] for name, own in stored.items()})
        curves = {name: curve for name, own in stored.items() if (curve := _mean_curve(own, rival.name))}

        def summarise(matches: list[Match]) -> Comparison:
            waiting = iter(matches)
            played = {name: own for name in specs if (own := list(itertools.islice(waiting, len(specs[name]))))}
            done = tuple(_group(name, specs[name][: len(own)], own) for name, own in played.items())
            gaps = tuple(_difference(a, b, played[a], played[b]) for a, b in itertools.combinations(played, 2))
            drawn = {name: curve for name, curve in curves.items() if name in played}
            return Comparison(game, rival.name, referee.seed, done, gaps, referee.positions, settings, drawn)

        return referee.run([Pairing(referee.contestant(run), rival, referee.seed) for run in runs], games, summarise)


def _table(matches: list[Match]) -> Array:
    return np.array([match.deal_scores for match in matches])


def _group(name: str, runs: list[AgentSpec], matches: list[Match]) -> Group:
    mean, margin = float(_table(matches).mean()), seed_margin(_table(matches), None, distinct_deals(matches))
    interval = None if margin is None else (max(mean - margin, 0.0), min(mean + margin, 1.0))
    files = [run.checkpoint if isinstance(run, CheckpointSpec) else None for run in runs]
    scored = tuple(Scored(str(file.path), file.training.get("steps")) if file else None for file in files)
    return Group(name, tuple(map(label, runs)), mean, interval, tuple(match.result for match in matches), scored)


def _difference(a: str, b: str, a_matches: list[Match], b_matches: list[Match]) -> Difference:
    a_scores, b_scores, distinct = _table(a_matches), _table(b_matches), distinct_deals(a_matches + b_matches)
    gap, margin = float(a_scores.mean() - b_scores.mean()), seed_margin(a_scores, b_scores, distinct)
    if margin is None:
        return Difference(a, b, gap, None, None)
    return Difference(a, b, gap, (max(gap - margin, -1.0), min(gap + margin, 1.0)), abs(gap) <= margin)


def _differing_settings(folders: dict[str, list[Path]]) -> dict[str, dict[str, list[str]]]:
    """Find the settings in which run folders differ. Within one group, the seed should be the only one."""
    known = {group: list(filter(None, map(layout.settings, own))) for group, own in folders.items()}
    differing = {}
    for name in dict.fromkeys(name for runs in known.values() for settings in runs for name in settings):
        values = {group: list(dict.fromkeys(str(run.get(name, "-")) for run in runs)) for group, runs in known.items()}
        if name != "seed" and len(set(itertools.chain(*values.values()))) > 1:
            differing[name] = values
        for group, own in values.items():
            if name != "seed" and len(own) > 1:
                warn(f"Runs in {group} differ in {name} too.")
    return differing


def _mean_curve(runs: list[CheckpointSpec], opponent: str) -> list[Point]:
    logs = {run.run: layout.logged_scores(run.run, opponent) for run in runs if run.run and not run.simulations}
    if not (curves := [np.array(log).T for log in logs.values() if len(log) > 1]):
        return []
    steps = np.linspace(0, min(curve[0, -1] for curve in curves), 61)
    scores = np.array([np.interp(steps, *curve) for curve in curves])
    means = scores.mean(axis=0)
    if len(curves) == 1:
        return list(map(Point, steps, means))
    # Curves that cross have no spread there. So it is averaged over nearby steps, and is never below the games' own.
    nearby = np.abs(steps[:, None] - steps) <= steps[-1] / 5
    spread = nearby @ scores.var(axis=0, ddof=1) / nearby.sum(axis=1)
    games = sum(layout.settings(folder).get("eval_games", 1) for folder in logs)
    by_games = [Z_95 * padded_moments(games, mean * games, mean * games)[1] ** 0.5 for mean in means]
    margins = np.maximum(t_95(len(curves) - 1) * np.sqrt(spread / len(curves)), by_games)
    return [Point(x, y, (y - margin, y + margin)) for x, y, margin in zip(steps, means, margins, strict=True)]
