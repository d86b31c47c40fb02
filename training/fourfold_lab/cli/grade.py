"""`fourfold grade`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from fourfold_lab.cli import shared


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=shared.AGENT_HELP)],
    squares: Annotated[
        bool | None, typer.Option(help="Count 2×2 squares as lines. A checkpoint knows its own game.")
    ] = None,
    examples: Annotated[int, typer.Option(help="How many mistakes to show.")] = 6,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .svg or .pdf.")] = None,
) -> None:
    """Count how often a Quarto agent's action lowers the exact value."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.games.quarto.grade_views import grade_sections, write_plot
    from fourfold_lab.games.quarto.grading import grade

    draw = functools.partial(write_plot, path=plot) if plot else None
    deliver(context, grade, grade_sections, f"Grade of {agent}", [agent], draw)
