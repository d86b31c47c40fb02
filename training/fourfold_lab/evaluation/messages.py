"""What a referee and an entrant's process say to each other. Every request gets `Done` or `Failed`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fourfold.agents.players import Place
from fourfold.core import Array
from fourfold.core.errors import FaultKind

#: Stands for the position in the message of a fault, since an entrant's process must not learn the hidden tiles.
POSITION = "<position>"


@dataclass(frozen=True)
class WarmUp:
    """Use the game's own methods once, so that loading them is on nobody's clock."""

    pickled_game: bytes


@dataclass(frozen=True, kw_only=True)
class Load:
    pickled_spec: bytes
    pickled_game: bytes
    #: Where its relative paths start.
    folder: Path
    #: Where its module is imported from, if it is a factory.
    import_root: Path | None
    #: The entries of `sys.path` that are there for other users' code.
    foreign_paths: Sequence[str]
    #: Whether an illegal action is handed on, for the game to count as a forfeit.
    may_forfeit: bool


@dataclass(frozen=True)
class Seed:
    seed: int


@dataclass(frozen=True)
class Tell:
    """Call a player's `start` or `watch`."""

    method: str
    arguments: tuple[Any, ...]


@dataclass(frozen=True)
class Act:
    observations: Array
    action_masks: Array
    places: Sequence[Place] | None


Request = WarmUp | Load | Seed | Tell | Act


@dataclass(frozen=True, kw_only=True)
class Done:
    #: For `Act`.
    actions: Array | None = None
    #: For `Seed`.
    is_player: bool = False
    #: As a `CheckedAgent` has them now.
    masked_choices: tuple[int, int] | None = None
    #: For `Load`.
    warnings: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Failed:
    kind: FaultKind
    message: str
    #: The row of a batch whose position `POSITION` stands for.
    row: int = 0


@dataclass(frozen=True)
class Compiling:
    """Sent unasked, whenever numba begins or ends its work."""

    has_begun: bool
