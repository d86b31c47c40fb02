"""`fourfold tournament`."""

from typing import Annotated

import typer

from fourfold_lab.cli import shared


def command(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=shared.AGENT_HELP)],
    game: shared.GameFlag = None,
    games: Annotated[int, typer.Option(help="Games for each pairing, rounded up to whole deals.")] = 1000,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    positions: shared.Positions = None,
    column: shared.Column = None,
    record: shared.Record = None,
    report: shared.Report = None,
    sample: shared.Sample = False,
    trust_code: shared.TrustCode = False,
    vecnormalize: shared.VecNormalize = None,
    device: shared.Device = "cpu",
    workers: shared.WorkerCount = 1,
    ray: shared.Ray = None,
) -> None:
    """Play a round robin, and give Elo ratings and the cross table."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.summaries import tournament_sections
    from fourfold_lab.evaluation.tournaments import tournament

    deliver(
        "tournament",
        lambda show: tournament(progress=show, **shared.keywords(context)),
        tournament_sections,
        title=f"Tournament of {len(agents)} agents",
        seed=seed,
        as_json=as_json,
        report=report,
        inputs=[*agents, positions, vecnormalize],
        record=record,
    )
