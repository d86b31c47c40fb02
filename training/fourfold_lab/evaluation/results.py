"""The result of a match, what all commands' results have in common, and the sections that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from fourfold.core import Game
from fourfold_lab.evaluation.position_files import PositionSet, starts_note
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.printing import decimal, percent, short_labels

COUNT_COLUMNS = ("games", "wins", "draws", "losses", "score")
MATCH_COLUMNS = (*COUNT_COLUMNS, "95% interval", "distinct", "forfeits", "truncated")


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class MatchResult:
    """From the evaluated agent's side. Truncated games count as draws, and its forfeits as losses."""

    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    #: (wins + draws / players) / games.
    score: float
    #: 95%, with a deal and not a game as the independent unit.
    interval: tuple[float, float]
    standard_error: float
    by_seat: tuple[SeatResult, ...]
    distinct_games: int
    forfeits: int
    truncated: int
    masked_choices: MaskedChoices | None = None
    opponent_masked_choices: MaskedChoices | None = None


class Fault(NamedTuple):
    agent: str
    #: "load", "error", "illegal", "timeout" or "died".
    kind: str
    #: The games lost to this kind, played or not.
    games: int
    #: The first such fault's message.
    message: str


def summed(faults: Iterable[Fault]) -> tuple[Fault, ...]:
    """Join the faults of each agent and kind."""
    totals: dict[tuple[str, str], Fault] = {}
    for fault in faults:
        first = totals.get(fault[:2], fault._replace(games=0))
        totals[fault[:2]] = first._replace(games=first.games + fault.games)
    return tuple(totals.values())


@dataclass(frozen=True)
class Result(ABC):
    """What a command returns. The terminal and the report show its `sections`."""

    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    def to_json(self) -> dict[str, Any]:
        return {**self._json(), "warnings": list(self.warnings)}

    def sections(self) -> list[Section]:
        shown = [section for section in self._sections() if section.table is None or section.table.rows]
        return [*shown, *(Section("Warning", note=text) for text in self.warnings)]

    @abstractmethod
    def _json(self) -> dict[str, Any]: ...

    @abstractmethod
    def _sections(self) -> list[Section]:
        """Return the sections. `sections` leaves out any whose table has no rows."""


@dataclass(frozen=True, kw_only=True)
class RefereedResult(Result):
    faults: tuple[Fault, ...] = ()
    #: Under `on_fault="forfeit"` or `move_time`, each agent's mean seconds for a move.
    move_seconds: dict[str, float] = field(default_factory=dict, compare=False)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "faults": [each._asdict() for each in self.faults],
            "move_seconds": self.move_seconds,
        }

    def sections(self) -> list[Section]:
        faults = [(agent, kind, f"{games:,}", message) for agent, kind, games, message in self.faults]
        times = [(agent, f"{1000 * seconds:,.2f}") for agent, seconds in self.move_seconds.items()]
        tables = {
            "Faults": Table(("agent", "kind", "games lost", "first message"), faults, is_text=True),
            "Time for a move": Table(("agent", "mean, ms"), times),
        }
        return [*super().sections(), *(Section(heading, table) for heading, table in tables.items() if table.rows)]


def setup_json(game: Game, seed: int, positions: PositionSet | None = None) -> dict[str, Any]:
    starts = {"openings": starts_note(game, positions), "positions": positions and positions.to_json()}
    return {"game": game.name, "version": game.version, "options": game.options, **starts, "seed": seed}


def labelled(names: Iterable[str]) -> tuple[dict[str, str], Section]:
    """Return each name's short label, and a section that spells out those that were shortened."""
    names = list(names)
    labels = dict(zip(names, short_labels(names), strict=True))
    rows = [(label, name) for name, label in labels.items() if label != name]
    return labels, Section("Full names", Table(("label", "agent"), rows, is_text=True))


def masked_section(choices: Iterable[tuple[str, MaskedChoices | None]]) -> Section:
    """List the agents whose illegal actions the evaluation masked. Counts under one label are added."""
    totals: dict[str, MaskedChoices] = {}
    for label, counts in choices:
        if counts:
            before = totals.get(label, MaskedChoices.of(0, 0))
            totals[label] = MaskedChoices.of(before.illegal + counts.illegal, before.choices + counts.choices)
    rows = [(label, f"{n.choices:,}", f"{n.illegal:,}", percent(n.illegal_share, 1)) for label, n in totals.items()]
    note = "These agents were trained without masks, so evaluation masked for them. An illegal choice would forfeit."
    return Section("Masked by evaluation", Table(("agent", "own choices", "illegal", "share"), rows), note)


def both_sides_masked(matches: Iterable[tuple[str, MatchResult]], labels: dict[str, str]) -> Section:
    return masked_section(
        side
        for agent, result in matches
        for side in ((agent, result.masked_choices), (labels[result.opponent], result.opponent_masked_choices))
    )


def method_note(game: Game, seed: int, positions: PositionSet | None) -> str:
    repeats = " Intervals hold for these positions only, and count a deal that repeats move for move once."
    return (
        f"Seed {seed}. Every deal is played from all {game.players} seats, and {starts_note(game, positions)}."
        f"{repeats if positions else ''} An even score is {1 / game.players:.3f}."
    )


def count_cells(result: MatchResult | SeatResult) -> list[str]:
    counts = (result.games, result.wins, result.draws, result.losses)
    return [*(f"{count:,}" for count in counts), decimal(result.score)]


def match_cells(result: MatchResult) -> list[str]:
    extras = (f"{count:,}" for count in (result.distinct_games, result.forfeits, result.truncated))
    return [*count_cells(result), "–".join(map(decimal, result.interval)), *extras]


def scores_section(heading: str, key: str, rows: Sequence[tuple[str, MatchResult]], game: Game, note: str) -> Section:
    """Show a row and an estimate for each match. `key` heads the column of their names."""
    estimates = [Estimate(name, result.score, result.interval) for name, result in rows]
    table = Table((key, *MATCH_COLUMNS), [(name, *match_cells(result)) for name, result in rows])
    return Section(heading, table, note, Plot(estimates, 0, 1, mark=1 / game.players))
