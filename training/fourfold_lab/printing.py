"""Users' text and numbers on their way to a terminal or a page."""

import re
from collections.abc import Iterable

#: The longest label, unless it needs a number to differ from another.
MAX_LABEL = 28
#: File names that say nothing without their run's folder.
_GENERIC = re.compile(r"(best|last|resume|final|model|best_model|step-\d+)(\.\w+)?(@\d+)?( [#+]\d+)?")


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

    A short name stays as it is. A long path keeps its end, and the folders that tell it from the others.
    """
    names = list(names)
    parts = {name: _parts(name) for name in names}
    drafts = {name: name if len(name) <= MAX_LABEL else _telling_parts(parts[name], parts.values()) for name in parts}
    labels = {name: name for name in parts if len(name) <= MAX_LABEL}
    for name in [name for name in parts if name not in labels]:
        label = cut = _cut(drafts[name], drafts.values())
        number = 1
        while label in labels.values():
            label = f"{cut} [{(number := number + 1)}]"
        labels[name] = label
    return [labels[name] for name in names]


def _parts(name: str) -> list[str]:
    """Split a path, last part first, without the words that every checkpoint's path has."""
    if len(members := name.split(",")) > 1:  # A group of runs is called by its first, and how many more it has.
        last, *folders = _parts(members[0])
        return [f"{last} +{len(members) - 1}", *folders]
    name = re.sub(r"checkpoints[/\\]step-0*(?=\d)", "step-", name).replace(".safetensors", "")
    return [part for part in reversed(re.split(r"[/\\]", name)) if part] or [name]


def _telling_parts(own: list[str], others: Iterable[list[str]]) -> str:
    kept = {0, 1} if _GENERIC.fullmatch(own[0]) else {0}
    for other in others:
        differing = [index for index, part in enumerate(own) if other[index : index + 1] != [part]]
        if differing and kept.isdisjoint(differing):
            kept.add(differing[0])
    label = "/".join(part if index in kept else "…" for index, part in reversed(list(enumerate(own[: max(kept) + 1]))))
    return re.sub(r"(/…)+", "/…", label)


def _cut(label: str, others: Iterable[str]) -> str:
    """Shorten a label to the stretch around where it first differs from the most similar one."""
    if len(label) <= MAX_LABEL:
        return label
    rivals = set(others) - {label}
    shared = max(
        size for size in range(len(label) + 1) if not size or any(each.startswith(label[:size]) for each in rivals)
    )
    start = min(max(0, shared - MAX_LABEL // 2), len(label) - MAX_LABEL + 2)
    stop = start + MAX_LABEL - 2
    return "…" * (start > 0) + label[start:stop] + "…" * (stop < len(label))
