"""`fourfold eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fourfold_lab.cli import shared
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
    positions: shared.Positions = None,
    column: shared.Column = None,
    every_checkpoint: Annotated[
        bool, typer.Option("--all", help="Score every checkpoint that a run folder kept, and plot the curve.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --all draws the curve. Default: RUN/eval.png.")
    ] = None,
    record: shared.Record = None,
    report: shared.Report = None,
    sample: shared.Sample = False,
    on_illegal: Annotated[str, typer.Option(help="AGENT's illegal actions: raise, or forfeit the game.")] = "raise",
    trust_code: shared.TrustCode = False,
    vecnormalize: shared.VecNormalize = None,
    device: shared.Device = "cpu",
    workers: shared.WorkerCount = 1,
    ray: shared.Ray = None,
) -> None:
    """Score an agent against opponents, with seats rotated on the same deals."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.evaluation import agent_list, evaluate
    from fourfold_lab.evaluation.history import History, evaluate_run
    from fourfold_lab.evaluation.summaries import evaluation_sections, history_sections

    if plot and not every_checkpoint:
        raise typer.BadParameter("--plot goes with --all")
    settings = shared.keywords(context, "agent", "every_checkpoint")
    outputs: dict[str, Any] = {"as_json": as_json, "report": report, "record": record, "plot": plot}
    outputs |= {"title": f"Evaluation of {agent}", "seed": seed}
    outputs["inputs"] = [agent, *agent_list(against), positions, vecnormalize]

    def draw(history: History) -> None:
        history.draw()
        typer.echo(printable(f"The curve is in {history.plot}"), err=True)

    if every_checkpoint:
        deliver(
            "eval", lambda show: evaluate_run(agent, plot, show, **settings), history_sections, draw=draw, **outputs
        )
    else:
        deliver("eval", lambda show: evaluate(agent, progress=show, **settings), evaluation_sections, **outputs)
