"""Finds the stored agents that fourfold itself does not know. `load` is the package's `fourfold.agents` entry point.

This module imports neither the trainers nor `judge`, and torch only once a file has been found sound.
"""

from __future__ import annotations

import os
from pathlib import Path

from fourfold.agents import Agent, LoadOptions
from fourfold.agents.naming import NAMES
from fourfold.errors import FourfoldError, require_extra
from fourfold.games import Game
from fourfold_lab.learn.checkpoint_format import read_checkpoint
from fourfold_lab.learn.run_layout import best_checkpoint

PRETRAINED = Path(__file__).parent / "pretrained"


def load(name: str, game: Game | None, seed: int | None, options: LoadOptions) -> Agent | None:
    """Load `pretrained`, a checkpoint, a run folder or an SB3 zip. None if the name is none of these."""
    path = pretrained_path(game) if name.lower() == "pretrained" else stored_path(name)
    if path is None:
        return None
    require_extra("train", "torch", "safetensors")
    if path.suffix.lower() == ".zip":
        from fourfold_lab.learn.sb3_zip import load_zip

        return load_zip(path, game, seed, options)
    checkpoint = read_checkpoint(path)
    game = checkpoint.playable(game)
    from fourfold_lab.learn.network_agent import NetworkAgent
    from fourfold_lab.learn.networks import restored_network, torch_device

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
    path = PRETRAINED / f"{game.id}-{game.players}p.safetensors"
    if not path.exists():
        raise FourfoldError(f"there is no pretrained agent for {game}")
    return path
