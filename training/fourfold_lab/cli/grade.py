"""`fourfold grade`."""

from pathlib import Path
from typing import Annotated

import typer

from fourfold_lab.cli import shared
from fourfold_lab.files import check_writable
from fourfold_lab.plots import check_plot_path


def command(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=shared.AGENT_HELP)],
    positions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own positions: one a line, or in a CSV or TSV column.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The heading or number of their column, if several could be.")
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
    from fourfold_lab.evaluation.reports import write_report
    from fourfold_lab.games.quarto.grade_views import grade_sections, write_plot
    from fourfold_lab.games.quarto.grading import grade

    check_writable(report)
    if plot:
        check_plot_path(plot)
    with shared.progress_bar("grade") as progress:
        result = grade(
            agent,
            positions,
            column=column,
            seed=seed,
            examples=examples,
            sample=sample,
            trust_code=trust_code,
            vecnormalize=vecnormalize,
            device=device,
            progress=progress,
        )
    if as_json:
        shared.print_json(result.to_json())
    else:
        shared.print_sections(grade_sections(result))
    if plot:
        write_plot(result, plot)
    if report:
        write_report(report, f"Grade of {agent}", grade_sections(result), seed)
