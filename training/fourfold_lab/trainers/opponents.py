"""A run's opponents. Its settings hold their names, and `<NAME>` for one that was given as an object."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fourfold.agents.names import checked_agent, label, make_agent
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError
from fourfold.core.game import Game
from fourfold.core.seeding import child_seed
from fourfold_lab.evaluation.evaluation import agent_list
from fourfold_lab.trainers.settings import Settings, VersusSettings

#: The settings that list agents.
AGENT_LISTS = ("against", "eval_against", "baselines")


class Opponents:
    def __init__(self, options: LoadOptions) -> None:
        self._options = options
        self._objects: dict[str, Any] = {}

    def named(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Return settings with names for agents. `against` may also map agents to weights, or list such pairs."""
        settings = dict(settings)
        against = settings.get("against")
        pairs = list(against.items()) if isinstance(against, Mapping) else against
        if isinstance(pairs, list | tuple) and any(isinstance(pair, tuple) for pair in pairs):
            pairs = [pair if isinstance(pair, tuple) and len(pair) == 2 else (pair, 1) for pair in pairs]
            settings["against"], settings["against_weights"] = zip(*pairs, strict=True)
        for key in (key for key in AGENT_LISTS if key in settings):
            settings[key] = [self._name(agent) for agent in agent_list(settings[key])]
        return settings

    def for_training(self, game: Game, settings: Settings, seed: int) -> tuple[list[Any], list[float] | None]:
        """Return the agents that replace self-play, seeded, and their weights."""
        if not isinstance(settings, VersusSettings):
            return [], None
        options, names = replace(self._options, sample=settings.sample), agent_list(settings.against)
        weights = [float(weight) for weight in settings.against_weights.split(",") if weight]
        if weights and len(weights) != len(names):
            raise FourfoldError(f"{len(weights)} weights were given for {len(names)} opponents in --against")
        agents = [
            checked_agent(self._given(name), game, child_seed(seed, index), options) for index, name in enumerate(names)
        ]
        for index, agent in enumerate(agents):
            agent.seed(child_seed(seed, index))
        return agents, weights or None

    def for_scoring(self, game: Game, settings: Settings) -> dict[str, Any]:
        """Return what `evaluate` needs for each opponent. Those met in training sample here if they do there."""
        sampling = agent_list(settings.against) if isinstance(settings, VersusSettings) and settings.sample else []
        if not (names := agent_list(settings.eval_against)):
            raise FourfoldError("eval_against must name at least one opponent")
        return {
            name: make_agent(self._given(name), game, 0, replace(self._options, sample=True))
            if name in sampling
            else self._given(name)
            for name in names
        }

    def _name(self, agent: Any) -> str:
        if isinstance(agent, str | os.PathLike):
            return str(os.fspath(agent))
        make_agent(agent, None, None, self._options)  # This refuses what is no agent.
        name = f"<{label(agent).replace(',', ' ')}>"
        while self._objects.setdefault(name, agent) is not agent:
            name = name[:-1] + "'>"
        return name

    def _given(self, name: str) -> Any:
        if name.startswith("<") and name not in self._objects:
            raise FourfoldError(
                f"the opponent {name} was an object, which no file holds; give it again, as in train(against=...)"
            )
        return self._objects.get(name, name)
