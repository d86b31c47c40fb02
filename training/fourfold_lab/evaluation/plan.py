"""The request of every command that plays matches."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fourfold.core import AnyPath, Game, LoadOptions, limits
from fourfold.core.errors import FourfoldError, one_of, quoted, whole_number
from fourfold_lab.evaluation.position_files import Positions

_REMEDIES = ("raise", "forfeit")
_LONGEST_MOVE_TIME = 10**6


@dataclass(frozen=True, kw_only=True)
class MatchPlan:
    """How some matches are to be played. `evaluate` explains each field."""

    #: None leaves it to the agents.
    game: Game | str | None = None
    #: The game's options.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: For each match. Only `exploit`, whose default depends on the game, takes None.
    games: int | None
    seed: int = 0
    positions: Positions | None = None
    column: str | None = None
    loading: LoadOptions = field(default_factory=LoadOptions)
    on_illegal: str = "raise"
    on_fault: str = "raise"
    move_time: float | None = None
    workers: int = 1
    ray: str | None = None
    record: AnyPath | None = None

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, limits.MAX_SEED)
        one_of("on_illegal value", self.on_illegal, _REMEDIES)
        one_of("on_fault value", self.on_fault, _REMEDIES)
        if self.move_time is not None and not _is_move_time(self.move_time):
            raise FourfoldError(f"move_time must be a number of seconds above 0, not {quoted(self.move_time)}")

    @property
    def faults_forfeit(self) -> bool:
        return self.on_fault == "forfeit"

    @property
    def is_refereed(self) -> bool:
        """Whether users' agents are watched, each in a process of its own and one game at a time."""
        return self.faults_forfeit or self.move_time is not None


def _is_move_time(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value <= _LONGEST_MOVE_TIME
