"""The agents in a match, and the game that they are to play."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from fourfold.agents import LoadOptions
from fourfold.agents.checks import CheckedAgent
from fourfold.agents.naming import checked_agent, label, make_agent, split_budget
from fourfold.errors import FourfoldError
from fourfold.games import Game, find_game
from fourfold_lab.loaders import stored_game


class Contestant:
    """An agent, given by name or as an object, that plays each share of a match from a seed of that share's own."""

    def __init__(self, agent: Any, game: Game, options: LoadOptions, may_forfeit: bool = False) -> None:
        self.name = label(agent)
        self._given, self._game, self._options, self._may_forfeit = agent, game, options, may_forfeit
        self._agent = self._make(0)

    def _make(self, seed: int) -> CheckedAgent:
        return checked_agent(self._given, self._game, seed, self._options, self._may_forfeit)

    def seeded(self, seed: int) -> CheckedAgent:
        if not hasattr(self._agent.agent, "seed"):  # A user's factory is then the only way in for a seed.
            return self._make(seed)
        self._agent.seed(seed)
        return self._agent


def game_of(agents: Iterable[Any], game: Game | str | None, options: Mapping[str, Any]) -> Game:
    """Settle the game. What is not given comes from the first agent that knows its own, such as a checkpoint."""
    if isinstance(game, Game):
        return find_game(game, **options)
    agents = list(agents)
    named = None if game is None else find_game(game, **options)
    for agent in agents:
        is_name = isinstance(agent, str | os.PathLike)
        own = stored_game(split_budget(os.fspath(agent))[0]) if is_name else getattr(agent, "game", None)
        if isinstance(own, Game) and (named is None or named.id == own.id):
            return find_game(own, **options)
    if named is not None:
        return named
    own = getattr(make_agent(agents[0], None, 0, LoadOptions()), "game", None)  # This names a misspelt agent.
    if not isinstance(own, Game):
        raise FourfoldError(f"agent {label(agents[0])} needs a game: give one, as with --game quarto")
    return find_game(own, **options)
