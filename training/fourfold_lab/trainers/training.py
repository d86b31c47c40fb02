"""`train()`: settles what to train and where, before anything heavy is loaded."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import fourfold
from fourfold.agents.specs import pretrained_version
from fourfold.core import AnyPath, Game, LoadOptions, borrows_arguments, find_game
from fourfold.core.conformance import checked_briefly
from fourfold.core.errors import FourfoldError, collected_warnings, quoted, require_extra
from fourfold_lab.evaluation.position_files import position_set
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.models.run_layout import POSITIONS, SETTINGS
from fourfold_lab.trainers import config as configs
from fourfold_lab.trainers.config import Source
from fourfold_lab.trainers.opponents import Opponents
from fourfold_lab.trainers.runs import Run, RunFolder, default_folder, require_unused
from fourfold_lab.trainers.settings import Settings

#: What a resumed run may change: its budget, and where it runs.
CHANGEABLE = ("minutes", "steps", "device", "threads", "workers", "ray")


@borrows_arguments(fourfold.agent)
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
    """Train an agent, and return the run, with its `path`, `best`, `last`, `steps`, `history` and `interrupted`.

    Args:
        game: A `Game` or its name.
        out: The run folder, by default runs/GAME-N.
        config: A TOML file of settings.
        resume: Continue the run in `out`, or the latest one.
        progress: Called with the run as it goes on.
        **settings: `algo`, that trainer's settings, and the game's options. They override those in `config`.
    """
    require_extra("train", "torch", "tensorboard", "matplotlib", "filelock")
    named = find_game(game)
    opponents = Opponents(LoadOptions(trust_code=trust_code, vecnormalize=vecnormalize))
    settings = {name: value for name, value in settings.items() if value is not None}
    texts = None if isinstance(settings.get("positions", ""), str | os.PathLike) else settings.pop("positions")
    sources = [Source(opponents.take(settings))]
    if config is not None:
        sources.insert(0, Source(opponents.take(configs.read_config(Path(config), named)), Path(config)))
    if isinstance(game, Game) and not resume:  # Its options count as given, even those at their defaults.
        options = {name: value for name, value in game.options.items() if name not in Settings.declared()}
        sources.insert(0, Source(options))

    with collected_warnings(), RunFolder(default_folder(named, resume) if out is None else Path(out)) as folder:
        run, start = (_resumed if resume else _new)(folder, named, sources, texts, trust_code)
        checked_briefly(run.game)
        _refuse_unused(run.settings, settings)
        opponents.settle(run.settings, sample_is_given=bool(settings.get("sample")))
        from fourfold_lab.trainers.loop import run_training

        run_training(run, folder, start, opponents, progress or (lambda _: None))
    return run


def _refuse_unused(settings: Settings, keywords: dict[str, Any]) -> None:
    """A file may hold settings without effect, since a run's own lists them all."""
    for name, reason in settings.unused().items():
        if name in keywords:
            raise FourfoldError(f"{name} has no effect here: {reason}")


def _new(
    folder: RunFolder, named: Game, sources: list[Source], texts: Any, trust_code: bool
) -> tuple[Run, Checkpoint | None]:
    """Return a new run, and the weights that it starts from if they are not fresh."""
    trainer, options, given = configs.read_sources(sources, named)
    game, given, start, origin = find_game(named, **options), configs.with_versions(given, {}), None, None
    if init := given.get("init"):
        start = stored_checkpoint(init, game, trust_code)
        game = game if pretrained_version(init) is not None else find_game(start.playable(named.id), **options)
        start = replace(start, trusted=trust_code or given.get("network") == start.architecture.network)
        for name, value in asdict(start.architecture).items():
            if given.setdefault(name, value) != value:
                raise FourfoldError(f"{init} has {name} = {value!r}, so --init cannot go with {given[name]!r}")
        origin = {"from": init, "sha256": hashlib.sha256(Path(start.path or "").read_bytes()).hexdigest()}
        origin |= {key: value for key, value in start.training.items() if key != "run"}
    starts = position_set(given.get("positions") or None if texts is None else texts, game, given.get("column") or None)
    if texts is not None:
        given["positions"] = str(folder.name / POSITIONS)
    settings = configs.complete_settings(game, trainer, given)
    run = Run(folder.name, game, settings, origin=origin, positions=starts.texts if starts else None)
    require_unused(folder.name)
    return run, start


def _resumed(
    folder: RunFolder, named: Game, sources: list[Source], texts: Any, trust_code: bool
) -> tuple[Run, Checkpoint]:
    """Return a stored run and its state. Edits to its own settings file count as if they were given again."""
    run, stored = folder.reopen(trust_code)
    if named.id != run.game.id:
        raise FourfoldError(f"the run in {run.path} is for {run.game.id}, not {named.id}")
    if any(values.get("network") == run.settings.network for values, _ in sources):
        stored = replace(stored, trusted=True)  # The user has named the factory.
    before = run.game.options | run.settings.in_use()
    own_file = run.path / SETTINGS
    in_file = configs.read_config(own_file, named) if own_file.exists() else {}
    sources = [Source(in_file, own_file), *sources]
    trainer, options, given = configs.read_sources(sources, named, run.settings.algo)
    kept = {name: value for name, value in before.items() if name in trainer.declared()}
    given = configs.with_versions(given, before)
    settings = configs.complete_settings(run.game, trainer, configs.overlaid(kept, given))
    for name, value in (find_game(run.game, **named.changed_options | options).options | settings.in_use()).items():
        if name not in CHANGEABLE and value != before.get(name):
            raise FourfoldError(
                f"the run in {run.path} has {name} = {quoted(before.get(name))}, not {quoted(value)}. A resumed run "
                f"can change only {', '.join(CHANGEABLE)}, by flag or in its {SETTINGS}. To change more, start a new "
                "run from this one with --init"
            )
    if texts is not None and position_set(texts, run.game) != (run.positions, None):
        raise FourfoldError(f"the run in {run.path} has other positions; for new ones, start a new run with --init")
    run = replace(run, settings=settings)
    # The file stays as the user wrote it, comments and all, unless it no longer says what the run does.
    is_version_1 = stored.training["run"]["format_version"] == 1
    if is_version_1 or any(in_file.get(name) != settings.options.get(name) for name in CHANGEABLE):
        folder.write_settings(run)
    return run, stored
