"""Reads the agents of a command, and settles the game that they play."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from fourfold.agents.settling import settle_game
from fourfold.agents.specs import Agents, AgentSpec, Entry, matching_agents, parse_agent
from fourfold.core import Game, LoadOptions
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
    label = spec.label if spec.chosen_file else entry.label
    return replace(spec, label=label, runs_in_its_folder=runs_in_its_folder)


def read_opponents(against: Agents | None, plan: MatchPlan) -> list[AgentSpec]:
    """Opponents never sample. If none are given, the list is empty."""
    entries = matching_agents(against)
    if against is not None and not entries:
        raise FourfoldError("name at least one opponent")
    unsampled = replace(plan, loading=replace(plan.loading, sample=False))
    return [read_entry(entry, unsampled) for entry in entries]


def numbered(specs: Sequence[AgentSpec], taken: Sequence[str] = ()) -> list[AgentSpec]:
    """Give a number to each label that is `taken`, or that an earlier spec has."""
    labels = list(taken)
    distinct = []
    for spec in specs:
        labels.append(unused(spec.label, " #{}", labels))
        distinct.append(replace(spec, label=labels[-1]))
    return distinct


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
