"""What the lab needs to know about a game beyond its rules. Every part is optional."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from fourfold.core import Actor, Array, Game, State
from fourfold.core.errors import FourfoldError

if TYPE_CHECKING:
    from torch import nn


class Features(NamedTuple):
    """One version of the computed features that a symmetric network reads."""

    #: The bytes in an action's row, with the first, which names the action.
    row_size: int
    #: A compiled function that fills a state's rows.
    describe_actions: Callable[[State, Array], None]


class Scenes(Protocol):
    """What people are shown. A `viewer` is told only what that seat may see; None sees all."""

    def scene(self, state: State, viewer: int | None) -> dict[str, Any]: ...
    def motion(self, before: State, action: int) -> dict[str, Any]: ...
    def narrate(self, before: State, action: int, after: State, viewer: int | None) -> str: ...
    def winning_words(self, state: State) -> str: ...
    def legend(self, state: State) -> str:
        """Say what a reader of the moves needs to know about this game, if anything."""


class Oracle(Protocol):
    """Exact values, or None where the `time.monotonic` deadline came first."""

    def value(self, state: State, deadline: float) -> int | None: ...
    def action_value(self, state: State, action: int, deadline: float) -> int | None: ...
    def command(self, state: State) -> str:
        """Return the shell command that solves a live state."""


class Adversary(Actor, Protocol):
    """Plays against one agent, which it may ask about positions."""

    def first_mistake(self, states: Array, actions: Sequence[int], seat: int) -> int | None: ...


class Kit:
    """A game's subclass overrides what it has, and imports each part only when it is asked for."""

    #: The folder of its pretrained weights.
    pretrained: ClassVar[Path | None] = None
    #: The folder of its page's NAME.js and NAME.css.
    page: ClassVar[Path | None] = None
    #: The training settings in which it differs from the declared defaults, by "algo" and then by "algo network".
    tuned: ClassVar[Mapping[str, dict[str, Any]]] = {}

    def __init__(self, game: Game) -> None:
        self.game = game

    def tuned_settings(self, algo: str, network: str) -> dict[str, Any]:
        return self.tuned.get(algo, {}) | self.tuned.get(f"{algo} {network}", {})

    def features(self, version: int) -> Features:
        raise FourfoldError(f"{self.game.title} has no computed features for a symmetric network; use --network mlp")

    def board_network(self, width: int, depth: int) -> nn.Module:
        """Return a module that maps observations and action masks to logits `[n, A]` and values `[n]`."""
        raise FourfoldError(f"{self.game.title} has no board network; use --network mlp")

    def recorded_step(self, before: State, action: int, played: Array, recorded: str) -> Array | None:
        """Return the `recorded` position as a state, or None unless it differs from `played` by luck alone."""
        stored = self.game.load(recorded, allow_finished=True)
        return played if self.game.position(stored[0]) == self.game.position(played[0]) else None

    def scenes(self) -> Scenes:
        raise self.game.lacks("scenes for play and replay")

    def adversary(self, copy_of_agent: Callable[[int], Actor], questions: int) -> Adversary | None:
        """Return an adversary that needs no training. `copy_of_agent(seed)` gives an instance that never plays."""
        return None

    def oracle(self) -> Oracle | None:
        return None

    def require_display(self, web: bool) -> None:
        """Raise unless the game can be shown in the browser, or else in the terminal."""
        if web and self.page is None:
            raise self.game.lacks("page for the browser")
        self.scenes()
        if not web and type(self.game).draw_text is Game.draw_text:
            raise self.game.lacks("text drawing")


#: By the game's name.
KITS: dict[str, type[Kit]] = {}


def kit_for(game: Game) -> Kit:
    return KITS.get(game.name, Kit)(game)
