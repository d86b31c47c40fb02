"""The `fourfold` command. Each module here holds one thin `command`, and imports heavy code only when it runs."""

from __future__ import annotations

import importlib
import sys
from typing import Annotated

import typer
from typer.core import TyperCommand

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold_lab.cli.declared import WithGameFlags, WithTrainerFlags
from fourfold_lab.printing import printable

#: Each command's module, and the class that adds declared flags to its own.
COMMANDS: dict[str, type[TyperCommand]] = {
    "train": WithTrainerFlags,
    "eval": WithGameFlags,
    "tournament": WithGameFlags,
    "compare": WithGameFlags,
    "exploit": WithGameFlags,
    "grade": TyperCommand,
    "solve": TyperCommand,
    "play": WithGameFlags,
    "replay": TyperCommand,
    "export": WithGameFlags,
    "book": TyperCommand,
}

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fourfold {fourfold.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Train, evaluate and play agents for Quarto and UNO Quatro."""


for _name, _class in COMMANDS.items():
    app.command(_name, cls=_class)(importlib.import_module(f"{__name__}.{_name}").command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A pipe on Windows cannot encode every symbol.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="fourfold")
    except (FourfoldError, OSError) as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
