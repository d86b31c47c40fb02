"""The `fourfold` command. Its commands are thin, and import heavy code only when they run."""

import os
import signal
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import fourfold
from fourfold.core.errors import FourfoldError, quoted
from fourfold_lab.cli import evaluating, playing, solving, training
from fourfold_lab.cli.groups import with_groups
from fourfold_lab.signals import handled
from fourfold_lab.tracebacks import print_error

COMMANDS: dict[str, Callable[..., None]] = {
    "train": training.train,
    "eval": evaluating.evaluate,
    "tournament": evaluating.tournament,
    "compare": evaluating.compare,
    "exploit": evaluating.exploit,
    "grade": evaluating.grade,
    "solve": solving.solve,
    "play": playing.play,
    "replay": playing.replay,
    "export": training.export,
    "book": solving.book,
}


def make_app() -> typer.Typer:
    """Its flags are those of the games that are registered by now."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_options)
    for name, function in COMMANDS.items():
        app.command(name, cls=_StrictCommand)(with_groups(function))
    return app


def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    """Train, evaluate and play agents for Quarto and UNO Quatro."""
    if version:
        print(f"fourfold {fourfold.__version__}")
        raise typer.Exit


class _StrictCommand(TyperCommand):
    """Typer would keep only the last value of a repeated flag, and take the next flag for a missing value."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        valued = {flag for each in self.params if not getattr(each, "is_flag", True) for flag in each.opts}
        given = [word.partition("=")[0] for word in args]
        for flag in valued:
            if given.count(flag) > 1:
                advice = "Give it once; where it takes several values, join them: a,b"
                raise FourfoldError(f"{flag} is given twice. {advice}")
        for flag, value in pairwise(args):
            if flag in valued and value.startswith("--"):
                raise FourfoldError(f"{flag} needs a value, but is followed by the flag {quoted(value)}")
        return super().parse_args(context, args)


def _interrupt(*_: object) -> None:
    """Take SIGTERM for Ctrl-C, once: `timeout` sends it twice, and the second must not cut the saving short."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def main() -> None:
    # A pipe on Windows would get the system's code page, which lacks most symbols.
    encoding = "utf-8" if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING") else None
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="replace")
    try:
        with handled(_interrupt, signal.SIGTERM):
            app = make_app()
            app(prog_name="fourfold", windows_expand_args=False)  # It would expand quoted patterns too.
    except (FourfoldError, OSError) as error:
        print_error(error)
        sys.exit(2)
