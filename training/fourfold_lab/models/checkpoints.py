"""The checkpoint file: safetensors, with text metadata. Reading one runs no code and needs no torch."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from fourfold.core import Array, Game, find_game, limits
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted
from fourfold_lab.files import write_whole
from fourfold_lab.models.architectures import Architecture

FORMAT = "fourfold-checkpoint"
FORMAT_VERSION = 1
#: Tensors with this prefix are a trainer's state and not the network's.
TRAINER_PREFIX = "trainer/"
OTHER_WEIGHTS = (
    "To score weights of your own, load them in an agent that is named as module:factory, "
    "or save their network with fourfold_lab.save_checkpoint or as ONNX"
)
IF_TRUSTED = "if you trust it, give --trust-code (in Python, trust_code=True)"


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
    #: For a user's network, its answers in a few fixed positions.
    probe: list[float] | None = None
    #: Whether the factory that it names may be imported.
    trusted: bool = True

    def playable(self, game: Game | str | None) -> Game:
        subject = f"the checkpoint {self.path}"
        if isinstance(game, Game) and game.id == self.game.id and game.players != self.game.players:
            file = shlex.quote(str(self.path)) if self.path and self.path.is_file() else "FILE"
            raise FourfoldError(
                f"{subject} is for {self.game.players} players, not {game.players}. To carry it over, train on from "
                f"it: fourfold train {game.name} --init {file} --players {game.players}"
            )
        return playable(self.game, game, subject)

    def named_in_errors(self) -> AbstractContextManager[None]:
        return prefixed_errors(f"cannot use the checkpoint {self.path}")

    def require_tensors(self, expected: Mapping[str, tuple[tuple[int, ...], str]]) -> None:
        """Check the weights against each expected tensor's shape and type."""
        found = {name: (array.shape, str(array.dtype)) for name, array in self.weights.items()}
        maker = f"{self.architecture.network} now has" if self.architecture.is_factory else "its architecture declares"
        for name in sorted(expected.keys() | found.keys()):
            if expected.get(name) != found.get(name):
                raise FourfoldError(
                    f"its tensor {quoted(name)} is {found.get(name, 'missing')}, "
                    f"but {maker} {expected.get(name, 'no such tensor')}"
                )

    def require_finite(self) -> None:
        for name, array in (self.weights | self.trainer_state).items():
            # A user's network may keep an attention mask of -inf.
            faulty = np.isnan(array) if self.architecture.is_factory else ~np.isfinite(array)
            if faulty.any():
                raise FourfoldError(f"its tensor {quoted(name)} holds NaN or infinite values")


def playable(own: Game, game: Game | str | None, subject: str) -> Game:
    """Return the game for a model of `own` to play. A name means its rules, and a `Game` must have as many players."""
    named = own if game is None else find_game(game)
    if named.id != own.id:
        raise FourfoldError(f"{subject} is for {own.id}, not {named.id}")
    if not isinstance(game, Game):
        return own.without_limits()
    if game.players != own.players:
        raise FourfoldError(f"{subject} is for {own.players} players, not {game.players}")
    return game


def game_metadata(game: Game) -> dict[str, str]:
    return {"game": game.name, "game_version": str(game.version), "options": json.dumps(game.options)}


def game_in(metadata: Mapping[str, str]) -> Game:
    return find_game(f"{metadata.get('game')}-v{metadata.get('game_version')}", **_json(metadata, "options", dict))


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    metadata = {
        "format": FORMAT,
        "format_version": str(FORMAT_VERSION),
        **game_metadata(checkpoint.game),
        "architecture": json.dumps(asdict(checkpoint.architecture)),
        "seat_values": json.dumps(checkpoint.seat_values),
        "training": json.dumps(checkpoint.training),
    }
    if checkpoint.probe:
        metadata["probe"] = json.dumps(checkpoint.probe)
    tensors = checkpoint.weights | {TRAINER_PREFIX + name: array for name, array in checkpoint.trainer_state.items()}
    write_whole(path, save({name: np.asarray(array, order="C") for name, array in tensors.items()}, metadata))


def read_checkpoint(path: Path, trust_code: bool = False) -> Checkpoint:
    with _opened(path) as file:
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        checkpoint = replace(_parse(file.metadata(), tensors), path=path, trusted=trust_code)
        checkpoint.require_finite()
    return checkpoint


def read_training(path: Path) -> dict[str, Any]:
    """Read only how a checkpoint was trained, and none of its tensors."""
    with _opened(path) as file:
        return dict(_json(file.metadata(), "training", dict))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with prefixed_errors(f"cannot load the checkpoint {path}"):
        if path.stat().st_size > limits.MAX_CHECKPOINT_BYTES:
            raise FourfoldError(f"it is over the limit of {limits.MAX_CHECKPOINT_BYTES // 2**20:,} MB")
        try:
            with safe_open(path, "numpy") as file:
                metadata = file.metadata() or {}
                if "format_version" not in metadata or metadata.get("format") != FORMAT:
                    raise FourfoldError(f"it is a safetensors file, but fourfold did not write it. {OTHER_WEIGHTS}")
                yield file
        except FourfoldError:
            raise
        except (SafetensorError, TypeError, ValueError, AttributeError) as error:
            raise FourfoldError(f"it is not a safetensors file, or is cut short or damaged ({error})") from None


def _parse(metadata: Mapping[str, str], tensors: dict[str, Array]) -> Checkpoint:
    version = _json(metadata, "format_version", int)
    if version != FORMAT_VERSION:
        advice = "is newer than this fourfold reads; upgrade fourfold" if version > FORMAT_VERSION else "does not exist"
        raise FourfoldError(f"its format version, {quoted(version)}, {advice}")
    game = game_in(metadata)
    training = _json(metadata, "training", dict)
    architecture = Architecture.from_json(_json(metadata, "architecture", dict))
    weights = {}
    trainer_state = {}
    for name, array in tensors.items():
        if name.startswith(TRAINER_PREFIX):
            trainer_state[name.removeprefix(TRAINER_PREFIX)] = array
        else:
            weights[name] = array
    if "seat_values" in metadata:
        seat_values = _json(metadata, "seat_values", bool)
    else:  # The first release's files do not say, but only one of its trainers taught every seat's value.
        seat_values = training.get("algo") == "alphazero"
    probe = _json(metadata, "probe", list) if architecture.is_factory else None
    if not all(isinstance(answer, float) for answer in probe or ()):
        raise FourfoldError("its metadata has no valid probe")
    return Checkpoint(
        game=game,
        architecture=architecture,
        weights=weights,
        seat_values=seat_values,
        training=training,
        trainer_state=trainer_state,
        probe=probe,
    )


def _json(metadata: Mapping[str, str], key: str, kind: type) -> Any:
    try:
        value = json.loads(metadata[key])
    except (KeyError, TypeError, ValueError, RecursionError):
        value = None
    if not isinstance(value, kind):
        raise FourfoldError(f"its metadata has no valid {key}")
    return value
