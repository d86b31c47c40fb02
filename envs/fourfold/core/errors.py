"""Errors that a user can mend, the checks that raise them, and warnings."""

import difflib
import importlib.util
import logging
import operator
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

import numpy as np

#: How an agent can fail. Only one in a process of its own has a "load", "timeout" or "died".
FaultKind = Literal["load", "error", "illegal", "timeout", "died"]
#: The lists that are collecting warnings, the innermost last.
_collecting: ContextVar[tuple[list[str], ...]] = ContextVar("collecting", default=())


class FourfoldError(ValueError):
    """A mistake in what the caller gave. The command line prints the message and exits 2."""

    #: If it cut `evaluate` or a like function short, the result of the games that had ended.
    partial: Any = None


class NotIntegerError(FourfoldError, TypeError):
    """A value that had to be a whole number."""


class OrderError(FourfoldError, RuntimeError):
    """A call out of order, such as a step before a reset or after the end."""


class AgentError(FourfoldError):
    """An agent raised, or returned something other than legal actions."""

    def __init__(self, message: str = "", kind: FaultKind = "error") -> None:
        super().__init__(message)
        self.kind = kind


class MissingExtraError(FourfoldError, ImportError):
    """An optional dependency is not installed."""


def quoted(value: object, width: int = 60) -> str:
    """Quote a user's value for a message: escaped, and cut short if it is long."""
    text = "a huge number" if isinstance(value, int) and value.bit_length() > 256 else repr(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def unknown(kind: str, name: object, known: Iterable[str]) -> FourfoldError:
    """Build the error for a misspelt name, with the nearest known one."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name)[:100].lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return FourfoldError(f"unknown {kind} {quoted(name)}.{hint} Known: {', '.join(names) or 'none'}.")


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`. NumPy integers and 0-d arrays count; booleans do not."""
    try:
        if isinstance(value, bool | np.bool_):
            raise TypeError
        number = operator.index(value)
    except TypeError:
        raise NotIntegerError(f"{name} must be an integer, not {quoted(value)}") from None
    if not low <= number <= high:
        raise FourfoldError(f"{name} must be from {low:,} to {high:,}, not {quoted(number)}")
    return number


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return `value` if it is among `choices`."""
    names = list(choices)
    if not isinstance(value, str) or value not in names:
        raise unknown(name, value, names)
    return value


def require_extra(extra: str, *modules: str) -> None:
    """Raise a one-line error with the install command unless all `modules` are installed."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise MissingExtraError(f'this needs {module}; install it with: pip install "fourfold[{extra}]"')


def error_text(error: BaseException) -> str:
    """Put an exception of a user's code on one printable line."""
    message = "".join(char if char.isprintable() else " " for char in str(error))[:300]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


@contextmanager
def prefixed_errors(prefix: str) -> Iterator[None]:
    try:
        yield
    except FourfoldError as error:
        raise type(error)(f"{prefix}: {error}") from error.__cause__
    except OSError as error:
        raise FourfoldError(f"{prefix}: {error.strerror or error}") from None


@contextmanager
def failing_as(problem: str, kind: type[FourfoldError] = FourfoldError, advice: str = "") -> Iterator[None]:
    """Run code that is not fourfold's. Whatever it raises is quoted between `problem` and `advice`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        message = f"{problem} {error_text(error)}"
        raise kind(f"{message}; {advice}" if advice else message) from error


def warn(text: str) -> None:
    """Log a warning, and add it to the results that are being made. A text that they hold is not repeated."""
    collecting = _collecting.get()
    if not any(text in texts for texts in collecting):
        logging.getLogger("fourfold").warning(text)
    for texts in collecting:
        if text not in texts:
            texts.append(text)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    texts: list[str] = []
    token = _collecting.set((*_collecting.get(), texts))
    try:
        yield texts
    finally:
        _collecting.reset(token)
