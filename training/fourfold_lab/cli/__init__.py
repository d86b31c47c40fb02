"""The `fourfold` command. Each module here holds one thin `command`, and imports heavy code only when it runs."""

from __future__ import annotations

import importlib
import sys
from typing import Annotated

import typer

import fourfold
from fourfold.core.errors import FourfoldError
from fourfold_lab.cli import declared
from fourfold_lab.printing import printable

#: Each command's module, and the groups of flags that it has besides its own.
COMMANDS: dict[str, list[declared.Group]] = {
    "train": [declared.game_options, declared.settings, declared.loading],
    "eval": [declared.positions, declared.matches],
    "tournament": [declared.positions, declared.matches],
    "compare": [declared.positions, declared.matches],
    "exploit": [declared.matches],
    "grade": [declared.positions, declared.results, declared.playing],
    "solve": [],
    "play": [declared.playing, declared.game_options],
    "replay": [],
    "export": [declared.loading, declared.game_options],
    "book": [],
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


for _name, _groups in COMMANDS.items():
    app.command(_name, cls=declared.with_flags(*_groups))(importlib.import_module(f"{__name__}.{_name}").command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A pipe on Windows cannot encode every symbol.
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="fourfold")
    except (FourfoldError, OSError) as error:
        print("error:", "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        sys.exit(2)
