"""Options that are declared once, for keywords, flags, TOML keys and checks, and arguments that are explained once."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from fourfold.core.errors import FourfoldError, one_of, quoted, unknown, whole_number

Value = TypeVar("Value")


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    #: The type of its flag: bool, int, float or str.
    kind: type
    #: A number's (low, high), or a text's choices.
    allowed: tuple[Any, ...] = ()
    #: Checks and converts a value, in place of `kind` and `allowed`.
    parse: Callable[[Any], Any] | None = None
    #: Whether its attribute gives a new list each time, in place of the tuple that is kept.
    as_list: bool = False

    @property
    def explanation(self) -> str:
        """Its help, with its default. The help itself says what a list, or no value, stands for."""
        is_single_value = isinstance(self.default, bool | int | float | str)
        return f"{self.help} Default: `{self.default!r}`." if is_single_value else self.help

    def __get__(self, instance: Configurable | None, owner: type) -> Any:
        """Give an option that is `as_list`. Python finds any other among the instance's own attributes first."""
        if instance is None:
            return self
        name = next(name for name, declared in instance.declared().items() if declared is self)
        return list(instance._values[name])

    def checked(self, name: str, value: Any) -> Any:
        if self.parse:
            return self.parse(value)
        if value is None and self.default is None:
            return None
        if self.kind is bool:
            if not isinstance(value, bool | np.bool_):
                raise FourfoldError(f"{name} must be True or False, not {quoted(value)}")
            return bool(value)
        if self.kind is int:
            return whole_number(name, value, *self.allowed)
        if self.kind is float:
            return self._checked_number(name, value)
        return self._checked_text(name, value)

    def _checked_number(self, name: str, value: Any) -> float:
        low, high = self.allowed
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if not (is_number and low <= value <= high):
            raise FourfoldError(f"{name} must be a number from {low:g} to {high:g}, not {quoted(value)}")
        return float(value)

    def _checked_text(self, name: str, value: Any) -> str | None:
        if not isinstance(value, str | Path):
            raise FourfoldError(f"{name} must be text, not {quoted(value)}")
        text = str(value).strip()
        if not text and self.default is None:  # Neither a flag nor a TOML file has another way to say None.
            return None
        return one_of(name, text.lower(), self.allowed) if self.allowed else text


def option(
    default: Value,
    help: str,
    *allowed: Any,
    kind: type | None = None,
    parse: Callable[[Any], Value] | None = None,
    as_list: bool = False,
) -> Value:
    """Declare an option in a class body, as in `players: int = option(2, "The number of players.", 2, 4)`.

    Args:
        default: Its value unless another is given.
        help: One sentence, for its flag and its class's docstring.
        *allowed: A number's least and greatest value, or a text's choices.
        kind: The flag's type, if it is not the default's.
        parse: Checks and converts a value, in place of `allowed`.
        as_list: Give a new list each time it is read, in place of the tuple that is kept.
    """
    declared = Option(
        default=default, help=help, kind=kind or type(default), allowed=allowed, parse=parse, as_list=as_list
    )
    return cast(Value, declared)


class Configurable:
    """Takes its declared options as keywords, checks them, and keeps them as attributes that do not change."""

    #: What errors call one of its options.
    _option_word: ClassVar[str] = "option"
    #: Every option's checked value, by its name.
    _values: dict[str, Any]

    def __init_subclass__(cls) -> None:
        """List the options in the docstring, so that `help()` shows what each declaration says."""
        if cls.__doc__ and (declared := cls.declared()):
            entries = "".join(f"\n    {name}: {each.explanation}" for name, each in declared.items())
            cls.__doc__ = f"{inspect.cleandoc(cls.__doc__)}\n\nArgs:{entries}"

    def __init__(self, **values: Any) -> None:
        declared = self.declared()
        defaults = {name: each.default for name, each in declared.items()}
        # These go past `__setattr__`, which refuses changes.
        self.__dict__["_values"] = defaults | self.checked(values)
        for name, value in self._values.items():
            if not declared[name].as_list:
                self.__dict__[name] = value

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, Option]:
        members = {name: value for owner in reversed(cls.__mro__) for name, value in vars(owner).items()}
        return {name: value for name, value in members.items() if isinstance(value, Option)}

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        declared = cls.declared()
        for name in values:
            if name not in declared:
                raise unknown(cls._option_word, name, declared)
        return {name: declared[name].checked(name, value) for name, value in values.items()}

    @property
    def options(self) -> dict[str, Any]:
        """Every option, in a form that JSON can hold."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in self._values.items()}

    @property
    def changed_options(self) -> dict[str, Any]:
        declared = self.declared()
        return {name: value for name, value in self.options.items() if self._values[name] != declared[name].default}

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, name):  # Compiled code trusts the options to be as they were checked.
            raise AttributeError(f"{name} does not change; make another {type(self).__name__} with {name}=...")
        super().__setattr__(name, value)
