"""`fourfold grade`."""

import functools
from pathlib import Path
from typing import Annotated

import typer

from fourfold_lab.cli import shared


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=shared.AGENT_HELP)],
    positions: shared.Positions = None,
    column: shared.Column = None,
    squares: Annotated[
        bool | None, typer.Option(help="Count 2×2 squares as lines. A checkpoint knows its own game.")
    ] = None,
    examples: Annotated[int, typer.Option(help="How many mistakes to show.")] = 6,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .svg or .pdf.")] = None,
    report: shared.Report = None,
    sample: shared.Sample = False,
    trust_code: shared.TrustCode = False,
    vecnormalize: shared.VecNormalize = None,
    device: shared.Device = "cpu",
) -> None:
    """Count how often a Quarto agent's action lowers the exact value."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.games.quarto.grade_views import grade_sections, write_plot
    from fourfold_lab.games.quarto.grading import grade

    deliver(
        "grade",
        lambda show: grade(progress=show, **shared.keywords(context)),
        grade_sections,
        title=f"Grade of {agent}",
        seed=seed,
        as_json=as_json,
        report=report,
        inputs=[agent, positions, vecnormalize],
        plot=plot,
        draw=functools.partial(write_plot, path=plot) if plot else None,
    )
