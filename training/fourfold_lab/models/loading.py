"""The specs of stored and live models.

A file's kind is told by its contents. torch is imported only for a model that needs it, once its file is found sound.
"""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import PRETRAINED_VERSION, AgentSpec, pinned, pretrained_version, refuse_unused
from fourfold.core import Game, LoadOptions, find_game, limits
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, quoted, require_extra, warn
from fourfold_lab.files import is_kind, read_bytes
from fourfold_lab.kits import kit_for
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.architectures import network_kind
from fourfold_lab.models.checkpoints import OTHER_WEIGHTS, Checkpoint, playable, read_checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_setting import Setting, read_setting
from fourfold_lab.models.sb3_statistics import Scaling, Statistics, given_statistics, own_scaling, says_none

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
    setting: Setting
    scaling: Scaling | None
    #: The zip, or None for a live model.
    path: Path | None

    def weights(self, game: Game | None) -> Checkpoint:
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_zip import zip_checkpoint

        with self.archive.named_in_errors():
            checkpoint = zip_checkpoint(self.archive, self.setting.game, self.options.trust_code)
        return replace(checkpoint, path=self.path or Path(self.name))

    def _make(self, game: Game | None, seed: int | None) -> NetworkAgent:
        if self.archive.is_ours:
            return super()._make(game, seed)
        require_extra("train", "torch")
        from fourfold_lab.models.sb3_zip import zip_network

        game = self._needed(game)
        with self.archive.named_in_errors():
            playable(self.setting.game, game.id, "it")  # Unlike a checkpoint, it fits any number of players.
            model = zip_network(self.archive, Encoder(game, self.setting.form), self.scaling, self.options)
        stated = {name: game.options[name] for name in self.missing_options}
        return self._agent(model, find_game(self.setting.game, **stated), seed, self.archive.uses_masks)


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
    kind = _kind_of(path)
    if kind == "zip":
        archive = Archive.unpack(f"the SB3 zip {path}", read_bytes(path, "SB3 zip", limits.MAX_CHECKPOINT_BYTES))
        with archive.named_in_errors():
            return _zip_spec(name, path, archive, read_setting(archive), options, given_statistics(options))
    if kind == "onnx":
        require_extra("onnx", "onnx", "onnxruntime")
        from fourfold_lab.models.onnx_models import read_metadata

        data = read_bytes(path, "ONNX file", limits.MAX_CHECKPOINT_BYTES)
        return OnnxSpec(data, name=name, options=options, heeds=["sample"], game=read_metadata(path, data).game)
    checkpoint = replace(read_checkpoint(path, options.trust_code), trainer_state={})
    run = next((folder for folder in path.resolve().parents[:2] if (folder / layout.RUN).is_file()), None)
    if run and path != Path(name) and checkpoint.training.get("steps") == 0 and layout.description(run).get("steps"):
        warn(f"The best checkpoint in {name} is that of step 0; {layout.LAST} is its latest.")
    return CheckpointSpec(checkpoint, run, name=name, options=options, heeds=heeds, game=checkpoint.game)


def _kind_of(path: Path) -> str:
    if is_kind(path, "torch"):
        raise FourfoldError(f"{path} was written by torch.save, and does not say how to play. {OTHER_WEIGHTS}")
    kinds = ("zip", "safetensors", "onnx")
    for kind in kinds:
        if is_kind(path, kind):
            return kind
    # A file that is cut short or damaged may fit no kind. Its name then tells which reader can say what is wrong.
    if (suffix := path.suffix.lower().removeprefix(".")) in kinds:
        return suffix
    raise FourfoldError(f"{path} is no checkpoint, SB3 zip or ONNX file. {OTHER_WEIGHTS}")


def live_spec(model: Any, options: LoadOptions) -> ModelSpec:
    """Freeze a Stable-Baselines3 model as it is now: as its own zip, with the facts that its environment adds."""
    from fourfold_lab.models import sb3_live

    name, saved = type(model).__name__, io.BytesIO()
    model.save(saved)
    archive = Archive.unpack(f"the {name} model", saved.getvalue())
    with archive.named_in_errors():
        games = sb3_live.games_of(model.env) if sb3_live.is_open(model.env) else set()
        setting = read_setting(archive, next(iter(games), None))
        sb3_live.require_plain_vec_wrappers(model)
        if games:
            sb3_live.require_plain_wrappers(model.env.unwrapped)
            setting = sb3_live.with_mixed_options(setting, games)
        setting = sb3_live.with_normalisation(setting, model)
        if options.vecnormalize is None:
            statistics = sb3_live.own_statistics(model, setting, archive)
        else:
            statistics = given_statistics(options)
        spec = _zip_spec(name, None, archive, setting, options, statistics)
    # The model's own code is running already.
    return replace(spec, label=name, options=replace(options, trust_code=True))


def _zip_spec(
    name: str, path: Path | None, archive: Archive, setting: Setting, options: LoadOptions, offered: Statistics | None
) -> ZipSpec:
    scaling = None if archive.is_ours else own_scaling(setting, archive.steps, offered, says_none(options))
    # `none` and statistics of the rewards alone suit any model, so they are never refused as unused.
    leaves_statistics = offered is not None and offered.scaling is not None and scaling is None
    return ZipSpec(
        archive,
        setting,
        scaling,
        path,
        name=name,
        options=options,
        heeds=["sample", "device"] if leaves_statistics else ["sample", "device", "vecnormalize"],
        game=setting.game,
        missing_options=setting.missing_options,
    )


def _model_path(name: str) -> Path | None:
    """SB3's users save and load without the ending `.zip`, often beside a folder of logs that has the same name."""
    path = Path(name).expanduser() if name.startswith("~/") else Path(name)
    is_folder = bool(name) and os.path.isdir(path)  # noqa: PTH112
    if is_folder and any((path / file).exists() for file in (layout.BEST, layout.LAST, layout.STATE)):
        return layout.best_checkpoint(path)
    file = next((each for each in (path, Path(f"{path}.zip")) if os.path.isfile(each)), None)  # noqa: PTH113
    if is_folder and file is None:
        raise FourfoldError(f"{path} is a folder, but no run folder: it holds no {layout.BEST}")
    return file


def stored_checkpoint(name: str, game: Game | str | None, trust_code: bool) -> Checkpoint:
    """Read the weights of one of fourfold's networks, to train them further."""
    if (spec := model_spec(name, LoadOptions(trust_code=trust_code))) is None:
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    return spec.weights(None if game is None else find_game(game))


def check_load_options(options: LoadOptions, specs: Sequence[AgentSpec]) -> None:
    normalised = [spec for spec in specs if isinstance(spec, ZipSpec) and spec.scaling and spec.uses("vecnormalize")]
    takers = {spec.path or id(spec): spec.name for spec in normalised}
    if len(takers) > 1:
        raise FourfoldError(
            f"{' and '.join(takers.values())} may each need statistics of their own, and --vecnormalize takes "
            "one file; join each with its own: fourfold export MODEL.zip MODEL.onnx --vecnormalize FILE --trust-code"
        )
    refuse_unused(options, specs)


def checked_briefly(game: Game) -> Game:
    """Return a game, once it has passed a short `check_game` if it is not one of fourfold's."""
    if not type(game).__module__.startswith("fourfold.games.") and (type(game), game) not in _checked:
        from fourfold.core.conformance import check_game

        check_game(game, 50)
        _checked.add((type(game), game))
    return game
