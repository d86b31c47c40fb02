"""`fourfold eval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fourfold_lab.cli import declared, shared
from fourfold_lab.files import check_outputs
from fourfold_lab.printing import printable


def command(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help=shared.AGENT_HELP)],
    game: shared.GameFlag = None,
    against: Annotated[
        str | None, typer.Option(metavar="A,B", help="The opponents. Default: the game's baselines.")
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each opponent, rounded up to whole deals.")] = 2000,
    every_checkpoint: Annotated[
        bool, typer.Option("--all", help="Score every checkpoint that a run folder kept, and plot the curve.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --all draws the curve. Default: RUN/eval.png.")
    ] = None,
    record: shared.Record = None,
    on_illegal: Annotated[str, typer.Option(help="AGENT's illegal actions: raise, or forfeit the game.")] = "raise",
) -> None:
    """Score an agent against opponents, with seats rotated on the same deals."""
    from fourfold_lab.cli.delivery import deliver
    from fourfold_lab.evaluation.evaluation import agent_list, evaluate
    from fourfold_lab.evaluation.history import History, evaluate_run
    from fourfold_lab.evaluation.summaries import evaluation_sections, history_sections

    if plot and not every_checkpoint:
        raise typer.BadParameter("--plot goes with --all")

    def work(agent: str, every_checkpoint: bool, **flags: Any) -> Any:
        return evaluate_run(agent, plot, **flags) if every_checkpoint else evaluate(agent, **flags)

    def draw(history: History) -> None:
        check_outputs([context.params["record"], declared.given(context).get("report")], plot=history.plot)
        history.draw()
        typer.echo(printable(f"The curve is in {history.plot}"), err=True)

    title, agents = f"Evaluation of {agent}", [agent, *agent_list(against)]
    if every_checkpoint:
        deliver(context, work, history_sections, title, agents, draw)
    else:
        deliver(context, work, evaluation_sections, title, agents)
