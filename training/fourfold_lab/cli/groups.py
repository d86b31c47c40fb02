"""Lets one parameter of a command stand for several flags, so that commands can share them."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

import typer


@dataclass(frozen=True)
class Group:
    """Marks a parameter, as in `Annotated[LoadOptions, Group(LoadOptions, loading_flags)]`."""

    #: Makes the parameter's value. Its keywords are the flags that were given.
    record: Callable[..., Any]
    #: Lists the flags. It is called late, since a game that is registered brings flags of its own.
    flags: Callable[[], Iterable[inspect.Parameter]]


def flag(name: str, kind: type, help: str, *spellings: str, metavar: str | None = None) -> inspect.Parameter:
    annotation = Annotated[kind | None, typer.Option(*spellings, help=help, metavar=metavar)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command as Typer must see it: with each group's flags in the place of that group's parameter."""
    parameters = inspect.signature(command).parameters
    groups = {name: group for name, parameter in parameters.items() if (group := _group_of(parameter))}
    shown = {name: parameter for name, parameter in parameters.items() if name not in groups}
    members: dict[str, list[str]] = {name: [] for name in groups}
    for name, group in groups.items():
        for member in group.flags():
            if member.name not in shown:
                shown[member.name] = member
                members[name].append(member.name)

    @functools.wraps(command, assigned=("__name__", "__doc__"))
    def run(**values: Any) -> None:
        for name, group in groups.items():
            flags = {member: values.pop(member) for member in members[name]}
            values[name] = group.record(**{member: value for member, value in flags.items() if value is not None})
        command(**values)

    vars(run)["__signature__"] = inspect.Signature(list(shown.values()))
    return run


def _group_of(parameter: inspect.Parameter) -> Group | None:
    return next((mark for mark in get_args(parameter.annotation) if isinstance(mark, Group)), None)
