"""Flags that are declared once and given to several commands: shared ones, games' options and trainers' settings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import make_dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.registry import all_games
from fourfold_lab.trainers.config import TRAINERS

#: A keyword's name, and the annotation from which Typer makes its flag.
Flag = tuple[str, Any]
Group = Callable[[], Iterable[Flag]]
_GIVEN = "fourfold.flags"

AGENT_HELP = (
    "random, greedy, careful, mcts, perfect, pretrained, a checkpoint, a run folder, an SB3 .zip, an .onnx file or "
    "module:factory for an agent or a player of your own. NAME@N searches with N simulations."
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


def _flag(name: str, kind: type, help: str, *spellings: str, metavar: str | None = None) -> Flag:
    return name, Annotated[kind | None, typer.Option(*spellings, help=help, metavar=metavar)]


def game_options() -> Iterator[Flag]:
    for game in all_games().values():
        for name, option in game.declared().items():
            yield _flag(name, option.kind, f"{game.title}: {option.help}")


def settings() -> Iterator[Flag]:
    yield _flag("algo", str, f"The trainer: {' or '.join(TRAINERS)}.")
    for algo, trainer in TRAINERS.items():
        for name, option in trainer.declared().items():
            is_shared = all(name in other.declared() for other in TRAINERS.values())
            yield _flag(name, option.kind, option.help if is_shared else f"{algo}: {option.help}")


def loading() -> Iterator[Flag]:
    trust = "Let a model's file run code: a pickle, or a network's factory."
    yield _flag("trust_code", bool, trust, "--trust-code")
    statistics = "The statistics of an SB3 .zip trained under VecNormalize, or `none` if it was not."
    yield _flag("vecnormalize", str, statistics, metavar="FILE")


def playing() -> Iterator[Flag]:
    yield from loading()
    yield _flag("sample", bool, "A network samples its action, instead of its likeliest.", "--sample")
    yield _flag("device", str, "Where networks run: cpu (the default), cuda, cuda:1, mps or auto.")


def positions() -> Iterator[Flag]:
    yield _flag("positions", Path, "Your own positions: one a line, or in a CSV or TSV column.", metavar="FILE")
    yield _flag("column", str, "The heading or number of the positions' column.", metavar="NAME")


def results() -> Iterator[Flag]:
    yield _flag("seed", int, "The same seed gives the same result. Default: 0.")
    yield _flag("as_json", bool, "Print JSON instead of tables.", "--json")
    yield _flag("report", Path, "Also write one self-contained page.", metavar="FILE.html")


def matches() -> Iterator[Flag]:
    yield from (*playing(), *results())
    yield _flag("workers", int, "Spread the games over this many processes.")
    yield _flag("ray", str, "Use a Ray cluster; `local` starts one.", metavar="ADDRESS")
    yield from game_options()


def referee() -> Iterator[Flag]:
    yield _flag("on_fault", str, "A user's agent that fails: raise (the default), or forfeit the game and play on.")
    yield _flag("move_time", float, "The limit for each decision of a user's agent.", metavar="SECONDS")


def with_flags(*groups: Group) -> type[TyperCommand]:
    """Make a command class with more flags. The command's function takes a `typer.Context`, and calls `given`."""

    class Command(TyperCommand):
        def __init__(self, *arguments: Any, **keywords: Any) -> None:
            super().__init__(*arguments, **keywords)
            self._own = {parameter.name for parameter in self.params}
            flags = {name: annotation for group in groups for name, annotation in group() if name not in self._own}
            # Typer makes flags from annotations only, and a dataclass is the plain way to build those from data.
            holder = typer.Typer(add_completion=False)
            holder.command()(make_dataclass("Flags", [(name, annotation, None) for name, annotation in flags.items()]))
            self.params += typer.main.get_command(holder).params

        def parse_args(self, context: Any, args: list[str]) -> list[str]:
            valued = {flag for each in self.params if not getattr(each, "is_flag", True) for flag in each.opts}
            _refuse_repeated_flags(args, valued)
            for flag, value in pairwise(args):
                if flag in valued and value.startswith("--"):  # Typer would take the next flag for the value.
                    raise FourfoldError(f"{flag} needs a value, but is followed by the flag {quoted(value)}")
            return super().parse_args(context, args)

        def invoke(self, context: Any) -> Any:
            values = {name: context.params.pop(name) for name in list(context.params) if name not in self._own}
            context.meta[_GIVEN] = {name: value for name, value in values.items() if value is not None}
            return super().invoke(context)

    return Command


def _refuse_repeated_flags(words: list[str], valued: set[str]) -> None:
    """Typer would keep a flag's last value, and drop the others without a word."""
    flags = [word.partition("=")[0] for word in words]
    for flag in valued:
        if flags.count(flag) > 1:
            raise FourfoldError(f"{flag} is given twice. Give it once; where it takes several values, join them: a,b")


def given(context: typer.Context) -> dict[str, Any]:
    """Return the declared flags that were given, as keywords."""
    return dict(context.meta[_GIVEN])
