"""Flags that `play` and `replay` share."""

import os
import sys
from typing import Annotated

import typer

from fourfold.core.errors import FourfoldError, require_extra

Web = Annotated[bool, typer.Option("--web", help="Use a browser instead of the terminal.")]
Port = Annotated[int | None, typer.Option(help="With --web: the port on 127.0.0.1. Default: 8044, or any free one.")]
OpenBrowser = Annotated[
    bool | None, typer.Option("--open/--no-open", help="With --web: open the page. Default: on a desktop.")
]
Colour = Annotated[
    bool | None,
    typer.Option("--colour/--no-colour", "--color/--no-color", help="Default: in a terminal, unless NO_COLOR is set."),
]


def check_web_flags(web: bool, port: int | None, open_browser: bool | None) -> None:
    if web:
        require_extra("web", "fastapi", "uvicorn")
    elif port is not None or open_browser:
        raise FourfoldError("--port and --open go with --web")


def wants_browser(open_browser: bool | None) -> bool:
    """Without a desktop, Python would start a text browser over the server's own terminal."""
    desktop = sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return desktop and sys.stdout.isatty() if open_browser is None else open_browser
