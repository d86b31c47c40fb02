"""A second instance of an agent, which can be asked about positions without any effect on the one that plays."""

from __future__ import annotations

import copy
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.agents.checks import CheckedAgent
from fourfold.arrays import Array
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import AgentError, error_text
from fourfold.core.game import Game
from fourfold_lab.evaluation.contestants import Contestant


class AgentCopy:
    """Call it with a seed to get the instance. It pickles as a `Contestant` does."""

    def __init__(self, agent: Any, playing: Contestant, game: Game, options: LoadOptions, folder: Path) -> None:
        is_name = isinstance(agent, str | os.PathLike)
        self._contestant = Contestant(
            agent if is_name else _deep_copy(agent, playing.name), game, options, folder=folder
        )
        if (instance := self._contestant.seeded(0).agent) is playing.seeded(0).agent:  # A factory that has only one.
            self._contestant = Contestant(_deep_copy(instance, playing.name), game, options)
        self._contestant.name = playing.name

    def __call__(self, seed: int) -> _WithOwnGenerators:
        return _WithOwnGenerators(self._contestant.name, lambda: self._contestant.seeded(seed), seed)


def _deep_copy(agent: Any, name: str) -> Any:
    try:
        return copy.deepcopy(agent)
    except Exception as error:
        raise AgentError(
            f"agent {name} cannot be copied ({error_text(error)}); name a module:factory that makes a new one"
        ) from error


class _WithOwnGenerators:
    """Swaps the global generators for its own during each call, for an agent that draws from those."""

    def __init__(self, name: str, make: Callable[[], CheckedAgent], seed: int) -> None:
        self.name = name
        self._states: list[Any] = [random.Random(seed).getstate(), np.random.RandomState(seed).get_state()]
        if torch := sys.modules.get("torch"):
            self._states.append(torch.Generator().manual_seed(seed).get_state())
        self._agent: CheckedAgent = self._apart(make)

    def act(self, observations: Array, action_masks: Array) -> Array:
        actions: Array = self._apart(lambda: self._agent.act(observations, action_masks))
        return actions

    def _apart(self, call: Callable[[], Any]) -> Any:
        self._swap()
        try:
            return call()
        finally:
            self._swap()

    def _swap(self) -> None:
        generators: list[tuple[Any, Any]] = [
            (random.getstate, random.setstate),
            (np.random.get_state, np.random.set_state),
        ]
        if len(self._states) > len(generators):
            generators.append((sys.modules["torch"].get_rng_state, sys.modules["torch"].set_rng_state))
        own, self._states = self._states, [get() for get, _ in generators]
        for (_, put), state in zip(generators, own, strict=True):
            put(state)
