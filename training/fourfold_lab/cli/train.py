"""`fourfold train`. Every field of `Settings` is a flag."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fourfold_lab.cli import shared
from fourfold_lab.learn.settings import SETTINGS
from fourfold_lab.printing import printable

if TYPE_CHECKING:
    from fourfold_lab.learn.runs import Run


def command(
    game: Annotated[str, typer.Argument(metavar="GAME", help="quarto or uno-quatro.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/GAME-N.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="TOML settings; flags override them.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out, or the latest one.")] = False,
    players: shared.Players = None,
    tiles: shared.Tiles = None,
    win_before_action: shared.WinBeforeAction = None,
    max_turns: shared.MaxTurns = None,
    **settings: Any,
) -> None:
    """Train an agent in self-play. Defaults are tuned for each game and trainer; a run's settings.toml lists them."""
    from fourfold_lab.learn.training import train

    options = shared.game_options(players, tiles, win_before_action, max_turns)
    with shared.progress_bar("train") as show:

        def progress(run: Run) -> None:
            show(run.progress, 1, f"{run.steps:,} steps; {_scores(run.history[-1])}")

        run = train(game, out, config=config, resume=resume, progress=progress, **options, **settings)
    print(printable(f"{run.path}: {run.steps:,} steps and {run.games:,} games in {run.seconds:.0f} s"))
    print(printable(f"best, at step {run.best_row['steps']:,}: {_scores(run.best_row)}"))
    if run.interrupted:
        typer.echo("Interrupted and saved. Continue with --resume.", err=True)
        raise typer.Exit(130)


def _scores(row: dict[str, float]) -> str:
    from fourfold_lab.learn.runs import scores_in

    return ", ".join(f"{opponent} {score:.2f}" for opponent, score in scores_in(row).items())


def _flag(name: str) -> inspect.Parameter:
    about = SETTINGS[name]
    option = typer.Option(help=f"{about['algo']}: {about['help']}" if about["algo"] else about["help"])
    kind = about["kind"] | None
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_own = list(inspect.signature(command, eval_str=True).parameters.values())[:-1]
command.__signature__ = inspect.Signature([*_own, *map(_flag, SETTINGS)])  # type: ignore[attr-defined]
command.__annotations__ = {}
