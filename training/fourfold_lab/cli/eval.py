"""`fourfold eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fourfold_lab.cli import declared, shared
from fourfold_lab.files import check_writable
from fourfold_lab.printing import printable


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=shared.AGENT_HELP)],
    game: shared.GameFlag = None,
    against: Annotated[
        str | None, typer.Option(metavar="A,B", help="The opponents. Default: the game's baselines.")
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each opponent, rounded up to whole deals.")] = 2000,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
    every_checkpoint: Annotated[
        bool, typer.Option("--all", help="Score every checkpoint that a run folder kept, and plot the curve.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --all draws the curve. Default: RUN/eval.png.")
    ] = None,
    record: shared.Record = None,
    report: shared.Report = None,
    sample: shared.Sample = False,
    on_illegal: Annotated[str, typer.Option(help="AGENT's masked actions: raise, or forfeit the game.")] = "raise",
    trust_code: shared.TrustCode = False,
    vecnormalize: shared.VecNormalize = None,
    device: shared.Device = "cpu",
    workers: shared.WorkerCount = 1,
    ray: shared.Ray = None,
) -> None:
    """Score an agent against opponents, with seats rotated on the same deals."""
    from fourfold_lab.evaluation.evaluation import evaluate
    from fourfold_lab.evaluation.reports import write_report
    from fourfold_lab.evaluation.summaries import curve_sections, evaluation_sections

    if plot and not every_checkpoint:
        raise typer.BadParameter("--plot goes with --all")
    check_writable(report)
    settings: dict[str, Any] = {
        "game": game,
        "against": against,
        "games": games,
        "seed": seed,
        "sample": sample,
        "trust_code": trust_code,
        "vecnormalize": vecnormalize,
        "device": device,
        "on_illegal": on_illegal,
        "workers": workers,
        "ray": ray,
        "record": record,
        **declared.given(context),
    }
    with shared.progress_bar("eval") as progress:
        if every_checkpoint:
            from fourfold_lab.evaluation.history import evaluate_run

            history = evaluate_run(agent, plot, progress, **settings)
            document, sections = history.to_json(), curve_sections(history.names, history.evaluations)
        else:
            evaluation = evaluate(agent, progress=progress, **settings)
            document, sections = evaluation.to_json(), evaluation_sections(evaluation)
    if as_json:
        shared.print_json(document)
    else:
        shared.print_sections(sections)
    if every_checkpoint:
        typer.echo(printable(f"The curve is in {history.plot}"), err=True)
    if report:
        write_report(report, f"Evaluation of {agent}", sections, seed)
