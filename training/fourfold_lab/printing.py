"""Users' text and numbers on their way to a terminal or a page."""

import re
from collections.abc import Container, Iterable
from itertools import count
from os.path import commonprefix

from fourfold.agents.specs import NAMES

#: The longest label, unless it needs a number to differ from another.
MAX_LABEL = 28
#: File names that say nothing without their folder, or that would pass for one of fourfold's own players.
_NEEDS_FOLDER = re.compile(
    r"(?i)(best|last|resume|final|model|best_model|step-\d+|rl_model_\d+_steps)(\.\w+)?"
    rf"|({'|'.join(NAMES)}|human|you|adversary)(-v\d+)?"
)
#: A name, and then its number of simulations and its number among equal entrants.
_NAME_AND_TAIL = re.compile(r"(?s)(.*?)((?:@\d{1,9})?(?: #\d{1,3})?)$")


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
    """Return a label for each name. Equal names get equal labels, different names different ones.

    A short name stays as it is. A long path keeps its end, any `@N`, and the folders that tell it from the others.
    """
    names = list(names)
    split = {name: _parts_and_tail(name) for name in names}
    paths = [parts for parts, _ in split.values()]
    labels = {name: name for name in split if len(name) <= MAX_LABEL}
    drafts = {name: labels.get(name) or _telling_parts(parts, paths) for name, (parts, _) in split.items()}
    for name, (_, tail) in split.items():
        if name not in labels:
            cut = _cut(drafts[name], drafts.values(), MAX_LABEL - len(tail)) + tail
            labels[name] = unused(cut, " [{}]", labels.values())
    return [labels[name] for name in names]


def unused(name: str, numbering: str, taken: Container[str]) -> str:
    """Return the name, or if it is taken, the name with the first free number from 2, formatted by `numbering`."""
    return next(each for n in count(1) if (each := name + numbering.format(n) * (n > 1)) not in taken)


def _parts_and_tail(name: str) -> tuple[list[str], str]:
    """Split a path, last part first, without the words that every checkpoint's path has. The tail is never cut."""
    first, *others = name.split(",")  # A group of runs is called by its first, and how many more it has.
    path, tail = _NAME_AND_TAIL.findall(first)[0]
    path = re.sub(r"checkpoints[/\\]step-0*(?=\d)", "step-", path).replace(".safetensors", "")
    parts = [part for part in reversed(re.split(r"[/\\]", path)) if part] or [path]
    return parts, tail + f" +{len(others)}" * bool(others)


def _telling_parts(own: list[str], others: Iterable[list[str]]) -> str:
    kept = {0, 1} if _NEEDS_FOLDER.fullmatch(own[0]) else {0}
    for other in others:
        differing = [index for index, part in enumerate(own) if other[index : index + 1] != [part]]
        if differing and kept.isdisjoint(differing):
            kept.add(differing[0])
    label = "/".join(part if index in kept else "…" for index, part in reversed(list(enumerate(own[: max(kept) + 1]))))
    return re.sub(r"(/…)+", "/…", label)


def _cut(label: str, others: Iterable[str], width: int) -> str:
    """Shorten a label to the stretch around where it first differs from the most similar one."""
    if len(label) <= width:
        return label
    shared = max((len(commonprefix([label, other])) for other in others if other != label), default=0)  # noqa: RUF071
    start = min(max(0, shared - width // 2), len(label) - width + 2)
    stop = start + width - 2
    return "…" * (start > 0) + label[start:stop] + "…" * (stop < len(label))
