"""`train()`: settles what to train and where, before anything heavy is loaded."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.errors import FourfoldError, require_extra, shown
from fourfold.games import Game, find_game
from fourfold_lab.learn.settings import CHANGEABLE, complete_settings, overlaid, read_settings, split_options

if TYPE_CHECKING:
    from fourfold_lab.learn.runs import Run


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
    from_file = {} if config is None else read_settings(Path(config), named)
    settings = {name: value for name, value in settings.items() if value is not None}
    options, given = split_options(overlaid(from_file, settings))
    require_extra("train", "torch", "sb3_contrib", "safetensors", "tensorboard", "matplotlib", "filelock")
    from fourfold_lab.learn.runs import Run, RunFolder, default_folder, require_unused

    with RunFolder(default_folder(named, resume) if out is None else Path(out)) as folder:
        if resume:
            run, stored = folder.reopen()
            run = _resumed(run, named, named.changed_options | options, given)
        else:
            game = find_game(named, **options)
            run, stored = Run(folder.path, game, complete_settings(game, given)), None
            require_unused(folder.path)
        from fourfold_lab.learn.loop import run_training

        run_training(run, folder, stored, progress or (lambda _: None))
    return run


def _resumed(run: Run, named: Game, options: dict[str, Any], given: dict[str, Any]) -> Run:
    if named.id != run.game.id:
        raise FourfoldError(f"the run in {run.path} is for {run.game.id}, not {named.id}")
    settings = complete_settings(run.game, overlaid(run.settings.in_use(), given))
    before = run.game.options | run.settings.in_use()
    for name, value in (find_game(run.game, **options).options | settings.in_use()).items():
        if name not in CHANGEABLE and value != before.get(name):
            raise FourfoldError(
                f"the run in {run.path} has {name} = {shown(before.get(name))}, and a resumed run can change only "
                f"{', '.join(CHANGEABLE)}"
            )
    return replace(run, settings=settings)
