"""Lines in and out of a terminal or a pipe."""

import contextlib
import os
import sys
from collections.abc import Iterator

from fourfold.core.errors import FourfoldError
from fourfold.core.styles import styled
from fourfold_lab.printing import printable

_LONGEST_LINE = 200


class Console:
    """`colour=None` colours a terminal, unless NO_COLOR or TERM=dumb says otherwise."""

    def __init__(self, colour: bool | None = None) -> None:
        if colour is None:
            colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.colour = colour
        #: Whether a person types the input, which is otherwise piped in.
        self.typing = sys.stdin is not None and sys.stdin.isatty()
        if self.typing:
            with contextlib.suppress(ImportError):
                import readline  # noqa: F401  (Importing it gives `input` editing and history.)
        elif hasattr(sys.stdin, "reconfigure"):
            with contextlib.suppress(OSError, ValueError):
                sys.stdin.reconfigure(errors="replace")

    def say(self, text: str = "", style: str | None = None) -> None:
        """Print one line, which may hold a user's text."""
        line = printable(text)
        print(styled(line, style, self.colour) if style else line)

    @contextlib.contextmanager
    def telling_errors(self) -> Iterator[None]:
        """A refused command is answered, and the person may type another."""
        try:
            yield
        except FourfoldError as error:
            self.say(str(error))

    def ask(self, prompt: str) -> str | None:
        """Read a line; None once the input has ended. Piped lines are echoed, so that the output reads as a game."""
        line = _read_line(prompt)
        if line is None:
            self.say()
        elif not self.typing:
            self.say(line)
        return line


def _read_line(prompt: str) -> str | None:
    if sys.stdin is None:
        return None
    try:
        line = input(prompt)
    except EOFError:
        return None
    return line.strip("\ufeff \t\r")[:_LONGEST_LINE]
