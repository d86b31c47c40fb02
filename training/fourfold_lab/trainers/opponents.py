"""A run's opponents. Its settings store their names, and `<NAME>` for one that was given as an object."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fourfold.agents.specs import AgentLike, AgentSpec, agent_list, label, parse_agent
from fourfold.core import LoadOptions
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.limits import MAX_ENTRANTS
from fourfold_lab.models.load_options import check_load_options
from fourfold_lab.trainers.settings import AGENT_LISTS, Settings


class Opponents:
    """`take` turns the user's agents into names. `settle` then sets `against`, `baselines` and `scoring` to specs."""

    def __init__(self, options: LoadOptions) -> None:
        self._options = options
        self._objects: dict[str, AgentLike] = {}

    def take(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values as they are stored. `against` may also map agents to weights, or list such pairs."""
        values = dict(values)
        against = values.get("against")
        pairs = list(against.items()) if isinstance(against, Mapping) else against
        if isinstance(pairs, list | tuple) and any(isinstance(pair, tuple) for pair in pairs):
            pairs = [pair if isinstance(pair, tuple) and len(pair) == 2 else (pair, 1) for pair in pairs]
            values["against"], values["against_weights"] = zip(*pairs, strict=True)
        return values | {key: list(map(self._name, agent_list(values[key]))) for key in AGENT_LISTS if key in values}

    def settle(self, settings: Settings, sample_is_given: bool) -> None:
        """`sample` is refused for having no effect only if it was given as a keyword, and not by a file."""
        unused = settings.unused()
        names = {key: [] if key in unused else agent_list(settings.options.get(key)) for key in AGENT_LISTS}
        for key, own in names.items():
            whole_number(f"the number of agents in {key}", len(own), 0, MAX_ENTRANTS)
        # Those that sample in training do so when checkpoints are scored, too.
        sampling = names["against"] if settings.options.get("sample") else []
        specs = {name: self._spec(name, name in sampling) for own in names.values() for name in own}
        check_load_options(replace(self._options, sample=sample_is_given), list(specs.values()))
        self.against, self.baselines = ([specs[name] for name in names[key]] for key in ("against", "baselines"))
        self.scoring = {name: specs[name] for name in names["eval_against"]}
        self.weights = [float(weight) for weight in settings.options.get("against_weights", "").split(",") if weight]
        if self.weights and len(self.weights) != len(self.against):
            raise FourfoldError(
                f"{len(self.weights)} weights were given for {len(self.against)} opponents in --against"
            )
        if not self.scoring:
            raise FourfoldError("eval_against must name at least one opponent")

    def _name(self, agent: AgentLike) -> str:
        if isinstance(agent, str | os.PathLike):
            return os.fspath(agent)
        name = f"<{label(agent).replace(',', ' ')}>"
        while self._objects.setdefault(name, agent) is not agent:
            name = name[:-1] + "'>"
        return name

    def _spec(self, name: str, sample: bool) -> AgentSpec:
        if name.startswith("<") and name not in self._objects:
            raise FourfoldError(
                f"the opponent {name} was an object, which no file holds; give it again, as in train(against=...)"
            )
        return parse_agent(self._objects.get(name, name), replace(self._options, sample=sample))
