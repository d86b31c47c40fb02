"""`fourfold train`. Its other flags are the trainers' settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fourfold_lab.cli import declared, shared
from fourfold_lab.printing import printable

if TYPE_CHECKING:
    from fourfold_lab.trainers.runs import Run


def command(
    context: typer.Context,
    game: Annotated[str, typer.Argument(metavar="GAME", help="quarto or uno-quatro.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/GAME-N.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="TOML settings; flags override them.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out, or the latest one.")] = False,
) -> None:
    """Train an agent in self-play. Defaults are tuned for each game and trainer; a run's settings.toml lists them."""
    from fourfold_lab.trainers.training import train

    with shared.progress_bar("train") as show:

        def progress(run: "Run") -> None:
            show(run.progress, 1, f"{run.steps:,} steps; {_scores(run.history[-1])}")

        run = train(game, out, config=config, resume=resume, progress=progress, **declared.given(context))
    print(printable(f"{run.path}: {run.steps:,} steps and {run.games:,} games in {run.seconds:.0f} s"))
    print(printable(f"best, at step {run.best_row['steps']:,}: {_scores(run.best_row)}"))
    if run.interrupted:
        typer.echo("Interrupted and saved. Continue with --resume.", err=True)
        raise typer.Exit(130)


def _scores(row: dict[str, float]) -> str:
    from fourfold_lab.trainers.runs import scores_in

    return ", ".join(f"{opponent} {score:.2f}" for opponent, score in scores_in(row).items())
