"""The Gymnasium and PettingZoo ids."""

import gymnasium
import pettingzoo

from fourfold.games import GAMES


def register_ids() -> None:
    for game in GAMES.values():
        pinned = f"{game.name}-v{game.version}"
        gymnasium.register(
            f"fourfold/{game.gymnasium_name}-v{game.version}",
            entry_point="fourfold.interfaces.single:VersusEnv",
            vector_entry_point="fourfold.interfaces.vector:VersusVectorEnv",
            kwargs={"game": pinned},
        )
        if hasattr(pettingzoo, "register"):  # Older PettingZoo has no registry.
            pettingzoo.register("aec", f"fourfold/{pinned}", "fourfold.interfaces.aec:TurnEnv", kwargs={"game": pinned})
