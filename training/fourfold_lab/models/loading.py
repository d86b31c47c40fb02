"""Reads a stored or a live model into its spec. A file's kind is told by its contents, and reading needs no torch."""

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import no_such_model, pretrained_version
from fourfold.core import Game, LoadOptions, find_game, limits
from fourfold.core.errors import FourfoldError, require_extra, warn
from fourfold_lab.files import is_kind, read_bytes
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import OTHER_WEIGHTS, Checkpoint, read_checkpoint
from fourfold_lab.models.model_specs import CheckpointSpec, ModelSpec, OnnxSpec, PretrainedSpec, ZipSpec
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_folders import Sb3Run, read_archive, statistics_beside, zips_in
from fourfold_lab.models.sb3_setting import Setting, read_setting
from fourfold_lab.models.sb3_statistics import Statistics, given_statistics, own_scaling, read_statistics, says_none


def model_spec(name: str, options: LoadOptions) -> ModelSpec | None:
    """Read `pretrained`, a checkpoint, an SB3 zip, a folder of either, or an ONNX file. None for any other name."""
    heeds = ["sample", "device"]
    if (version := pretrained_version(name)) is not None:
        return PretrainedSpec(version, name=name, options=options, heeds=heeds, is_ours=True)
    if (path := _model_path(name)) is None:
        return None
    if path.is_dir():
        sb3_run = Sb3Run.read(path)
        chosen = sb3_run.best_or_last()
        return replace(stored_zip_spec(name, chosen, options, sb3_run), chosen_file=str(chosen))
    kind = _kind_of(path)
    if kind == "zip":
        # Where a folder of models has the zip's name, reports must show which of the two played.
        is_ambiguous = bool(zips_in(_expanded(name)))
        return replace(stored_zip_spec(name, path, options), chosen_file=str(path) if is_ambiguous else None)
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


def stored_zip_spec(name: str, path: Path, options: LoadOptions, run: Sb3Run | None = None) -> ZipSpec:
    """`run` is given if the user named the zip's folder."""
    archive = read_archive(path)
    with archive.named_in_errors():
        setting = read_setting(archive)
        if options.vecnormalize is None:
            statistics = _found_statistics(path, run, setting, options.trust_code)
        else:
            statistics = given_statistics(options)
        return replace(_zip_spec(name, path, archive, setting, options, statistics), run=run)


def _found_statistics(path: Path, run: Sb3Run | None, setting: Setting, trust_code: bool) -> Statistics | None:
    """A file may be left from an earlier run, so it normalises only for a zip which shows that it needs that."""
    if setting.is_normalised is False or setting.last_seen is None:
        return None
    file = statistics_beside(path, run)
    if file is None:
        return None
    statistics = read_statistics(file, trust_code)
    return statistics if setting.is_normalised or statistics.scaling is None else None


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


def _expanded(name: str) -> Path:
    return Path(name).expanduser() if name.startswith("~/") else Path(name)


def _model_path(name: str) -> Path | None:
    """Return a model's file, or a folder of SB3 zips.

    SB3's users save and load without the ending `.zip`, often beside a folder of logs that has the same name.
    """
    path = _expanded(name)
    is_folder = bool(name) and os.path.isdir(path)  # noqa: PTH112
    if is_folder and any((path / file).exists() for file in (layout.BEST, layout.LAST, layout.STATE)):
        return layout.best_checkpoint(path)
    file = next((each for each in (path, Path(f"{path}.zip")) if os.path.isfile(each)), None)  # noqa: PTH113
    if file or not is_folder:
        return file
    if not zips_in(path):
        raise FourfoldError(
            f"{path} is a folder, but no run folder: it holds no {layout.BEST} and no SB3 zip{runs_inside(path)}"
        )
    return path


def runs_inside(folder: Path) -> str:
    """Point to a run one level down, as the end of an error."""
    inner = next((each for each in sorted(folder.glob("*")) if zips_in(each)), None)
    return f". Name a folder inside it, such as {inner}" if inner else ""


def stored_checkpoint(name: str, game: Game | str | None, trust_code: bool) -> Checkpoint:
    """Read the weights of one of fourfold's networks, to train them further."""
    if (spec := model_spec(name, LoadOptions(trust_code=trust_code))) is None:
        raise no_such_model(name)
    return spec.weights(None if game is None else find_game(game))
