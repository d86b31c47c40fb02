"""Compares groups of runs that differ in their seed. All play the same deals."""

from __future__ import annotations

import contextlib
import glob
import itertools
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fourfold.agents.names import label, split_budget
from fourfold.arrays import Array
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, shown, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_ENTRANTS, MAX_SEED
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.evaluation import agent_list, game_json
from fourfold_lab.evaluation.matches import Pairing, Referee
from fourfold_lab.evaluation.position_files import Positions, PositionSet, position_set
from fourfold_lab.evaluation.results import MatchResult, Played, keeping_partial
from fourfold_lab.evaluation.seed_intervals import seed_margin
from fourfold_lab.models.loading import game_of
from fourfold_lab.parallel.workers import Workers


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


@dataclass(frozen=True)
class Difference:
    """Group `a`'s score minus group `b`'s. If either has just one run, nothing can be said about noise."""

    a: str
    b: str
    difference: float
    interval: tuple[float, float] | None
    within_noise: bool | None


@dataclass(frozen=True)
class Comparison:
    game: Game
    opponent: str
    seed: int
    groups: tuple[Group, ...]
    differences: tuple[Difference, ...]
    positions: PositionSet | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            **game_json(self.game, self.positions),
            "against": self.opponent,
            "seed": self.seed,
            "groups": [asdict(group) for group in self.groups],
            "differences": [asdict(difference) for difference in self.differences],
        }


def named_groups(groups: Any) -> dict[str, list[Any]]:
    """Take groups in a list, or by their names. A group is a pattern such as `runs/a-*`, or a list of agents."""
    if isinstance(groups, Mapping):
        named = {str(name): _members(group) for name, group in groups.items()}
    else:
        listed = list(groups) if isinstance(groups, list | tuple) else [groups]
        named = {",".join(map(label, agent_list(group))): _members(group) for group in listed}
        if len(named) < len(listed):
            raise FourfoldError("two groups have the same name; give each group once")
    if not named or sum(map(len, named.values())) > MAX_ENTRANTS:
        raise FourfoldError(f"compare takes at least one group, and at most {MAX_ENTRANTS} runs in all")
    return named


def _members(group: Any) -> list[Any]:
    members: dict[object, Any] = {}  # A run that is named twice is still one seed.
    for member in agent_list(group):
        if not isinstance(member, str | os.PathLike):
            members[id(member)] = member
            continue
        pattern, simulations = split_budget(os.path.expanduser(member))  # noqa: PTH111
        is_pattern = glob.has_magic(pattern) and not os.path.exists(pattern)  # noqa: PTH110
        for path in sorted(glob.glob(pattern)) if is_pattern else [pattern]:  # noqa: PTH207
            members[os.path.realpath(path), simulations] = f"{path}@{simulations}" if simulations else path
    if not members:
        raise FourfoldError(f"the group {shown(group, 200)} matches no run")
    return list(members.values())


def compare(
    groups: Any,
    game: Game | str | None = None,
    against: Any = None,
    games: int = 2000,
    seed: int = 0,
    *,
    positions: Positions | None = None,
    column: str | None = None,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> Comparison:
    """Play `games` with every run against one opponent, by default the game's strongest baseline."""
    named, seed = named_groups(groups), whole_number("seed", seed, 0, MAX_SEED)
    agents, opponents = list(itertools.chain(*named.values())), [] if against is None else agent_list(against)
    if against is not None and len(opponents) != 1:
        raise FourfoldError("compare takes one opponent; run it once for each")
    game = game_of([*agents, *opponents], game, options)
    points, deal_scores = np.array([1, 1 / game.players, 0]), []

    def on_played(played: Played) -> None:
        deal_scores.append(points[played.outcomes].mean(axis=0))

    starts = position_set(positions, game, column)
    referee = Referee(game, Workers(workers, ray), starts, None, progress, on_played=on_played)
    games, results = referee.whole_deals(games), list[MatchResult]()
    if games < 2 * game.players:
        raise FourfoldError(f"compare needs at least {2 * game.players} games")

    def so_far() -> Comparison:
        """Summarise the runs that have played."""
        scores = np.concatenate(deal_scores)[: len(results) * games // game.players].reshape(len(results), -1)
        if starts:  # A position's deals may all go alike, so it counts as one.
            scores = scores.reshape(len(results), -1, len(starts.texts)).mean(axis=1)
        ends = dict(zip(named, itertools.accumulate(map(len, named.values())), strict=True))
        rows = {
            name: slice(first, end) for name, end in ends.items() if (first := end - len(named[name])) < len(results)
        }
        done = [_group(name, named[name], scores[own], results[own]) for name, own in rows.items()]
        differences = [_difference(a, b, scores[rows[a]], scores[rows[b]]) for a, b in itertools.combinations(rows, 2)]
        return Comparison(game, rival.name, seed, tuple(done), tuple(differences), starts)

    loading = LoadOptions(False, trust_code, device, vecnormalize)
    with contextlib.chdir(referee.folder), keeping_partial(lambda _: so_far() if results else None):
        rival = Contestant([*game.baselines, *opponents][-1], game, loading)
        runs = [Contestant(agent, game, replace(loading, sample=sample), folder=referee.folder) for agent in agents]
        with referee.workers:
            results.extend(referee.matches([Pairing(run, rival, seed) for run in runs], games))
    return so_far()


def _group(name: str, runs: list[Any], scores: Array, results: list[MatchResult]) -> Group:
    mean, margin = float(scores.mean()), seed_margin(scores)
    interval = None if margin is None else (max(mean - margin, 0.0), min(mean + margin, 1.0))
    return Group(name, tuple(map(label, runs[: len(results)])), mean, interval, tuple(results))


def _difference(a: str, b: str, a_scores: Array, b_scores: Array) -> Difference:
    gap, margin = float(a_scores.mean() - b_scores.mean()), seed_margin(a_scores, b_scores)
    if margin is None:
        return Difference(a, b, gap, None, None)
    return Difference(a, b, gap, (max(gap - margin, -1.0), min(gap + margin, 1.0)), abs(gap) <= margin)
