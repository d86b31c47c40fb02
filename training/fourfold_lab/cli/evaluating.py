"""`fourfold eval`, `tournament`, `compare`, `exploit` and `grade`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import fourfold_lab
from fourfold_lab.cli import flags
from fourfold_lab.cli.output import run_and_report


def evaluate(
    context: typer.Context,
    agent: flags.Agent,
    game: flags.Game = None,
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
    record: flags.Record = None,
    on_illegal: Annotated[str, typer.Option(help="AGENT's illegal actions: raise, or forfeit the game.")] = "raise",
) -> None:
    """Score an agent against opponents, with seats rotated on the same deals."""
    from fourfold_lab.evaluation.evaluation import evaluate_run

    if plot and not every_checkpoint:
        raise typer.BadParameter("--plot goes with --all")
    score = partial(evaluate_run, agent, plot) if every_checkpoint else partial(fourfold_lab.evaluate, agent)
    work = partial(score, game=game, against=against, games=games, on_illegal=on_illegal)
    run_and_report(context, f"Evaluation of {agent}", work, plot, record=record)


def tournament(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help=flags.AGENT_HELP)],
    game: flags.Game = None,
    games: Annotated[int, typer.Option(help="Games for each pairing, rounded up to whole deals.")] = 1000,
    record: flags.Record = None,
) -> None:
    """Play a round robin, and give Elo ratings. A quoted pattern such as "runs/*" enters all that match."""
    work = partial(fourfold_lab.tournament, agents, game, games)
    run_and_report(context, "Tournament", work, record=record)


def compare(
    context: typer.Context,
    groups: Annotated[
        list[str], typer.Argument(metavar="GROUP...", help='Runs that differ in their seed, as in "runs/a-*" or a,b,c.')
    ],
    game: flags.Game = None,
    against: Annotated[str | None, typer.Option(metavar="AGENT", help="The opponent. Default: careful.")] = None,
    games: Annotated[int, typer.Option(help="Games for each run, rounded up to whole deals.")] = 2000,
) -> None:
    """Tell whether one group of runs is really better than another, allowing for the luck of seeds and games."""
    run_and_report(context, "Comparison", partial(fourfold_lab.compare, groups, game, against, games))


def exploit(
    context: typer.Context,
    agent: flags.Agent,
    game: flags.Game = None,
    games: Annotated[int | None, typer.Option(help="Default: 200 in Quarto, else 2,000.")] = None,
    budget: Annotated[int | None, typer.Option(help="Quarto: positions asked about a turn. Default: 96.")] = None,
    traps: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Quarto: write all traps, for --positions.")
    ] = None,
    minutes: Annotated[float | None, typer.Option(help="UNO Quatro: how long the rival trains. Default: 4.")] = None,
    record: flags.Record = None,
) -> None:
    """Find how often an adversary built for an agent beats it: a lower bound on how exploitable it is."""
    work = partial(fourfold_lab.exploit, agent, game, games, budget=budget, minutes=minutes)
    run_and_report(context, f"An adversary against {agent}", work, record=record, traps=traps)


def grade(
    context: typer.Context,
    agent: flags.Agent,
    squares: Annotated[
        bool | None, typer.Option(help="Count 2×2 squares as lines. A checkpoint knows its own game.")
    ] = None,
    examples: Annotated[int, typer.Option(help="How many mistakes to show.")] = 6,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Also draw a .png, .svg or .pdf.")] = None,
) -> None:
    """Count how often a Quarto agent's action lowers the exact value."""
    from fourfold_lab.games.quarto import grading

    work = partial(grading.grade, agent, squares=squares, examples=examples)
    run_and_report(context, f"Grade of {agent}", work, plot)
