"""Instances of one agent, lent out so that a game never waits for another game's move."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.names import checked_agent, label
from fourfold.core.agent import LoadOptions
from fourfold.core.game import Game
from fourfold_lab.evaluation.labels import short_labels


class AgentPool:
    """Adds an instance only when all are busy, so that open games do not each hold a search tree or network."""

    def __init__(self, agent: Any, game: Game, options: LoadOptions | None = None) -> None:
        self.name = label(agent)
        (self.label,) = short_labels([self.name])
        self._agent, self._game, self._options = agent, game, options
        self._idle: list[CheckedAgent] = []

    @contextmanager
    def lend(self, seed: int) -> Iterator[CheckedAgent]:
        try:
            agent = self._idle.pop()
        except IndexError:
            agent = checked_agent(self._agent, self._game, seed, self._options)
        agent.seed(seed)
        try:
            yield agent
        finally:
            self._idle.append(agent)
