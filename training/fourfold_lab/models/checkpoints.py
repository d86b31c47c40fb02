"""The checkpoint file: safetensors, with text metadata. Reading one runs no code and needs no torch."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, require_extra, shown
from fourfold.core.game import Game
from fourfold.core.limits import MAX_CHECKPOINT_BYTES
from fourfold.core.registry import find_game
from fourfold_lab.files import read_bytes, write_whole
from fourfold_lab.models.architectures import Architecture

FORMAT = "fourfold-checkpoint"
FORMAT_VERSION = 1
#: Tensors with this prefix are a trainer's state and not the network's.
TRAINER_PREFIX = "trainer/"


@dataclass(frozen=True)
class Checkpoint:
    game: Game
    architecture: Architecture
    weights: dict[str, Array]
    #: Whether the values of all seats were trained, and not just that of the acting one.
    seat_values: bool = False
    #: How it was trained: the algorithm, steps, seconds and seed. In a run's resume file, also the trainer's counters.
    training: dict[str, Any] = field(default_factory=dict)
    trainer_state: dict[str, Array] = field(default_factory=dict)
    path: Path | None = None

    def playable(self, game: Game | None) -> Game:
        """Return the game to play, which may differ from the checkpoint's in any option but the number of players."""
        if game is None:
            return self.game
        if game.id != self.game.id:
            raise FourfoldError(f"the checkpoint {self.path} is for {self.game.id}, not {game.id}")
        if game.players != self.game.players:
            raise FourfoldError(f"the checkpoint {self.path} is for {self.game.players} players, not {game.players}")
        return game


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    from safetensors.numpy import save

    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        "game": checkpoint.game.name,
        "game_version": str(checkpoint.game.version),
        "options": json.dumps(checkpoint.game.options),
        "architecture": json.dumps(asdict(checkpoint.architecture)),
        "seat_values": json.dumps(checkpoint.seat_values),
        "training": json.dumps(checkpoint.training),
    }
    tensors = checkpoint.weights | {TRAINER_PREFIX + name: array for name, array in checkpoint.trainer_state.items()}
    write_whole(path, save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata))


def read_checkpoint(path: Path) -> Checkpoint:
    require_extra("train", "safetensors")
    data = read_bytes(path, "checkpoint", MAX_CHECKPOINT_BYTES)
    try:
        return _parse(data, path)
    except FourfoldError as error:
        raise FourfoldError(f"cannot load the checkpoint {path}: {error}") from None


def _parse(data: bytes, path: Path) -> Checkpoint:
    from safetensors import SafetensorError
    from safetensors.numpy import load

    metadata = _metadata(data)
    if "format_version" not in metadata or metadata.get("format") != FORMAT:
        raise FourfoldError("it is a safetensors file, but fourfold did not write it")
    version = _json(metadata, "format_version", int)
    if version != FORMAT_VERSION:
        advice = "is newer than this fourfold reads; upgrade fourfold" if version > FORMAT_VERSION else "does not exist"
        raise FourfoldError(f"its format version, {shown(version)}, {advice}")
    game = find_game(f"{metadata.get('game')}-v{metadata.get('game_version')}", **_json(metadata, "options", dict))
    architecture = Architecture.from_json(_json(metadata, "architecture", dict))
    try:
        tensors = load(data)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FourfoldError(f"it is cut short or damaged: its tensors do not fit its header ({error})") from None
    for name, array in tensors.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise FourfoldError(f"its tensor {shown(name)} holds NaN or infinite values")
    state = {name: tensors.pop(name) for name in list(tensors) if name.startswith(TRAINER_PREFIX)}
    state = {name.removeprefix(TRAINER_PREFIX): array for name, array in state.items()}
    training = _json(metadata, "training", dict)
    # Version 1 does not say, but only one of its trainers taught every seat's value.
    seat_values = (
        _json(metadata, "seat_values", bool) if "seat_values" in metadata else training.get("algo") == "alphazero"
    )
    return Checkpoint(game, architecture, tensors, seat_values, training, state, path)


def _metadata(data: bytes) -> dict[str, Any]:
    size = int.from_bytes(data[:8], "little")
    if len(data) > 8 and data[8:9] != b"{":
        raise FourfoldError("it is not a safetensors file")
    if len(data) < 8 + size or len(data) <= 8:
        raise FourfoldError(f"it is cut short, or its header declares an absurd size: it has only {len(data):,} bytes")
    try:
        metadata = json.loads(data[8 : 8 + size]).get("__metadata__")
    except (ValueError, RecursionError):
        raise FourfoldError("its header is damaged") from None
    return metadata if isinstance(metadata, dict) else {}


def _json(metadata: dict[str, Any], key: str, kind: type) -> Any:
    try:
        value = json.loads(metadata[key])
    except (KeyError, TypeError, ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise FourfoldError(f"its metadata has no valid {key}")
    return value
