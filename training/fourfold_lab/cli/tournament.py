"""`fourfold tournament`."""

from typing import Annotated

import typer

from fourfold_lab.cli import declared, shared
from fourfold_lab.files import check_writable


def command(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=shared.AGENT_HELP)],
    game: shared.GameFlag = None,
    games: Annotated[int, typer.Option(help="Games for each pairing, rounded up to whole deals.")] = 1000,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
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
    from fourfold_lab.evaluation.reports import write_report
    from fourfold_lab.evaluation.summaries import tournament_sections
    from fourfold_lab.evaluation.tournaments import tournament

    check_writable(report)
    with shared.progress_bar("tournament") as progress:
        result = tournament(
            agents,
            game,
            games,
            seed,
            sample=sample,
            trust_code=trust_code,
            vecnormalize=vecnormalize,
            device=device,
            workers=workers,
            ray=ray,
            record=record,
            progress=progress,
            **declared.given(context),
        )
    sections = tournament_sections(result)
    if as_json:
        shared.print_json(result.to_json())
    else:
        shared.print_sections(sections)
    if report:
        write_report(report, f"Tournament of {len(agents)} agents", sections, seed)
