"""`train()`: settles what to train and where, before anything heavy is loaded."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import FourfoldError, require_extra, shown
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold_lab.trainers.config import (
    DEFAULT_ALGO,
    complete_settings,
    overlaid,
    read_config,
    split_options,
    trainer_named,
)
from fourfold_lab.trainers.settings import Settings

if TYPE_CHECKING:
    from fourfold_lab.trainers.runs import Run


#: What a resumed run may change: its budget, and where it runs.
CHANGEABLE = ("minutes", "steps", "device", "threads", "workers", "ray")


def train(
    game: Game | str,
    out: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Callable[[Run], None] | None = None,
    **settings: Any,
) -> Run:
    """Train an agent into the run folder `out`, and return the run. `fourfold.agent(run.path)` loads its best.

    `settings` are the fields of `Settings` and the game's options; they override those in the TOML file `config`.
    On Ctrl-C the run is saved, and returned with `interrupted` set.
    """
    named = find_game(game)
    from_file = {} if config is None else read_config(Path(config), named)
    settings = {name: value for name, value in settings.items() if value is not None}
    algo = (from_file | settings).get("algo")

    def given_for(trainer: type[Settings]) -> tuple[dict[str, Any], dict[str, Any]]:
        try:
            file_options, file_settings = split_options(from_file, trainer)
        except FourfoldError as error:
            raise FourfoldError(f"in the settings file {config}: {error}") from None
        options, given = split_options(settings, trainer)
        return file_options | options, overlaid(file_settings, given)

    require_extra("train", "torch", "sb3_contrib", "safetensors", "tensorboard", "matplotlib", "filelock")
    from fourfold_lab.trainers.runs import Run, RunFolder, default_folder, require_unused

    with RunFolder(default_folder(named, resume) if out is None else Path(out)) as folder:
        if resume:
            run, stored = folder.reopen()
            trainer = trainer_named(algo or run.settings.algo)
            options, given = given_for(trainer)
            run = _resumed(run, named, trainer, named.changed_options | options, given)
        else:
            trainer = trainer_named(algo or DEFAULT_ALGO)
            options, given = given_for(trainer)
            game = find_game(named, **options)
            run, stored = Run(folder.path, game, complete_settings(game, trainer, given)), None
            require_unused(folder.path)
        from fourfold_lab.trainers.loop import run_training

        run_training(run, folder, stored, progress or (lambda _: None))
    return run


def _resumed(run: Run, named: Game, trainer: type[Settings], options: dict[str, Any], given: dict[str, Any]) -> Run:
    if named.id != run.game.id:
        raise FourfoldError(f"the run in {run.path} is for {run.game.id}, not {named.id}")
    kept = {name: value for name, value in run.settings.in_use().items() if name in trainer.declared()}
    settings = complete_settings(run.game, trainer, overlaid(kept, given))
    before = run.game.options | run.settings.in_use()
    for name, value in (find_game(run.game, **options).options | settings.in_use()).items():
        if name not in CHANGEABLE and value != before.get(name):
            raise FourfoldError(
                f"the run in {run.path} has {name} = {shown(before.get(name))}, and a resumed run can change only "
                f"{', '.join(CHANGEABLE)}"
            )
    return replace(run, settings=settings)
