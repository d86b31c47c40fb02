"""Reads the agents of a command, and settles the game that they play."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from fourfold.agents.settling import settle_game
from fourfold.agents.specs import Agents, AgentSpec, Entry, label, matching_agents, parse_agent
from fourfold.core import Game, LoadOptions
from fourfold.core.agent import BASELINES
from fourfold.core.conformance import checked_briefly
from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.plan import MatchPlan
from fourfold_lab.evaluation.results import Scored
from fourfold_lab.models.load_options import check_load_options
from fourfold_lab.models.model_specs import CheckpointSpec, ZipSpec
from fourfold_lab.printing import unused


@dataclass(frozen=True, eq=False)
class _UnreadableSpec(AgentSpec):
    """Puts off its error until it is loaded, where that is a fault like any other."""

    error: FourfoldError

    def _make(self, game: Game | None, seed: int | None) -> NoReturn:
        raise self.error


def read_entry(entry: Entry, plan: MatchPlan) -> AgentSpec:
    try:
        spec = parse_agent(entry.agent, plan.loading)
    except FourfoldError as error:
        if not plan.faults_forfeit:
            raise
        return _UnreadableSpec(error, name=entry.label, label=entry.label)
    runs_in_its_folder = entry.is_matched and spec.code_folder is not None
    own_label = spec.label if spec.chosen_file else entry.label
    return replace(spec, label=own_label, runs_in_its_folder=runs_in_its_folder)


def read_lineup(
    agents: Sequence[Entry], against: Agents | None, plan: MatchPlan, default: Sequence[str] = BASELINES
) -> tuple[list[AgentSpec], list[AgentSpec]]:
    """Read some agents and their opponents, so that different ones have different labels. Opponents never sample.

    If no opponents are given, their list is empty, and the names of those that play by `default` are kept free.
    """
    opponents = matching_agents(against)
    if against is not None and not opponents:
        raise FourfoldError("name at least one opponent")
    labels = _distinct_labels([*agents, *(opponents or map(Entry.of, default))])

    def read(entries: Sequence[Entry], plan: MatchPlan) -> list[AgentSpec]:
        return [read_entry(entry._replace(label=labels[_identity(entry)]), plan) for entry in entries]

    unsampled = replace(plan, loading=replace(plan.loading, sample=False))
    return read(agents, plan), read(opponents, unsampled)


def _distinct_labels(entries: Sequence[Entry]) -> dict[Hashable, str]:
    """Return the labels by `_identity`. Objects are numbered last, so that none takes the name of a baseline."""
    labels: dict[Hashable, str] = {}
    for entry in sorted(entries, key=lambda entry: not entry.is_named):
        if _identity(entry) not in labels:
            labels[_identity(entry)] = unused(entry.label, labels.values())
    return labels


def _identity(entry: Entry) -> Hashable:
    """Return what is equal for one name, or one object, that is entered twice."""
    return (entry.label, label(entry.agent)) if entry.is_named else id(entry.agent)


def numbered(specs: Sequence[AgentSpec], taken: Sequence[str] = ()) -> list[AgentSpec]:
    """Give a number to each label that is `taken`, or that an earlier spec has. fourfold's own agents come first."""
    labels = [spec.label for spec in specs]
    seen = set(taken)
    for index in sorted(range(len(specs)), key=lambda index: not specs[index].is_ours):
        if labels[index] in seen:
            labels[index] = unused(labels[index], {*seen, *labels})
        seen.add(labels[index])
    return [replace(spec, label=label) for spec, label in zip(specs, labels, strict=True)]


def checkpoint_of(spec: AgentSpec) -> Scored | None:
    """Return the file that plays for an agent, if that is a checkpoint or a zip."""
    if isinstance(spec, CheckpointSpec):
        return Scored(file=str(spec.checkpoint.path), steps=spec.checkpoint.training.get("steps"))
    if isinstance(spec, ZipSpec) and spec.path:
        return Scored(file=str(spec.path), steps=spec.archive.steps)
    return None


def game_of(
    specs: Sequence[AgentSpec], game: Game | str | None, options: Mapping[str, Any], loading: LoadOptions
) -> Game:
    """Settle the game that these agents play, and refuse a load option that none of them uses."""
    settled = checked_briefly(settle_game(specs, game, options))
    check_load_options(loading, specs)
    return settled
