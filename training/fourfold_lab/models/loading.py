"""Turns the name of a stored model into an agent. `load` is the package's `fourfold.agents` entry point.

torch is imported only for a model that needs it, and only once its file has been found sound.
"""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fourfold.agents.names import (
    PRETRAINED_VERSION,
    is_builtin,
    is_factory,
    label,
    make_agent,
    pretrained_version,
    split_budget,
)
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, require_extra, shown
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold_lab.kits import kit_for
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.architectures import network_kind
from fourfold_lab.models.checkpoints import Checkpoint, read_checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.sb3_archive import Archive, opened_zip

logger = logging.getLogger("fourfold")


def load(name: str, game: Game | None, seed: int | None, options: LoadOptions) -> NetworkAgent | None:
    """Load `pretrained`, a checkpoint, a run folder, an SB3 zip or an ONNX file. None if the name is none of these."""
    path = model_path(name, game)
    if path is None:
        return None
    if Path(name).is_dir():
        _warn_if_untrained(path.parent)
    wanted = game.id if game and options.keeps_options else game
    agent, own = _LOADERS.get(path.suffix.lower(), _checkpoint_agent)(path, wanted, seed, options)
    if own and own.without_limits() != agent.game.without_limits():
        logger.warning("%s was trained on %s, and now plays %s.", shown(label(name), 200), own, agent.game)
    return agent


#: An agent, and the game that it was trained on if its file says.
Loaded = tuple[NetworkAgent, Game | None]


def _checkpoint_agent(path: Path, game: Game | str | None, seed: int | None, options: LoadOptions) -> Loaded:
    checkpoint = read_checkpoint(path, options.trust_pickle)
    game, in_numpy = checkpoint.playable(game), network_kind(checkpoint.architecture.network).in_numpy
    if in_numpy and options.device.strip().lower() == "cpu":
        with checkpoint.named_in_errors():
            return NetworkAgent(in_numpy(checkpoint, game), seed, options.sample), checkpoint.game
    require_extra("train", "torch")
    from fourfold_lab.models.networks import restored_network, torch_device

    network = restored_network(checkpoint, game).to(torch_device(options.device))
    return NetworkAgent(network, seed, options.sample), checkpoint.game


def _zip_agent(path: Path, game: Game | str | None, seed: int | None, options: LoadOptions) -> Loaded:
    require_extra("train", "torch")
    from fourfold_lab.models.sb3_zip import zip_agent

    with opened_zip(path) as archive:
        agent = zip_agent(archive, path, archive.playable(game), seed, options)
        agent.knows_players = isinstance(game, Game) or archive.knows_players()
        return agent, archive.playable(None) if archive.knows_players() else None


def _onnx_agent(path: Path, game: Game | str | None, seed: int | None, options: LoadOptions) -> Loaded:
    require_extra("onnx", "onnx", "onnxruntime")
    from fourfold_lab.models.onnx_models import OnnxModel

    model = OnnxModel(path, game)
    return NetworkAgent(model, seed, options.sample, model.uses_masks), model.trained_on


_LOADERS = {".zip": _zip_agent, ".onnx": _onnx_agent}


def stored_checkpoint(name: str, game: Game | str | None, trust_code: bool) -> Checkpoint:
    """Read the weights of one of fourfold's networks, to train them further."""
    path = model_path(name, None if game is None else find_game(game))
    if path is None:
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    if path.suffix.lower() == ".onnx":
        raise FourfoldError(f"{path} can play but not learn; name the checkpoint that it was exported from")
    if path.suffix.lower() != ".zip":
        return read_checkpoint(path, trust_code)
    from fourfold_lab.models.sb3_zip import zip_checkpoint

    return zip_checkpoint(path, trust_code)


def model_path(name: str, game: Game | None) -> Path | None:
    """Return the file that a name stands for. None if it does not look like a path."""
    if (version := pretrained_version(name)) is not None:
        return _pretrained_path(game, version)
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    if not name or is_builtin(name) or is_factory(name):
        return None
    if os.path.isdir(path):  # noqa: PTH112
        return _best_checkpoint(path)
    for candidate in (path, Path(f"{path}.zip")):  # SB3 users save and load without the ending.
        if os.path.exists(candidate):  # noqa: PTH110
            return candidate
    if "\\" in name or (":" not in name and (path.suffix or len(path.parts) > 1)) or name[1:3] == ":/":
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    return None


def _pretrained_path(game: Game | None, version: int) -> Path:
    """A version that did not better a game's weights keeps those of the one before."""
    if game is None:
        raise FourfoldError("agent pretrained needs a game: give one, as with --game quarto or --game uno-quatro")
    if version > PRETRAINED_VERSION:
        raise FourfoldError(f"the newest pretrained agents of this fourfold are pretrained-v{PRETRAINED_VERSION}")
    if folder := kit_for(game).pretrained:
        # An option has weights of its own if some file is named for it, as with v1-2p-squares.
        own = [name for name in game.changed_options if any(folder.glob(f"*-{name}.safetensors"))]
        for earlier in range(version, -1, -1):
            if (path := folder / ("-".join([f"v{earlier}", f"{game.players}p", *own]) + ".safetensors")).exists():
                return path
    raise FourfoldError(f"there is no pretrained-v{version} agent for {game}")


def _best_checkpoint(folder: Path) -> Path:
    if (folder / layout.BEST).exists():
        return folder / layout.BEST
    # A run that was killed in its first save has just the one network.
    if (folder / layout.STATE).exists() and read_checkpoint(folder / layout.STATE).training.get("steps") == 0:
        return folder / layout.STATE
    if others := [folder / name for name in (layout.LAST, layout.STATE) if (folder / name).exists()]:
        raise FourfoldError(f"the run in {folder} has no {layout.BEST}; name a checkpoint, such as {others[0]}")
    raise FourfoldError(f"{folder} is a folder, but no run folder: it holds no {layout.BEST}")


def _warn_if_untrained(folder: Path) -> None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # A checkpoint plays without its run's description.
        about = json.loads((folder / layout.RUN).read_bytes())
        if about["best_steps"] == 0 < about["steps"]:
            logger.warning("The best checkpoint in %s is that of step 0; %s is its latest.", folder, layout.LAST)


def game_of(agents: Iterable[Any], game: Game | str | None, options: Mapping[str, Any]) -> Game:
    """Settle the game. What is not given comes from the agents that know their own, which must agree on it."""
    agents = list(agents)
    owns = [(label(agent), *_own_game(agent)) for agent in agents]
    normalised = {name.partition("@")[0] for name, _, facts in owns if facts & {"normalised", "perhaps normalised"}}
    if len(normalised) > 1 and any("normalised" in facts for _, _, facts in owns):
        raise FourfoldError(
            f"{' and '.join(sorted(normalised))} may each need statistics of their own, and --vecnormalize takes "
            "one file; join each with its own: fourfold export MODEL.zip MODEL.onnx --vecnormalize FILE --trust-code"
        )
    if isinstance(game, Game):
        return find_game(game, **options)
    known = [(name, own, facts) for name, own, facts in owns if own is not None]
    if game is None and not known:
        own = getattr(make_agent(agents[0], None, 0, LoadOptions()), "game", None)  # This names a misspelt agent.
        if not isinstance(own, Game):
            raise FourfoldError(f"agent {label(agents[0])} needs a game: give one, as with --game quarto")
        return find_game(own, **options)
    settled = find_game(known[0][1] if game is None else game, **options)
    known = [each for each in known if each[1].id == settled.id]  # The others are refused when they are loaded.
    for option in [name for name in settled.declared() if name not in options]:
        values = [(name, own.options[option]) for name, own, facts in known if f"unknown {option}" not in facts]
        flag = f"--{option.replace('_', '-')}"
        if known and not values:
            raise FourfoldError(f"{known[0][0]} does not say how many played in its training; give {flag}")
        for name, value in values:
            if value != values[0][1] and option not in settled.limit_options:
                raise FourfoldError(
                    f"{values[0][0]} and {name} were trained with different {option}; choose with {flag}"
                )
        if values:
            settled = find_game(settled, **{option: values[0][1]})
    return settled


def _own_game(agent: Any) -> tuple[Game | None, set[str]]:
    """Return the game that an agent was made for, if it has one, and what else its file tells."""
    if not isinstance(agent, str | os.PathLike):
        own = getattr(agent, "game", None)
        return own if isinstance(own, Game) else None, set() if getattr(agent, "knows_players", True) else {
            "unknown players"
        }
    name = split_budget(os.fspath(agent))[0]
    path = None if is_builtin(name) else model_path(name, None)
    if path is None:
        return None, set()
    if path.suffix.lower() == ".onnx":
        require_extra("onnx", "onnx", "onnxruntime")
        from fourfold_lab.models.onnx_models import stated_game

        return stated_game(path), set()
    if path.suffix.lower() != ".zip":
        return read_checkpoint(path).game, set()
    with opened_zip(path) as archive:
        return archive.playable(None), _zip_facts(archive)


def _zip_facts(archive: Archive) -> set[str]:
    facts = {
        "normalised": archive.is_normalised(),
        "perhaps normalised": archive.hides_normalisation(),
        "unknown players": not archive.knows_players(),
    }
    return {fact for fact, holds in facts.items() if holds}
