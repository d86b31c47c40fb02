"""`fourfold compare`."""

from typing import Annotated

import typer

from fourfold_lab.cli import shared


def command(
    context: typer.Context,
    groups: Annotated[
        list[str], typer.Argument(metavar="GROUP...", help='Runs that differ in their seed, as in "runs/a-*" or a,b,c.')
    ],
    game: shared.GameFlag = None,
    against: Annotated[str | None, typer.Option(metavar="AGENT", help="The opponent. Default: careful.")] = None,
    games: Annotated[int, typer.Option(help="Games for each run, rounded up to whole deals.")] = 2000,
) -> None:
    """Tell whether one group of runs is really better than another, allowing for the luck of seeds and games."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.comparison_views import comparison_sections
    from fourfold_lab.evaluation.comparisons import compare, named_groups

    runs = [run for group in named_groups(groups).values() for run in group]
    deliver(context, compare, comparison_sections, "Comparison", [*runs, against])
