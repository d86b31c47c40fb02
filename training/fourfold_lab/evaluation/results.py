"""The result of a match, and what all commands' results have in common. All of it is plain data."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypedDict

from fourfold.agents.specs import Missing
from fourfold.core import Game
from fourfold.core.errors import FaultKind
from fourfold_lab.evaluation.position_files import PositionSet, starts_note


@dataclass(frozen=True, kw_only=True)
class SeatResult:
    seat: int
    games: int
    wins: int
    draws: int
    losses: int
    score: float


@dataclass(frozen=True)
class MaskedChoices:
    """What an agent that was trained without masks would have chosen, had evaluation not masked for it."""

    illegal: int
    choices: int
    illegal_share: float

    @classmethod
    def of(cls, illegal: int, choices: int) -> Self:
        return cls(int(illegal), int(choices), float(illegal / (choices or 1)))

    def __add__(self, other: Self) -> Self:
        return self.of(self.illegal + other.illegal, self.choices + other.choices)


@dataclass(frozen=True, kw_only=True)
class MatchResult:
    """From the evaluated agent's side. Truncated games count as draws, and its forfeits as losses."""

    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    #: (wins + draws / players) / games.
    score: float
    #: 95%. The independent unit is a round, which has one game from each seat.
    interval: tuple[float, float]
    standard_error: float
    by_seat: tuple[SeatResult, ...]
    distinct_games: int
    #: Whether every game had a deal of its own. Otherwise the games of a round shared theirs.
    fresh_deals: bool
    forfeits: int
    opponent_forfeits: int
    truncated: int
    masked_choices: MaskedChoices | None
    opponent_masked_choices: MaskedChoices | None


class Fault(NamedTuple):
    """An agent's faults of one kind."""

    agent: str
    kind: FaultKind
    #: The games that it forfeited through them.
    games: int
    #: The first one's message.
    message: str


@dataclass(frozen=True, kw_only=True)
class Scored:
    """The checkpoint or zip that played for an agent."""

    file: str
    steps: int | None


class Shown:
    """Shows as its command's tables: in `print`, at the prompt and in a notebook. A dataclass needs `repr=False`."""

    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        from fourfold_lab.views.results import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from fourfold_lab.views.results import as_html

        return as_html(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Shown, ABC):
    """What a command returns."""

    game: Game
    seed: int
    warnings: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        game = {"game": self.game.name, "version": self.game.version, "options": self.game.options}
        return {**game, "seed": self.seed, **self._own_json(), "warnings": list(self.warnings)}

    @abstractmethod
    def _own_json(self) -> dict[str, Any]: ...


@dataclass(frozen=True, kw_only=True, repr=False)
class PlayedResult(Result):
    """The result of a command that plays matches."""

    positions: PositionSet | None = None
    #: The folders in which a pattern looked for an agent, and found none.
    missing: tuple[Missing, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "openings": starts_note(self.game, self.positions),
            "positions": self.positions and self.positions.to_json(),
            "missing": [each._asdict() for each in self.missing],
        }


class RefereedFields(TypedDict):
    """The keywords that every `RefereedResult` takes from its scoresheet."""

    game: Game
    seed: int
    positions: PositionSet | None
    faults: tuple[Fault, ...]
    failed: tuple[str, ...]
    move_seconds: dict[str, float]


@dataclass(frozen=True, kw_only=True, repr=False)
class RefereedResult(PlayedResult):
    """The result of a command that takes `on_fault` and `move_time`. Without those, these fields are empty."""

    faults: tuple[Fault, ...] = ()
    #: The agents that had faults, and played no game without one.
    failed: tuple[str, ...] = ()
    #: Each agent's mean seconds for a move that it made.
    move_seconds: dict[str, float] = field(default_factory=dict, compare=False)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "faults": [fault._asdict() for fault in self.faults],
            "failed": list(self.failed),
            "move_seconds": self.move_seconds,
        }
