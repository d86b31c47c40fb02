"""The flags that several commands share. Each is a parameter's annotation."""

from collections.abc import Iterator
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer

from fourfold.core import LoadOptions
from fourfold.core.registry import all_games
from fourfold_lab.cli import output
from fourfold_lab.cli.groups import Group, flag
from fourfold_lab.trainers.config import TRAINERS

AGENT_HELP = (
    "random, greedy, careful, mcts, perfect, pretrained, a checkpoint, a run folder, an SB3 .zip or a folder of them, "
    "an .onnx file or module:factory for an agent or a player of your own. NAME@N searches with N simulations."
)

Agent = Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)]
GameName = Annotated[str, typer.Argument(metavar="GAME", help="quarto or uno-quatro.")]
Game = Annotated[str | None, typer.Option("--game", help="quarto or uno-quatro. A checkpoint knows its own.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]
Record = Annotated[
    Path | None,
    # The path is settled before any agent can change directory.
    typer.Option(metavar="FILE", help="Add the games to a file, for `fourfold replay`.", resolve_path=True),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Positions = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Your own positions: one a line, or in a CSV or TSV column.")
]
Column = Annotated[str | None, typer.Option(metavar="NAME", help="The heading or number of the positions' column.")]
OnFault = Annotated[str, typer.Option(help="A user's agent that fails: raise, or forfeit the game and play on.")]
MoveTime = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="The limit for each decision of a user's agent.")
]
Workers = Annotated[int, typer.Option(help="Spread the games over this many processes.")]
Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use a Ray cluster; `local` starts one.")]


def _game_options() -> Iterator[Parameter]:
    for game in all_games().values():
        for name, option in game.declared().items():
            yield flag(name, option.kind, f"{game.title}: {option.help}")


def _settings() -> Iterator[Parameter]:
    yield flag("algo", str, f"The trainer: {' or '.join(TRAINERS)}.")
    for algo, trainer in TRAINERS.items():
        for name, option in trainer.declared().items():
            is_shared = all(name in other.declared() for other in TRAINERS.values())
            yield flag(name, option.kind, option.help if is_shared else f"{algo}: {option.help}")


def _reading() -> Iterator[Parameter]:
    yield flag("trust_code", bool, "Let a model's file run code: a pickle, or a network's factory.", "--trust-code")
    statistics = "The statistics of an SB3 .zip trained under VecNormalize, or `none` if it was not."
    yield flag("vecnormalize", str, statistics, metavar="FILE")


def _loading() -> Iterator[Parameter]:
    yield from _reading()
    yield flag("sample", bool, "A network samples its action, instead of its likeliest.", "--sample")
    yield flag("device", str, "Where networks run: cpu (the default), cuda, cuda:1, mps or auto.")


def _output() -> Iterator[Parameter]:
    yield flag("as_json", bool, "Print JSON instead of tables.", "--json")
    yield flag("report", Path, "Also write one self-contained page.", metavar="FILE.html")


def _output_with_csv() -> Iterator[Parameter]:
    yield from _output()
    yield flag("csv", Path, "Also write a row for each agent and opponent.", "--csv", metavar="FILE")


#: These two hold only what was given, since the rest comes from a model or a file.
GameOptions = Annotated[dict[str, Any], Group(dict, _game_options)]
Settings = Annotated[dict[str, Any], Group(dict, _settings)]
#: For a model that plays, and for one that is only read.
Loading = Annotated[LoadOptions, Group(LoadOptions, _loading)]
Reading = Annotated[LoadOptions, Group(LoadOptions, _reading)]
Output = Annotated[output.Output, Group(output.Output, _output)]
OutputWithCsv = Annotated[output.Output, Group(output.Output, _output_with_csv)]
