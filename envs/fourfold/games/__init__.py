"""One folder for each game. Shared code reaches them through the registry only."""

from fourfold.core.game import Game
from fourfold.core.registry import GAMES, find_game

__all__ = ["GAMES", "Game", "find_game"]
