"""The result of `grade`."""

from dataclasses import asdict, dataclass
from typing import Any

from fourfold_lab.evaluation.results import MaskedChoices, Result


@dataclass(frozen=True, kw_only=True)
class Rate:
    """Mistakes of one kind, among the positions where one is possible. Without such positions, the rest is None."""

    positions: int
    mistakes: int
    rate: float | None = None
    interval: tuple[float, float] | None = None
    #: The rate that uniformly random actions would have.
    by_chance: float | None = None


@dataclass(frozen=True)
class Example:
    position: str
    action: int
    played: str
    kind: str
    value_before: int
    value_after: int
    best_actions: list[int]


@dataclass(frozen=True, kw_only=True, repr=False)
class Grade(Result):
    agent: str
    #: The file of positions, "the list given", or None for the shipped ones.
    source: str | None
    #: All that were read. Those in which no action lowers the value are not graded.
    positions: int
    #: By the kind of mistake: "all", "gives", "placements", "one_move" and "deeper".
    rates: dict[str, Rate]
    #: The same, by the number of pieces placed.
    by_placed: dict[int, dict[str, Rate]]
    examples: list[Example]
    masked_choices: MaskedChoices | None

    def _own_json(self) -> dict[str, Any]:
        return {
            "agent": self.agent,
            "source": self.source,
            "positions": self.positions,
            "rates": _rates_json(self.rates),
            "by_placed": [{"placed": count, **_rates_json(rates)} for count, rates in self.by_placed.items()],
            "examples": [asdict(example) for example in self.examples],
            "masked_choices": self.masked_choices and asdict(self.masked_choices),
        }


def _rates_json(rates: dict[str, Rate]) -> dict[str, Any]:
    return {kind: asdict(rate) for kind, rate in rates.items()}
