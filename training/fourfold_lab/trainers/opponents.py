"""A run's opponents. Its settings store their names, and `<NAME>` for one that was given as an object."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fourfold.agents.specs import AgentLike, AgentSpec, agent_list, label, parse_agent
from fourfold.core import LoadOptions
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.limits import MAX_ENTRANTS
from fourfold_lab.trainers.settings import AGENT_LISTS, Settings


@dataclass(frozen=True)
class NamedKeywords:
    """Keywords of `train` in which a name stands for each agent that was given as an object."""

    values: Mapping[str, Any]
    #: Those objects, by their names.
    objects: Mapping[str, AgentLike]


@dataclass(frozen=True)
class Opponents:
    """The agents that a run's settings name."""

    against: tuple[AgentSpec, ...]
    baselines: tuple[AgentSpec, ...]
    #: Those of `eval_against`, by their names.
    scoring: Mapping[str, AgentSpec]


def with_separate_weights(values: Mapping[str, Any]) -> dict[str, Any]:
    """Where `against` maps agents to weights, or lists such pairs, move the weights to `against_weights`."""
    against = values.get("against")
    if isinstance(against, Mapping):
        pairs = list(against.items())
    elif isinstance(against, list | tuple) and any(map(_is_pair, against)):
        pairs = [entry if _is_pair(entry) else (entry, 1) for entry in against]
    else:
        return dict(values)
    if "against_weights" in values:
        raise FourfoldError("against_weights has no effect here: against holds the weights")
    agents = [agent for agent, _ in pairs]
    weights = [weight for _, weight in pairs]
    return {**values, "against": agents, "against_weights": weights}


def _is_pair(entry: object) -> bool:
    return isinstance(entry, tuple) and len(entry) == 2


def name_objects(keywords: Mapping[str, Any]) -> NamedKeywords:
    objects: dict[str, AgentLike] = {}

    def name_of(agent: AgentLike) -> str:
        if isinstance(agent, str | os.PathLike):
            return os.fspath(agent)
        # A resumed run finds its objects by these names, so their spelling must not change.
        stem = label(agent).replace(",", " ")
        while objects.get(f"<{stem}>", agent) is not agent:
            stem += "'"
        objects[f"<{stem}>"] = agent
        return f"<{stem}>"

    values = with_separate_weights(keywords)
    for key in AGENT_LISTS:
        if key in values:
            values[key] = [name_of(agent) for agent in agent_list(values[key])]
    return NamedKeywords(values=values, objects=objects)


def find_opponents(settings: Settings, objects: Mapping[str, AgentLike], loading: LoadOptions) -> Opponents:
    """Read the agents that the settings name. Each of the `loading` options must have an effect on one of them."""
    from fourfold_lab.models.load_options import check_load_options  # It loads numba, which `--help` does not need.

    against = _names_in_use(settings, "against")
    eval_against = _names_in_use(settings, "eval_against")
    baselines = _names_in_use(settings, "baselines")
    if not eval_against:
        raise FourfoldError("eval_against must name at least one opponent")

    # Those that sample in training do so when checkpoints are scored, too.
    sampling = against if settings.options.get("sample") else []
    specs = {}
    for name in dict.fromkeys([*against, *eval_against, *baselines]):
        if name.startswith("<") and name not in objects:
            raise FourfoldError(
                f"the opponent {name} was an object, which no file holds; give it again, as in train(against=...)"
            )
        specs[name] = parse_agent(objects.get(name, name), replace(loading, sample=name in sampling))
    check_load_options(loading, list(specs.values()))

    return Opponents(
        against=tuple(specs[name] for name in against),
        baselines=tuple(specs[name] for name in baselines),
        scoring={name: specs[name] for name in eval_against},
    )


def _names_in_use(settings: Settings, key: str) -> list[str]:
    """Return the agents in a setting, or none if the trainer lacks that setting or has no use for it."""
    if key in settings.unused():
        return []
    names: list[str] = settings.options.get(key, [])
    whole_number(f"the number of agents in {key}", len(names), 0, MAX_ENTRANTS)
    return names
