"""`fourfold train` and `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import fourfold_lab
from fourfold.agents.specs import parse_agent
from fourfold_lab.cli import flags, output
from fourfold_lab.printing import printable

if TYPE_CHECKING:
    from fourfold_lab.trainers.runs import Run


def train(
    game: flags.GameName,
    *,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The run folder. Default: runs/GAME-N.")] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="TOML settings; flags override them.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out, or the latest one.")] = False,
    as_json: flags.Json = False,
    options: flags.GameOptions,
    settings: flags.Settings,
    reading: flags.Reading,
) -> None:
    """Train an agent in self-play. Defaults are tuned for each game and trainer; a run's settings.toml lists them."""
    from fourfold_lab.views.results import sections_of
    from fourfold_lab.views.training import scores_in_words

    with output.progress_bar("train") as show:

        def progress(run: "Run") -> None:
            show(run.progress, 1, f"{run.steps:,} steps; {scores_in_words(run.history[-1])}")

        run = fourfold_lab.train(
            game,
            out,
            config=config,
            resume=resume,
            progress=progress,
            trust_code=reading.trust_code,
            vecnormalize=reading.vecnormalize,
            **options,
            **settings,
        )
    if as_json:
        output.print_json(run.to_json())
    else:
        output.print_sections(sections_of(run))
    if run.interrupted:
        typer.echo("Interrupted and saved. Continue with --resume.", err=True)
        raise typer.Exit(130)


def export(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="A checkpoint, a run folder or an SB3 .zip.")],
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    *,
    game: flags.Game = None,
    reading: flags.Reading,
    options: flags.GameOptions,
) -> None:
    """Write a network as one ONNX file. That plays anywhere, without torch."""
    spec = parse_agent(agent, reading)
    fourfold_lab.export(spec, file, game, trust_code=reading.trust_code, vecnormalize=reading.vecnormalize, **options)
    print(printable(f"{file} answers as {spec.label} does in all the positions tried"))
