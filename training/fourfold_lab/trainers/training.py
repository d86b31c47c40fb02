"""`train()`: settles what to train and where, before anything heavy is loaded."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import AgentLike, pretrained_version
from fourfold.core import AnyPath, Game, LoadOptions, find_game
from fourfold.core.conformance import checked_briefly
from fourfold.core.errors import FourfoldError, collected_warnings, quoted, require_extra
from fourfold_lab.evaluation.position_files import position_set
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.trainers.config import (
    Source,
    complete_settings,
    overlaid,
    read_config,
    read_sources,
    with_versions,
)
from fourfold_lab.trainers.opponents import find_opponents, name_objects
from fourfold_lab.trainers.runs import Run, RunFolder, Start, default_folder, require_unused
from fourfold_lab.trainers.settings import Settings

#: What a resumed run may change: its budget, and where it runs.
CHANGEABLE = ("minutes", "steps", "device", "threads", "workers", "ray")


@dataclass(frozen=True)
class _Request:
    """What `train` was given. A stored run, `init` and the tuned defaults fill in the rest."""

    game: Game
    #: Later ones override earlier ones.
    sources: tuple[Source, ...]
    #: The opponents that are Python objects, by the names that the sources have for them.
    objects: Mapping[str, AgentLike]
    #: The positions, if they were given as texts and not as a file.
    position_texts: Iterable[str] | None
    trust_code: bool


def train(
    game: Game | str,
    out: AnyPath | None = None,
    *,
    config: AnyPath | None = None,
    resume: bool = False,
    progress: Callable[[Run], object] | None = None,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    **settings: Any,
) -> Run:
    """Train an agent. The run has `path`, `best`, `last`, `steps`, `history`, `interrupted` and `to_json()`.

    Args:
        game: A `Game` or its name.
        out: The run folder, by default runs/GAME-N.
        config: A TOML file of settings.
        resume: Continue the run in `out`, or the latest one.
        progress: Called with the run as it goes on.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an opponent's SB3 zip that was trained under `VecNormalize`, or "none".
        **settings: `algo`, that trainer's settings, and the game's options. They override those in `config`.
    """
    require_extra("train", "torch", "tensorboard", "matplotlib", "filelock", "tomli_w")
    keywords = {name: value for name, value in settings.items() if value is not None}
    request = _request(game, keywords, config=config, resume=resume, trust_code=trust_code)
    path = default_folder(request.game, resume) if out is None else Path(out)

    with collected_warnings() as warnings, RunFolder(path) as folder:
        start = _resumed(request, folder) if resume else _new(request, folder)
        checked_briefly(start.run.game)
        _refuse_unused(start.run.settings, keywords)
        # Like any setting, `sample` is refused for having no effect only if it is a keyword.
        loading = LoadOptions(sample=bool(keywords.get("sample")), trust_code=trust_code, vecnormalize=vecnormalize)
        opponents = find_opponents(start.run.settings, request.objects, loading)

        from fourfold_lab.trainers.loop import run_training  # It loads torch.

        run_training(start, folder, opponents, progress)
    return replace(start.run, warnings=tuple(warnings))


def _request(
    game: Game | str, keywords: Mapping[str, Any], *, config: AnyPath | None, resume: bool, trust_code: bool
) -> _Request:
    found = find_game(game)
    named = name_objects(keywords)
    values = dict(named.values)
    position_texts = None
    if "positions" in values and not isinstance(values["positions"], str | os.PathLike):
        position_texts = values.pop("positions")

    sources = []
    if isinstance(game, Game) and not resume:  # Its options count as given, even those at their defaults.
        options = {name: value for name, value in game.options.items() if name not in Settings.declared()}
        sources.append(Source(options))
    if config is not None:
        sources.append(read_config(Path(config), found))
    sources.append(Source(values))
    return _Request(
        game=found, sources=tuple(sources), objects=named.objects, position_texts=position_texts, trust_code=trust_code
    )


def _refuse_unused(settings: Settings, keywords: Collection[str]) -> None:
    """A file may hold settings without effect, since a run's own lists them all."""
    for name, reason in settings.unused().items():
        if name in keywords:
            raise FourfoldError(f"{name} has no effect here: {reason}")


def _new(request: _Request, folder: RunFolder) -> Start:
    given = read_sources(request.sources, request.game)
    game = find_game(request.game, **given.game_options)
    values = with_versions(given.settings, before={})

    checkpoint = None
    origin = None
    if init := values.get("init"):
        checkpoint = stored_checkpoint(init, game, request.trust_code)
        if pretrained_version(init) is None:  # `pretrained` is chosen to suit the game; any other brings its own rules.
            game = find_game(checkpoint.playable(request.game.id), **given.game_options)
        factory_is_named = values.get("network") == checkpoint.architecture.network
        checkpoint = replace(checkpoint, trusted=request.trust_code or factory_is_named)
        values = _with_architecture_of(checkpoint, values)
        origin = _origin(init, checkpoint)

    if request.position_texts is None:
        positions = position_set(values.get("positions"), game, values.get("column"))
    else:
        positions = position_set(request.position_texts, game, values.get("column"))
        values["positions"] = str(folder.name / layout.POSITIONS)

    run = Run(
        path=folder.name,
        game=game,
        settings=complete_settings(game, given.trainer, values),
        origin=origin,
        positions=positions.texts if positions else None,
    )
    require_unused(folder.name)
    return Start(run=run, checkpoint=checkpoint)


def _with_architecture_of(checkpoint: Checkpoint, values: dict[str, Any]) -> dict[str, Any]:
    architecture = asdict(checkpoint.architecture)
    for name, value in architecture.items():
        if name in values and values[name] != value:
            raise FourfoldError(f"{values['init']} has {name} = {value!r}, so --init cannot go with {values[name]!r}")
    return values | architecture


def _origin(init: str, checkpoint: Checkpoint) -> dict[str, Any]:
    assert checkpoint.path is not None
    digest = hashlib.sha256(checkpoint.path.read_bytes()).hexdigest()
    training = {key: value for key, value in checkpoint.training.items() if key != "run"}
    return {"from": init, "sha256": digest, **training}


def _resumed(request: _Request, folder: RunFolder) -> Start:
    """Open a stored run. Edits to its own settings file count as if they were given again."""
    checkpoint = folder.reopen(request.trust_code)
    stored = folder.stored_run(checkpoint)
    if request.game.id != stored.game.id:
        raise FourfoldError(f"the run in {stored.path} is for {stored.game.id}, not {request.game.id}")
    factory_is_named = any(source.values.get("network") == stored.settings.network for source in request.sources)
    if factory_is_named:
        checkpoint = replace(checkpoint, trusted=True)

    own_path = stored.path / layout.SETTINGS
    own_file = read_config(own_path, stored.game) if own_path.exists() else Source({})
    given = read_sources([own_file, *request.sources], stored.game, default_algo=stored.settings.algo)
    before = stored.settings.stored()
    kept = {name: value for name, value in before.items() if name in given.trainer.declared()}
    values = overlaid(kept, with_versions(given.settings, before))
    run = replace(stored, settings=complete_settings(stored.game, given.trainer, values))

    asked_game = find_game(stored.game, **(request.game.changed_options | given.game_options))
    _refuse_changes(run.path, before=stored.game.options, after=asked_game.options)
    _refuse_changes(run.path, before=before, after=run.settings.stored())
    positions = position_set(request.position_texts, run.game)
    if positions is not None and positions.texts != run.positions:
        raise FourfoldError(f"the run in {run.path} has other positions; for new ones, start a new run with --init")

    if not _describes(own_file, run):  # Otherwise it stays as the user wrote it, comments and all.
        folder.write_settings(run)
    return Start(run=run, checkpoint=checkpoint)


def _refuse_changes(path: Path, *, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    for name in [*before, *after]:
        if name not in CHANGEABLE and after.get(name) != before.get(name):
            raise FourfoldError(
                f"the run in {path} has {name} = {quoted(before.get(name))}, not {quoted(after.get(name))}. A resumed "
                f"run can change only {', '.join(CHANGEABLE)}, by flag or in its {layout.SETTINGS}. To change more, "
                "start a new run from this one with --init"
            )


def _describes(file: Source, run: Run) -> bool:
    """Tell whether a settings file says all that may change, and nothing else than what the run does."""
    in_file = read_sources([file], run.game, default_algo=run.settings.algo).settings
    return all(in_file.get(name) == getattr(run.settings, name, None) for name in [*CHANGEABLE, *in_file])
