"""Completes docstrings, so that `help()` explains an argument wherever it is taken, and the source only once."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])


def add_arguments(target: Any, lines: Iterable[str]) -> None:
    """Append to a docstring's `Args:`, which must be its last section if it has one."""
    text = inspect.getdoc(target) or ""
    target.__doc__ = "\n    ".join([text if "\nArgs:" in text else f"{text}\n\nArgs:", *lines])


def borrows_arguments(source: object) -> Callable[[Documented], Documented]:
    """Copy the lines of another docstring's `Args:` for the parameters that a docstring does not name itself."""

    def complete(target: Documented) -> Documented:
        own = re.findall(r"(?m)(?:`|^    \**)(\w+)[`:]", inspect.getdoc(target) or "")
        wanted = inspect.signature(target).parameters.keys() - own
        lines = re.findall(r"(?m)^    (\**(\w+): .*)", inspect.getdoc(source) or "")
        add_arguments(target, (line for line, name in lines if name in wanted))
        return target

    return complete
