"""Finds the stored agents that fourfold itself does not know. `load` is the package's `fourfold.agents` entry point.

This module imports neither the trainers nor `judge`, and torch only once a file has been found sound.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fourfold.agents.names import NAMES, label, make_agent, split_budget
from fourfold.core.agent import Agent, LoadOptions
from fourfold.core.errors import FourfoldError, require_extra
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold_lab.kits import kit_for
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.run_layout import best_checkpoint
from fourfold_lab.models.sb3_archive import zip_game


def load(name: str, game: Game | None, seed: int | None, options: LoadOptions) -> Agent | None:
    """Load `pretrained`, a checkpoint, a run folder or an SB3 zip. None if the name is none of these."""
    path = pretrained_path(game) if name.lower() == "pretrained" else stored_path(name)
    if path is None:
        return None
    require_extra("train", "torch", "safetensors")
    if path.suffix.lower() == ".zip":
        from fourfold_lab.models.sb3_zip import load_zip

        return load_zip(path, game, seed, options)
    checkpoint = read_checkpoint(path)
    game = checkpoint.playable(game)
    from fourfold_lab.models.network_agent import NetworkAgent
    from fourfold_lab.models.networks import restored_network, torch_device

    return NetworkAgent(restored_network(checkpoint, game).to(torch_device(options.device)), seed, options.sample)


def stored_game(name: str) -> Game | None:
    """Return the game of the checkpoint or run folder of that name, if it is one."""
    path = None if name.lower() in NAMES else stored_path(name)
    return None if path is None or path.suffix.lower() == ".zip" else read_checkpoint(path).game


def stored_path(name: str) -> Path | None:
    """Return the file that a name stands for. None if it does not look like a path."""
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if not name or (":" in name and not os.path.exists(path)):  # noqa: PTH110
        return None
    if os.path.isdir(path):  # noqa: PTH112
        return best_checkpoint(path)
    for candidate in (path, Path(f"{path}.zip")):  # SB3 users save and load without the ending.
        if os.path.exists(candidate):  # noqa: PTH110
            return candidate
    if path.suffix or len(path.parts) > 1:
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    return None


def pretrained_path(game: Game | None) -> Path:
    if game is None:
        raise FourfoldError("agent pretrained needs a game: give one, as with --game quarto or --game uno-quatro")
    folder = kit_for(game).pretrained
    if folder is None or not (path := folder / f"v0-{game.players}p.safetensors").exists():
        raise FourfoldError(f"there is no pretrained agent for {game}")
    return path


def game_of(agents: Iterable[Any], game: Game | str | None, options: Mapping[str, Any]) -> Game:
    """Settle the game. What is not given comes from the first agent that knows its own, such as a checkpoint."""
    if isinstance(game, Game):
        return find_game(game, **options)
    agents = list(agents)
    named = None if game is None else find_game(game, **options)
    for agent in agents:
        is_name = isinstance(agent, str | os.PathLike)
        own = _stored_game(split_budget(os.fspath(agent))[0]) if is_name else getattr(agent, "game", None)
        if isinstance(own, Game) and (named is None or named.id == own.id):
            return find_game(own, **options)
    if named is not None:
        return named
    own = getattr(make_agent(agents[0], None, 0, LoadOptions()), "game", None)  # This names a misspelt agent.
    if not isinstance(own, Game):
        raise FourfoldError(f"agent {label(agents[0])} needs a game: give one, as with --game quarto")
    return find_game(own, **options)


def _stored_game(name: str) -> Game | None:
    path = None if name.lower() in NAMES else stored_path(name)
    return zip_game(path) if path and path.suffix.lower() == ".zip" else stored_game(name)
