"""The specs of stored models, and the game that several agents agree on.

A file's kind is told by its contents. torch is imported only for a model that needs it, once its file is found sound.
"""

import io
import os
import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import PRETRAINED_VERSION, AgentSpec, pinned, pretrained_version, warn_of_unused
from fourfold.core import Agent, Game, LoadOptions, find_game, limits
from fourfold.core.errors import FourfoldError, quoted, require_extra, warn
from fourfold_lab.files import is_kind, read_bytes
from fourfold_lab.kits import kit_for
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.architectures import network_kind
from fourfold_lab.models.checkpoints import Checkpoint, read_checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.sb3_archive import Archive, tagged_game

_checked: set[tuple[type, Game]] = set()


class ModelSpec(AgentSpec):
    def weights(self, game: Game | None) -> Checkpoint:
        """Return the weights of one of fourfold's networks."""
        raise FourfoldError(f"{self.name} can play but not learn; name the checkpoint that it was exported from")

    def _make(self, game: Game | None, seed: int | None) -> NetworkAgent:
        checkpoint = self.weights(game)
        game, in_numpy = checkpoint.playable(game), network_kind(checkpoint.architecture.network).in_numpy
        if in_numpy and self.options.device.strip().lower() == "cpu":
            with checkpoint.named_in_errors():
                model = in_numpy(checkpoint, game)
        else:
            require_extra("train", "torch")
            from fourfold_lab.models.networks import restored_network, torch_device

            model = restored_network(checkpoint, game).to(torch_device(self.options.device))
        return self._agent(model, checkpoint.game, seed)

    def _agent(self, model: Any, trained_on: Game | None, seed: int | None, uses_masks: bool = True) -> NetworkAgent:
        if trained_on and trained_on.without_limits() != model.game.without_limits():
            warn(f"{quoted(pinned(self.name), 200)} was trained on {trained_on}, and now plays {model.game}.")
        return NetworkAgent(model, seed, self.options.sample, uses_masks)


@dataclass(frozen=True, eq=False)
class PretrainedSpec(ModelSpec):
    version: int

    def weights(self, game: Game | None) -> Checkpoint:
        """Where a version ships no weights for a game, those of the version before it are used."""
        game = self._needed(game)
        if self.version > PRETRAINED_VERSION:
            raise FourfoldError(f"the newest pretrained agents of this fourfold are pretrained-v{PRETRAINED_VERSION}")
        if folder := kit_for(game).pretrained:
            # An option has weights of its own if some file is named for it, as with v1-2p-squares.
            own = [name for name in game.changed_options if any(folder.glob(f"*-{name}.safetensors"))]
            for earlier in range(self.version, -1, -1):
                if (path := folder / ("-".join([f"v{earlier}", f"{game.players}p", *own]) + ".safetensors")).exists():
                    return read_checkpoint(path)
        raise FourfoldError(f"there is no pretrained-v{self.version} agent for {game}")


@dataclass(frozen=True, eq=False)
class CheckpointSpec(ModelSpec):
    checkpoint: Checkpoint
    #: The run folder that holds it, if one does.
    run: Path | None

    def weights(self, game: Game | None) -> Checkpoint:
        return self.checkpoint


@dataclass(frozen=True, eq=False)
class ZipSpec(ModelSpec):
    archive: Archive
    #: The contents of the `vecnormalize` file, if it may be this model's.
    statistics: bytes | None

    def weights(self, game: Game | None) -> Checkpoint:
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_zip import zip_checkpoint

        with self.archive.named_in_errors():
            return zip_checkpoint(self.archive, self.options.trust_code)

    def _make(self, game: Game | None, seed: int | None) -> NetworkAgent:
        if self.archive.is_ours():
            return super()._make(game, seed)
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_zip import zip_network

        with self.archive.named_in_errors():
            model = zip_network(self.archive, self.archive.playable(game), self.options, self.statistics)
        agent = self._agent(model, self.game if self.knows_players else None, seed, self.archive.uses_masks())
        agent.knows_players = self.knows_players or game is not self.game
        return agent


@dataclass(frozen=True, eq=False)
class OnnxSpec(ModelSpec):
    data: bytes

    def _make(self, game: Game | None, seed: int | None) -> NetworkAgent:
        from fourfold_lab.models.onnx_models import OnnxModel

        model = OnnxModel(Path(self.name), game, self.data)
        return self._agent(model, self.game, seed, model.uses_masks)


def model_spec(name: str, options: LoadOptions) -> ModelSpec | None:
    """Read `pretrained`, a checkpoint, a run folder, an SB3 zip or an ONNX file. None if the name is none of these."""
    heeds = ["sample", "device"]
    if (version := pretrained_version(name)) is not None:
        return PretrainedSpec(version, name=name, options=options, heeds=heeds, is_ours=True)
    if (path := _model_path(name)) is None:
        return None
    # A file that is cut short or damaged may fit no kind. Its name then tells which reader can say what is wrong.
    suffix = {".zip": "zip", ".onnx": "onnx"}.get(path.suffix.lower())
    kind = next((kind for kind in ("zip", "safetensors", "onnx") if is_kind(path, kind)), suffix)
    if kind == "zip":
        return _zip_spec(name, Archive.unpack(path, read_bytes(path, "SB3 zip", limits.MAX_CHECKPOINT_BYTES)), options)
    if kind == "onnx":
        require_extra("onnx", "onnx", "onnxruntime")
        from fourfold_lab.models.onnx_models import read_metadata

        data = read_bytes(path, "ONNX file", limits.MAX_CHECKPOINT_BYTES)
        return OnnxSpec(data, name=name, options=options, heeds=["sample"], game=read_metadata(path, data)[0])
    checkpoint = replace(read_checkpoint(path, options.trust_code), trainer_state={})
    run = next((folder for folder in path.resolve().parents[:2] if (folder / layout.RUN).is_file()), None)
    return CheckpointSpec(checkpoint, run, name=name, options=options, heeds=heeds, game=checkpoint.game)


def live_spec(model: Any, options: LoadOptions) -> ModelSpec:
    """Freeze a Stable-Baselines3 model as it is now: as its own zip, with the statistics of its environment."""
    name, saved, normaliser = type(model).__name__, io.BytesIO(), model.get_vec_normalize_env()
    is_raw = model.env is not None and not (normaliser and normaliser.norm_obs)
    model.save(saved, exclude=["_last_original_obs"] * is_raw)  # That is the trace by which a zip shows VecNormalize.
    # The model's own code is running already. A file that is given with it still needs the caller's trust.
    options = replace(options, trust_pickle=options.trust_code or options.vecnormalize is None)
    spec = _zip_spec(name, Archive.unpack(Path(name), saved.getvalue()), options)
    if normaliser and normaliser.norm_obs and not spec.statistics:
        options = replace(options, vecnormalize="its VecNormalize")
        spec = replace(spec, statistics=pickle.dumps(normaliser), options=options)
    game = tagged_game(model.env.observation_space) if model.env and not spec.archive.is_ours() else None
    return replace(spec, label=name, game=game or spec.game, knows_players=spec.knows_players or bool(game))


def _zip_spec(name: str, archive: Archive, options: LoadOptions) -> ZipSpec:
    statistics, heeds = None, ["sample", "device"]
    with archive.named_in_errors():
        game, knows_players = archive.playable(None), archive.knows_players()
        if options.vecnormalize is not None and archive.is_normalised() is not False:
            statistics = read_bytes(Path(options.vecnormalize), "VecNormalize file", limits.MAX_CHECKPOINT_BYTES)
            heeds.append("vecnormalize")
    return ZipSpec(archive, statistics, name=name, options=options, heeds=heeds, game=game, knows_players=knows_players)


def _model_path(name: str) -> Path | None:
    """SB3's users save and load without the ending `.zip`, often beside a folder of logs that has the same name."""
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    is_folder = bool(name) and os.path.isdir(path)  # noqa: PTH112
    if is_folder and (path / layout.BEST).exists():
        with suppress(KeyError, TypeError):
            if (about := layout.description(path))["best_steps"] == 0 < about["steps"]:
                warn(f"The best checkpoint in {path} is that of step 0; {layout.LAST} is its latest.")
        return path / layout.BEST
    if is_folder and (others := [path / each for each in (layout.LAST, layout.STATE) if (path / each).exists()]):
        # A run that was killed in its first save has just the one network.
        if (path / layout.STATE).exists() and read_checkpoint(path / layout.STATE).training.get("steps") == 0:
            return path / layout.STATE
        raise FourfoldError(f"the run in {path} has no {layout.BEST}; name a checkpoint, such as {others[0]}")
    file = next((each for each in (path, Path(f"{path}.zip")) if os.path.isfile(each)), None)  # noqa: PTH113
    if is_folder and file is None:
        raise FourfoldError(f"{path} is a folder, but no run folder: it holds no {layout.BEST}")
    return file


def load(name: str, game: Game | None, seed: int | None, options: LoadOptions) -> Agent | None:
    """Load a stored model, as a loader in the entry point group `fourfold.agents` does."""
    spec = model_spec(name, options)
    return spec.build(game.id if game and options.keeps_options else game, seed) if spec else None


def stored_checkpoint(name: str, game: Game | str | None, trust_code: bool) -> Checkpoint:
    """Read the weights of one of fourfold's networks, to train them further."""
    if (spec := model_spec(name, LoadOptions(trust_pickle=trust_code))) is None:
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    return spec.weights(None if game is None else find_game(game))


def check_load_options(options: LoadOptions, specs: Sequence[AgentSpec]) -> None:
    if len(takers := {spec.name for spec in specs if isinstance(spec, ZipSpec) and spec.statistics}) > 1:
        raise FourfoldError(
            f"{' and '.join(sorted(takers))} may each need statistics of their own, and --vecnormalize takes "
            "one file; join each with its own: fourfold export MODEL.zip MODEL.onnx --vecnormalize FILE --trust-code"
        )
    warn_of_unused(options, specs)


def checked_briefly(game: Game) -> Game:
    """Return a game, once it has passed a short `check_game` if it is not one of fourfold's."""
    if not type(game).__module__.startswith("fourfold.games.") and (type(game), game) not in _checked:
        from fourfold.core.conformance import check_game

        check_game(game, 50)
        _checked.add((type(game), game))
    return game


def settle_game(specs: Sequence[AgentSpec], game: Game | str | None, options: Mapping[str, Any]) -> Game:
    """Return the game to play. What is not given comes from the agents that know their own, which must agree on it."""
    if isinstance(game, Game):
        return find_game(game, **options)
    known = {spec: spec.game for spec in specs if spec.game}
    if game is None and not known:
        # A plug-in's agent tells its game only once it is built. Any other name gets its own error here.
        if not isinstance(own := getattr(specs[0].build(None, 0), "game", None), Game):
            raise FourfoldError(f"agent {specs[0].label} needs a game: give one, as with --game quarto")
        return find_game(own, **options)
    settled = find_game(next(iter(known.values())) if game is None else game, **options)
    known = {spec: own for spec, own in known.items() if own.id == settled.id}  # The others are refused when built.
    for option in [name for name in settled.declared() if known and name not in options]:
        flag = f"--{option.replace('_', '-')}"
        values = [
            (spec.label, own.options[option])
            for spec, own in known.items()
            if spec.knows_players or option != "players"
        ]
        if not values:
            raise FourfoldError(f"{next(iter(known)).label} does not say how many played in its training; give {flag}")
        first, value = values[0]
        if option not in settled.limit_options and (others := [name for name, own in values if own != value]):
            raise FourfoldError(f"{first} and {others[0]} were trained with different {option}; choose with {flag}")
        settled = find_game(settled, **{option: value})
    return settled
