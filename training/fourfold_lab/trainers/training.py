"""`train()`: settles what to train and where, before anything heavy is loaded."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.agents.names import is_builtin, label
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, require_extra, shown
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold_lab.evaluation.position_files import read_positions
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.models.run_layout import POSITIONS, SETTINGS
from fourfold_lab.trainers.config import (
    DEFAULT_ALGO,
    Source,
    complete_settings,
    merged,
    overlaid,
    read_config,
    with_first_pretrained,
)

if TYPE_CHECKING:
    from fourfold_lab.trainers.runs import Run, RunFolder

#: What a resumed run may change: its budget, and where it runs.
CHANGEABLE = ("minutes", "steps", "device", "threads", "workers", "ray")


def train(
    game: Game | str,
    out: str | os.PathLike[str] | None = None,
    *,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    progress: Callable[[Run], None] | None = None,
    trust_code: bool = False,
    trust_pickle: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    **settings: Any,
) -> Run:
    """Train an agent into the run folder `out`, and return the run. `fourfold.agent(run.path)` loads its best.

    `settings` are the trainer's and the game's options; they override those in the TOML file `config`. On Ctrl-C the
    run is saved, and returned with `interrupted` set.
    """
    require_extra("train", "torch", "tensorboard", "matplotlib", "filelock")
    from fourfold_lab.trainers.opponents import Opponents
    from fourfold_lab.trainers.runs import RunFolder, default_folder

    named, options = find_game(game), LoadOptions(False, trust_code or trust_pickle, "cpu", vecnormalize)
    opponents = Opponents(options)
    settings = {name: value for name, value in settings.items() if value is not None}
    texts = None if isinstance(settings.get("positions", ""), str | os.PathLike) else settings.pop("positions")
    sources: list[Source] = (
        [] if config is None else [(f"the settings file {config}", opponents.named(read_config(Path(config), named)))]
    )
    sources.append(("", opponents.named(settings)))

    with RunFolder(default_folder(named, resume) if out is None else Path(out)) as folder:
        run, start = (_resumed if resume else _new)(folder, named, sources, texts, options.trust_pickle)
        from fourfold_lab.trainers.loop import run_training

        run_training(run, folder, start, opponents, options, progress or (lambda _: None))
    return run


def _new(
    folder: RunFolder, named: Game, sources: list[Source], texts: Any, trust_code: bool
) -> tuple[Run, Checkpoint | None]:
    """Return a new run, and the weights that it starts from if they are not fresh."""
    from fourfold_lab.trainers.runs import Run, require_unused

    trainer, options, given = merged(sources, named, DEFAULT_ALGO)
    game, start, origin = find_game(named, **options), None, None
    if given.get("init"):
        given["init"] = label(given["init"])
        start = stored_checkpoint(given["init"], game, trust_code)
        game = (
            find_game(start.playable(named.id), **named.changed_options | options)
            if not is_builtin(given["init"])
            else game
        )
        start = replace(start, trusted=trust_code or given.get("network") == start.architecture.network)
        for name, value in asdict(start.architecture).items():
            if given.setdefault(name, value) != value:
                raise FourfoldError(f"{given['init']} has {name} = {value!r}, so --init cannot go with {given[name]!r}")
        digest = hashlib.sha256(Path(start.path or "").read_bytes()).hexdigest()
        origin = {"from": given["init"], "sha256": digest} | {
            key: value for key, value in start.training.items() if key != "run"
        }
    if texts is not None:
        given["positions"] = str(folder.name / POSITIONS)
    elif given.get("positions"):
        texts = read_positions(Path(given["positions"]), game)
    run = Run(folder.name, game, complete_settings(game, trainer, given), origin=origin)
    run.positions = None if texts is None else _written(game, texts)
    require_unused(folder.name)
    return run, start


def _resumed(
    folder: RunFolder, named: Game, sources: list[Source], texts: Any, trust_code: bool
) -> tuple[Run, Checkpoint]:
    """Return a stored run and its state. Edits to its own settings file count as if they were given again."""
    run, stored = folder.reopen(trust_code)
    if named.id != run.game.id:
        raise FourfoldError(f"the run in {run.path} is for {run.game.id}, not {named.id}")
    if any(values.get("network") == run.settings.network for _, values in sources):
        stored = replace(stored, trusted=True)  # The user has named the factory.
    before = run.game.options | run.settings.in_use()
    own_file = run.path / SETTINGS
    in_file = read_config(own_file, named) if own_file.exists() else {}
    if is_version_1 := stored.training["run"]["format_version"] == 1:
        in_file = with_first_pretrained(in_file)
    trainer, options, given = merged([(f"the settings file {own_file}", in_file), *sources], named, run.settings.algo)
    kept = {name: value for name, value in before.items() if name in trainer.declared()}
    if "init" in given:
        given["init"] = label(given["init"])
    settings = complete_settings(run.game, trainer, overlaid(kept, given))
    for name, value in (find_game(run.game, **named.changed_options | options).options | settings.in_use()).items():
        if name not in CHANGEABLE and value != before.get(name):
            raise FourfoldError(
                f"the run in {run.path} has {name} = {shown(before.get(name))}, not {shown(value)}. A resumed run can "
                f"change only {', '.join(CHANGEABLE)}, by flag or in its {SETTINGS}. To change more, start a new run "
                "from this one with --init"
            )
    if texts is not None and _written(run.game, texts) != run.positions:
        raise FourfoldError(f"the run in {run.path} has other positions; for new ones, start a new run with --init")
    run = replace(run, settings=settings)
    # The file stays as the user wrote it, comments and all, unless it no longer says what the run does.
    if is_version_1 or any(in_file.get(name) != settings.options.get(name) for name in CHANGEABLE):
        folder.write_settings(run)
    return run, stored


def _written(game: Game, texts: Any) -> list[str]:
    return [game.position(state) for state in game.load_positions(texts)]
