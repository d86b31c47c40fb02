"""Users' text and numbers on their way to a terminal or a page."""

import re
from collections.abc import Container, Iterable
from itertools import chain, count
from os.path import commonprefix

#: A folder in a path, with the separator after it.
_FOLDER = re.compile(r"[^/\\]*[/\\]+")
#: Two, so that `a/checkpoints/step-4096.safetensors` keeps its run.
_FOLDERS_KEPT = 2


def printable(text: str) -> str:
    """Escape control characters, so that a user's text cannot drive the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def decimal(value: float, digits: int = 3, sign: str = "") -> str:
    """Write a score, with more digits where it would otherwise read as exactly 0 or 1. `sign` may be "+"."""
    return f"{value:{sign}z.{_enough_digits(value, digits, 1)}f}"


def percent(share: float, digits: int = 0) -> str:
    """Write a share, with more digits where it would otherwise read as 0% or 100%."""
    return f"{share:z.{_enough_digits(100 * share, digits, 100)}%}"


def _enough_digits(value: float, digits: int, whole: int) -> int:
    if round(abs(value), 9) not in (0, whole):  # Anything finer is a rounding error of the sums.
        while round(abs(value), digits) in (0, whole):
            digits += 1
    return digits


def short_labels(names: Iterable[str]) -> list[str]:
    """Return a label for each name: the name without the folders that all the paths begin with.

    Every path loses the same text and keeps its last two folders, so no two names become alike, and no path passes for
    a plain name such as `greedy`. A name may be a group of paths, joined by commas.
    """
    groups = [name.split(",") for name in names]
    paths = [folders for group in groups for member in group if (folders := _FOLDER.findall(member))]
    shared = "".join(commonprefix([folders[:-_FOLDERS_KEPT] for folders in paths]))  # noqa: RUF071
    return [",".join(member.removeprefix(shared) for member in group) for group in groups]


def unused(name: str, taken: Container[str]) -> str:
    """Return the name, or if it is taken, the name with the first free number from 2, as in `greedy #2`."""
    numbered = (f"{name} #{number}" for number in count(2))
    return next(each for each in chain([name], numbered) if each not in taken)
