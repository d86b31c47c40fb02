"""Errors in the terminal, with the place in a user's own code that they came from."""

import sys
import traceback
from pathlib import Path

import fourfold
from fourfold.agents.clashes import is_installed
from fourfold_lab.printing import printable

_OUR_FOLDERS = (*fourfold.__path__, str(Path(__file__).parent))


def print_error(error: Exception) -> None:
    lines = f"error: {error}{file_and_line(error.__cause__)}".split("\n")
    print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def file_and_line(error: BaseException | None) -> str:
    """Name the last line of the user's own code that led to an error, as the end of a message."""
    if error is None:
        return ""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((str(error.filename), error.lineno))
    for file, line in reversed(places):
        if _is_users(file):
            return f" ({file}, line {line})"
    return ""


def _is_users(file: str) -> bool:
    return not file.startswith(("<", *_OUR_FOLDERS)) and not is_installed(Path(file).resolve())
