"""The agents in a match."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.names import label, make_agent
from fourfold.core.agent import LoadOptions
from fourfold.core.game import Game
from fourfold_lab.evaluation.recipes import Recipe, recipe_for

#: The agents that this process has built as a worker, the latest used last.
_built: dict[str, CheckedAgent] = {}
_MOST_BUILT = 16


class Contestant:
    """An agent, given by name or as an object, that plays each job of a match from that job's seed.

    It pickles as a recipe, from which each worker builds its own agent, once. Names are looked up in `folder`.
    """

    def __init__(
        self, agent: Any, game: Game, options: LoadOptions, may_forfeit: bool = False, folder: Path | None = None
    ) -> None:
        self.name, self._folder = label(agent), folder or Path.cwd()
        self._given, self._game, self._options, self._may_forfeit = agent, game, options, may_forfeit
        self._recipe: Recipe | None = None
        self._agent: CheckedAgent | None = self._make(0)
        # A factory whose agent has no `seed` is the only way in for one, so it is called for each job.
        self._remade = isinstance(agent, str) and not hasattr(self._agent.agent, "seed")

    def __getstate__(self) -> dict[str, Any]:
        with self._in_folder():
            self._recipe = self._recipe or recipe_for(self._given, self._options)
        return {**self.__dict__, "_given": None, "_agent": None}

    def seeded(self, seed: int) -> CheckedAgent:
        if self._remade:
            return self._make(seed)
        agent = self._agent or self._checked(self._kept())
        agent.seed(seed)
        return agent

    def _in_folder(self) -> contextlib.AbstractContextManager[None]:
        """Go back to the folder for a moment, if an agent has left it."""
        has_left = Path.cwd() != self._folder and self._folder.is_dir()
        return contextlib.chdir(self._folder) if has_left else contextlib.nullcontext()

    def _make(self, seed: int) -> CheckedAgent:
        with self._in_folder():
            if self._given is None and self._recipe:
                return self._checked(self._recipe.build(self._game, seed, self._options))
            return self._checked(make_agent(self._given, self._game, seed, self._options))

    def _checked(self, agent: Any) -> CheckedAgent:
        agent = agent.agent if isinstance(agent, CheckedAgent) else agent
        return CheckedAgent(agent, self.name, self._game, self._may_forfeit)

    def _kept(self) -> CheckedAgent:
        assert self._recipe
        key = self._recipe.key
        _built[key] = _built.pop(key) if key in _built else self._make(0)
        if len(_built) > _MOST_BUILT:
            del _built[next(iter(_built))]
        return _built[key]
