"""`fourfold tournament`."""

from typing import Annotated

import typer

from fourfold_lab.cli import shared


def command(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=shared.AGENT_HELP)],
    game: shared.GameFlag = None,
    games: Annotated[int, typer.Option(help="Games for each pairing, rounded up to whole deals.")] = 1000,
    record: shared.Record = None,
) -> None:
    """Play a round robin, and give Elo ratings and the cross table."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.summaries import tournament_sections
    from fourfold_lab.evaluation.tournaments import tournament

    deliver(context, tournament, tournament_sections, f"Tournament of {len(agents)} agents", agents)
