"""Lines in and out of a terminal or a pipe."""

from __future__ import annotations

import contextlib
import os
import sys

from fourfold.core.captions import styled
from fourfold_lab.printing import printable

_LONGEST_LINE = 200


class Console:
    """`colour=None` colours a terminal, unless NO_COLOR or TERM=dumb says otherwise."""

    def __init__(self, colour: bool | None = None) -> None:
        able = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.colour = able if colour is None else colour
        self.typing = sys.stdin is not None and sys.stdin.isatty()
        if self.typing:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (Importing it gives `input` editing and history.)
        elif hasattr(sys.stdin, "reconfigure"):
            with contextlib.suppress(OSError, ValueError):
                sys.stdin.reconfigure(errors="replace")

    def say(self, text: str = "", style: str | None = None) -> None:
        """Print one line, which may hold a user's text."""
        print(styled(printable(text), style, self.colour) if style else printable(text))

    def show(self, text: str) -> None:
        """Print the product's own text as it is."""
        print(text)

    def ask(self, prompt: str) -> str | None:
        """Read a line; None once the input has ended. Piped lines are echoed, so that the output reads as a game."""
        try:
            line = input(prompt) if sys.stdin is not None else None
        except EOFError:
            line = None
        line = None if line is None else line.strip("\ufeff \t\r")[:_LONGEST_LINE]
        if line is None or not self.typing:
            self.say(line or "")
        return line
