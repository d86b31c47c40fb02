"""`fourfold eval`, `tournament`, `compare`, `exploit` and `grade`. Each builds its request, runs it and shows it."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fourfold_lab.cli import flags
from fourfold_lab.cli.output import run_and_show
from fourfold_lab.evaluation.plan import MatchPlan


def evaluate(
    agent: flags.Agent,
    *,
    game: flags.Game = None,
    against: Annotated[
        str | None, typer.Option(metavar="A,B", help="The opponents. Default: the game's baselines.")
    ] = None,
    games: Annotated[int, typer.Option(help="Games for each opponent, rounded up to whole rounds.")] = 2000,
    every_checkpoint: Annotated[
        bool, typer.Option("--all", help="Score every checkpoint or SB3 zip in a run's folder, and plot the curve.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where --all draws the curve. Default: RUN/eval.png.")
    ] = None,
    seed: flags.Seed = 0,
    positions: flags.Positions = None,
    column: flags.Column = None,
    on_illegal: Annotated[str, typer.Option(help="AGENT's illegal actions: raise, or forfeit the game.")] = "raise",
    on_fault: flags.OnFault = "raise",
    move_time: flags.MoveTime = None,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    record: flags.Record = None,
    output: flags.OutputWithCsv,
    loading: flags.Loading,
    options: flags.GameOptions,
) -> None:
    """Score an agent against opponents, from every seat in turn."""
    from fourfold_lab.evaluation.evaluation import run_evaluation
    from fourfold_lab.evaluation.history import default_plot, run_history

    if plot and not every_checkpoint:
        raise typer.BadParameter("--plot goes with --all")
    output.check(positions, plot=plot, record=record)
    plan = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        positions=positions,
        column=column,
        loading=loading,
        on_illegal=on_illegal,
        on_fault=on_fault,
        move_time=move_time,
        workers=workers,
        ray=ray,
        record=record,
    )
    title = f"Evaluation of {agent}"
    if every_checkpoint:
        plot = plot or default_plot(agent)
        run_and_show("eval", title, partial(run_history, agent, against, plan, plot), output, plot)
    else:
        run_and_show("eval", title, partial(run_evaluation, agent, against, plan), output)


def tournament(
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=flags.AGENT_HELP)],
    *,
    game: flags.Game = None,
    games: Annotated[int, typer.Option(help="Games for each pairing, rounded up to whole rounds.")] = 1000,
    seed: flags.Seed = 0,
    positions: flags.Positions = None,
    column: flags.Column = None,
    on_fault: flags.OnFault = "raise",
    move_time: flags.MoveTime = None,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    record: flags.Record = None,
    output: flags.OutputWithCsv,
    loading: flags.Loading,
    options: flags.GameOptions,
) -> None:
    """Play a round robin, and give Elo ratings. A quoted pattern such as "runs/*" enters all that match."""
    from fourfold_lab.evaluation.tournaments import run_tournament

    output.check(positions, record=record)
    plan = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        positions=positions,
        column=column,
        loading=loading,
        on_fault=on_fault,
        move_time=move_time,
        workers=workers,
        ray=ray,
        record=record,
    )
    run_and_show("tournament", "Tournament", partial(run_tournament, agents, plan), output)


def compare(
    groups: Annotated[
        list[str], typer.Argument(metavar="GROUP...", help='Runs that differ in their seed, as in "runs/a-*" or a,b,c.')
    ],
    *,
    game: flags.Game = None,
    against: Annotated[str | None, typer.Option(metavar="AGENT", help="The opponent. Default: careful.")] = None,
    games: Annotated[int, typer.Option(help="Games for each run, rounded up to whole rounds.")] = 2000,
    seed: flags.Seed = 0,
    positions: flags.Positions = None,
    column: flags.Column = None,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    output: flags.OutputWithCsv,
    loading: flags.Loading,
    options: flags.GameOptions,
) -> None:
    """Tell whether one group of runs is better than another. It allows for the luck of seeds and games."""
    from fourfold_lab.evaluation.comparisons import run_comparison

    output.check(positions)
    plan = MatchPlan(
        game=game,
        options=options,
        games=games,
        seed=seed,
        positions=positions,
        column=column,
        loading=loading,
        workers=workers,
        ray=ray,
    )
    run_and_show("compare", "Comparison", partial(run_comparison, groups, against, plan), output)


def exploit(
    agent: flags.Agent,
    *,
    game: flags.Game = None,
    games: Annotated[int | None, typer.Option(help="Default: 200 in Quarto, else 2,000.")] = None,
    budget: Annotated[int | None, typer.Option(help="Quarto: positions asked about a turn. Default: 96.")] = None,
    traps: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Quarto: write all traps, for --positions.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="UNO Quatro: how long the rival trains. Default: 4.")] = None,
    seed: flags.Seed = 0,
    workers: flags.Workers = 1,
    ray: flags.Ray = None,
    record: flags.Record = None,
    output: flags.Output,
    loading: flags.Loading,
    options: flags.GameOptions,
) -> None:
    """Build an adversary for an agent, and play it. Its score is a lower bound on how exploitable the agent is."""
    from fourfold_lab.adversary import ExploitPlan, run_exploit

    output.check(record=record, traps=traps)
    match = MatchPlan(
        game=game, options=options, games=games, seed=seed, loading=loading, workers=workers, ray=ray, record=record
    )
    plan = ExploitPlan(match=match, budget=budget, minutes=minutes, traps=traps)
    run_and_show("exploit", f"An adversary against {agent}", partial(run_exploit, agent, plan), output)


def grade(
    agent: flags.Agent,
    *,
    squares: Annotated[
        bool | None, typer.Option(help="Count 2×2 squares as lines. A checkpoint knows its own game.")
    ] = None,
    examples: Annotated[int, typer.Option(help="How many mistakes to show.")] = 6,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .svg or .pdf.")] = None,
    seed: flags.Seed = 0,
    positions: flags.Positions = None,
    column: flags.Column = None,
    output: flags.Output,
    loading: flags.Loading,
) -> None:
    """Count a Quarto agent's mistakes. A mistake is an action that lowers the position's exact value."""
    from fourfold_lab.games.quarto.grading import GradePlan, run_grade

    output.check(positions, plot=plot)
    plan = GradePlan(positions=positions, column=column, squares=squares, seed=seed, examples=examples, loading=loading)
    run_and_show("grade", f"Grade of {agent}", partial(run_grade, agent, plan), output, plot)
