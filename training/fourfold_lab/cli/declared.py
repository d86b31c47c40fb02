"""Flags that follow from declarations: the options of every registered game, and the settings of every trainer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import make_dataclass
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fourfold.core.registry import all_games
from fourfold_lab.trainers.config import TRAINERS

#: A keyword's name, its type and its help. Without help, its flag is hidden.
Flag = tuple[str, type, str | None]
_GIVEN = "fourfold.declared"


def given(context: typer.Context) -> dict[str, Any]:
    """Return the declared flags that were given, as keywords."""
    return dict(context.meta.get(_GIVEN, {}))


class WithGameFlags(TyperCommand):
    """A command class. The command's function takes a `typer.Context`, and reads these flags with `given`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        taken = {parameter.name for parameter in self.params}
        fields = {flag[0]: _field(*flag) for flag in self.flags() if flag[0] not in taken}
        # Typer makes flags from annotations only, and a dataclass is the plain way to build those from data.
        holder = typer.Typer(add_completion=False)
        holder.command()(make_dataclass("Flags", list(fields.values())))
        for parameter in typer.main.get_command(holder).params:
            parameter.expose_value = False
            self.params.append(parameter)

    def flags(self) -> Iterator[Flag]:
        for game in all_games().values():
            for name, option in game.declared().items():
                yield name, option.kind, f"{game.title}: {option.help}"


class WithTrainerFlags(WithGameFlags):
    def flags(self) -> Iterator[Flag]:
        yield from super().flags()
        yield "algo", str, f"The trainer: {' or '.join(TRAINERS)}."
        for algo, trainer in TRAINERS.items():
            for name, option in trainer.declared().items():
                is_shared = all(name in other.declared() for other in TRAINERS.values())
                yield name, option.kind, option.help if is_shared else f"{algo}: {option.help}"
                if option.alias:
                    yield option.alias, option.kind, None


def _field(name: str, kind: type, help: str | None) -> tuple[str, Any, None]:
    def keep(context: typer.Context, value: Any) -> None:
        if value is not None:
            context.meta.setdefault(_GIVEN, {})[name] = value

    return name, Annotated[kind | None, typer.Option(help=help, hidden=help is None, callback=keep)], None
