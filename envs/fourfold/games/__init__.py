"""One folder for each game, and the class that they share. Shared code reaches them through the registry only."""

import functools
import importlib
from typing import Any, ClassVar, cast

from fourfold.core import Array, Game, Rules, State, Tactics
from fourfold.core.errors import require_extra
from fourfold.core.moves import Moves

_import = functools.cache(importlib.import_module)


class ShippedGame(Game):
    """Hands each task to a module of its `package`. Most of those load numba, so each is imported on first use."""

    package: ClassVar[str]

    def _module(self, name: str) -> Any:
        return _import(f"{self.package}.{name}")

    def rules(self) -> Rules:
        return cast(Rules, self._module("observation").RULES)

    def tactics(self) -> Tactics:
        return cast(Tactics, self._module("tactics").TACTICS)

    def lookahead_rule(self) -> Any:
        return self._module("tactics").lookahead

    def read_position(self, text: str, state: State, allow_finished: bool) -> None:
        self._module("notation").parse(self, text, state, allow_finished)

    def write_position(self, state: State) -> str:
        return cast(str, self._module("notation").write(state))

    def action_words(self, state: State, action: int) -> str:
        return cast(str, self._module("notation").describe(state, action))

    def moves(self) -> Moves:
        return cast(Moves, self._module("moves"))

    def draw_text(self, state: State, viewer: int | None, colour: bool) -> str:
        return cast(str, self._module("notation").draw(self, state, viewer, colour))

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        require_extra("render", "pygame")
        return cast(Array, self._module("picture").draw(self, state, viewer))
