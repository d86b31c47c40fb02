"""The `fourfold` command. Its commands are thin, and import heavy code only when they run."""

import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold_lab.cli import evaluating, flags, playing, solving, training
from fourfold_lab.printing import printable
from fourfold_lab.signals import handled

#: Each command's function, and the groups of flags that it has besides its own.
COMMANDS: dict[str, tuple[Callable[..., None], list[flags.Group]]] = {
    "train": (training.train, [flags.game_options, flags.settings, flags.loading]),
    "eval": (evaluating.evaluate, [flags.positions, flags.referee, flags.matches]),
    "tournament": (evaluating.tournament, [flags.positions, flags.referee, flags.matches]),
    "compare": (evaluating.compare, [flags.positions, flags.matches]),
    "exploit": (evaluating.exploit, [flags.matches]),
    "grade": (evaluating.grade, [flags.positions, flags.results, flags.playing]),
    "solve": (solving.solve, []),
    "play": (playing.play, [flags.playing, flags.game_options]),
    "replay": (playing.replay, []),
    "export": (training.export, [flags.loading, flags.game_options]),
    "book": (solving.book, []),
}

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    """Train, evaluate and play agents for Quarto and UNO Quatro."""
    if version:
        print(f"fourfold {fourfold.__version__}")
        raise typer.Exit


for _name, (_function, _groups) in COMMANDS.items():
    app.command(_name, cls=flags.with_flags(*_groups))(_function)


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
            app(prog_name="fourfold", windows_expand_args=False)  # It would expand quoted patterns too.
    except (FourfoldError, OSError) as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
