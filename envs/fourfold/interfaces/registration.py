"""Registers a game under its name, and with Gymnasium and PettingZoo."""

from typing import TypeVar

import gymnasium
import pettingzoo

from fourfold.core.game import Game
from fourfold.core.registry import GAMES

Kind = TypeVar("Kind", bound=type[Game])


def register(game: Kind) -> Kind:
    """Make a subclass of `Game` known everywhere that a game is named. It works as a decorator too."""
    GAMES[game.name] = game
    pinned = f"{game.name}-v{game.version}"
    gymnasium.register(
        f"fourfold/{game.gymnasium_name}-v{game.version}",
        entry_point="fourfold.interfaces.gymnasium:VersusEnv",
        vector_entry_point="fourfold.interfaces.vector:VersusVectorEnv",
        kwargs={"game": pinned},
    )
    if hasattr(pettingzoo, "register"):  # Older PettingZoo has no registry.
        pettingzoo.register("aec", f"fourfold/{pinned}", "fourfold.interfaces.aec:TurnEnv", kwargs={"game": pinned})
    return game
