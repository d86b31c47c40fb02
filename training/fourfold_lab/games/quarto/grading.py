"""Grades a Quarto agent by how often its action lowers the exact value of a position."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import AnyPath, Array, Game, LoadOptions, borrows_arguments, limits
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.status import legal_actions
from fourfold.core.words import VALUE_WORDS
from fourfold.games.quarto import Quarto
from fourfold.games.quarto.layout import NO_PIECE
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import Solver, after, placed, wins_at_once
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.curves import Chart, Point
from fourfold_lab.evaluation.evaluation import evaluate
from fourfold_lab.evaluation.position_files import Positions
from fourfold_lab.evaluation.referee import Referee
from fourfold_lab.evaluation.reports import Estimate, Plot, Section, Table
from fourfold_lab.evaluation.results import MaskedChoices, Result, labelled, masked_section
from fourfold_lab.evaluation.statistics import mean_interval
from fourfold_lab.files import read_text
from fourfold_lab.printing import percent, short_labels

#: The ways in which mistakes are split, and what tables call them.
KINDS = {"all": "all", "gives": "gives", "placements": "placements", "one_move": "one-move", "deeper": "deeper"}
_CHUNK = 200
SHIPPED = Path(__file__).with_name("solved.tsv")
SHIPPED_SQUARES = Path(__file__).with_name("solved-squares.tsv")
ILLEGAL = -2
#: Without and with squares, since values do not carry over from one game to the other.
_HEADERS = [
    [f"# fourfold solved Quarto positions{rules}, format 1", "position\tvalues"] for rules in ("", " with squares")
]
#: The sign of a value, from ILLEGAL up. A row has one for each cell, or for each piece if a give is due.
_SIGNS = ".-=+"

Progress = Callable[[float, float, str], object]


class Solved(NamedTuple):
    """Positions with the exact value of every action: what an agent is graded on."""

    states: Array
    #: int8 `[n, 32]`: each action's value for the player who takes it, or ILLEGAL.
    values: Array

    @classmethod
    def by_search(cls, states: Array, progress: Callable[[int, int], object] = lambda done, total: None) -> Self:
        solver = Solver(book=shipped_book(bool(states["squares"].any())))
        values = np.full((len(states), Quarto.action_count), ILLEGAL, np.int8)
        for row, state in enumerate(states):
            for action, value in solver.action_values(state).items():
                values[row, action] = value
            progress(row + 1, len(states))
        return cls(states, values)

    @classmethod
    def read(cls, path: Path = SHIPPED) -> Self:
        lines = read_text(path, "solved positions", limits.MAX_POSITIONS_BYTES).splitlines()
        if lines[:2] not in _HEADERS:
            raise FourfoldError(f"{path} does not begin with {_HEADERS[0][0]!r}")
        game, rows = Quarto(squares=lines[:2] == _HEADERS[True]), [line.split("\t") for line in lines[2:]]
        states = game.load_positions(position for position, _ in rows)
        values = np.full((len(rows), game.action_count), ILLEGAL, np.int8)
        for row, (_, signs) in enumerate(rows):
            for action in legal_actions(states[row]):
                values[row, action] = _SIGNS.index(signs[action % 16]) + ILLEGAL
        return cls(states, values)

    def to_text(self) -> str:
        values = self.values.reshape(-1, 2, 16).max(axis=1)
        signs = ("".join(_SIGNS[value - ILLEGAL] for value in row) for row in values)
        rows = (f"{Quarto().position(state)}\t{text}" for state, text in zip(self.states, signs, strict=True))
        return "\n".join([*_HEADERS[bool(self.states["squares"].any())], *rows, ""])

    @property
    def mistakes(self) -> Array:
        """Mark, as bool `[n, 32]`, the legal actions that lower the value."""
        return np.asarray((self.values != ILLEGAL) & (self.values < self.values.max(axis=1, keepdims=True)))


@dataclass(frozen=True)
class Rate:
    """Mistakes of one kind, among the positions where one is possible. Without such positions, the rest is None."""

    positions: int
    mistakes: int
    rate: float | None
    interval: tuple[float, float] | None
    #: The rate that uniformly random actions would have.
    by_chance: float | None

    def cells(self) -> tuple[str, ...]:
        counts = f"{self.positions:,}", f"{self.mistakes:,}"
        if self.interval is None:
            return *counts, "-", "-", "-"
        interval = f"{percent(self.interval[0], 1)[:-1]}–{percent(self.interval[1], 1)}"
        return *counts, percent(self.rate or 0, 1), interval, percent(self.by_chance or 0, 1)

    def brief(self) -> str:
        ends = "–".join(percent(end)[:-1] for end in self.interval or ())
        return f"{percent(self.rate or 0)} ({ends})" if ends else "-"


@dataclass(frozen=True)
class Example:
    position: str
    action: int
    played: str
    kind: str
    value_before: int
    value_after: int
    best_actions: list[int]


@dataclass(frozen=True)
class Grade(Result):
    agent: str
    seed: int
    #: The file of positions, "the list given", or None for the shipped ones.
    source: str | None
    #: All that were read. Those in which no action lowers the value are not graded.
    positions: int
    rates: dict[str, Rate]
    by_placed: dict[int, dict[str, Rate]]
    examples: list[Example]
    game: Game
    masked_choices: MaskedChoices | None

    def _json(self) -> dict[str, Any]:
        document = asdict(self)
        document["by_placed"] = [{"placed": count, **rates} for count, rates in document["by_placed"].items()]
        return {**document, "game": self.game.name, "version": self.game.version, "options": self.game.options}

    @property
    def _title(self) -> str:
        return f"Mistakes of {short_labels([self.agent])[0]} in Quarto{' with squares' * self.game.options['squares']}"

    def _sections(self) -> list[Section]:
        labels, full_names = labelled([self.agent])
        overall = [(KINDS[kind], *rate.cells()) for kind, rate in self.rates.items()]
        stages = [
            (str(count), f"{rates['all'].positions:,}", *map(Rate.brief, rates.values()))
            for count, rates in self.by_placed.items()
        ]
        examples = [
            (
                f'fourfold solve "{example.position}"{" --squares" * self.game.options["squares"]} --actions',
                example.played.partition(" (")[0],
                f"{VALUE_WORDS[example.value_before]} to {VALUE_WORDS[example.value_after]}",
                KINDS[example.kind],
            )
            for example in self.examples
        ]
        return [
            Section(
                self._title,
                Table(("kind", "positions", "mistakes", "rate", "95% interval", "by chance"), overall),
                f"Seed {self.seed}. Some action lowers the value in {self.rates['all'].positions:,} of the "
                f"{self.positions:,} positions {f'in {self.source}' if self.source else 'shipped'}. "
                "Each rate is among those where its kind is possible.",
                _plot({KINDS[kind]: rate for kind, rate in self.rates.items()}),
            ),
            masked_section([(labels[self.agent], self.masked_choices)]),
            Section(
                "By pieces placed",
                Table(("placed", "positions", *KINDS.values()), stages),
                "A one-move blunder gives a piece that wins at once, or passes over an immediate win.",
                _plot({f"{count} placed": rates["all"] for count, rates in self.by_placed.items()}),
            ),
            Section("Examples", Table(("position", "played", "value", "kind"), examples)),
            full_names,
        ]

    def charts(self) -> list[Chart]:
        """Return the rates by pieces placed: one chart by the kind of action, and one by how deep the mistake lay."""

        def curve(kind: str) -> list[Point]:
            rates = {count: rates[kind] for count, rates in self.by_placed.items()}
            return [Point(count, rate.rate, rate.interval) for count, rate in rates.items() if rate.rate is not None]

        return [
            Chart(self._title, {KINDS[kind]: curve(kind) for kind in kinds}, "pieces placed", "share of mistakes")
            for kinds in (("gives", "placements"), ("one_move", "deeper"))
        ]


def _plot(rates: dict[str, Rate]) -> Plot:
    estimates = [Estimate(name, rate.rate or 0, rate.interval) for name, rate in rates.items() if rate.interval]
    return Plot(estimates, 0, 1, ".0%")


@borrows_arguments(evaluate)
def grade(
    agent: AgentLike,
    positions: Positions | None = None,
    *,
    squares: bool | None = None,
    column: str | None = None,
    seed: int = 0,
    examples: int = 6,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    progress: Progress = lambda done, total, status: None,
) -> Grade:
    """Count an agent's mistakes in Quarto. The result has `rates`, `by_placed`, and up to `examples` of the mistakes.

    `positions` are texts or a file, in place of the shipped ones. A checkpoint knows whether `squares` count.
    `seed` fixes the agent's choices. `progress` is called as `progress(done, total, stage)`.
    """
    examples = whole_number("examples", examples, 0, 10**9)
    loading = LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize)
    with Referee(seed) as referee:
        spec, options = parse_agent(agent, loading), {} if squares is None else {"squares": squares}
        game, own = referee.settle([spec], loading, "quarto", options, positions, column), referee.positions
        player = spec.checked(game, referee.seed)
        player.seed(referee.seed)
        if own:
            states = game.load_positions(own.texts)
            solved = Solved.by_search(states, lambda done, total: progress(done, total, "solving"))
        else:
            solved = Solved.read(SHIPPED_SQUARES if game.options["squares"] else SHIPPED)
        graded = solved.mistakes.any(axis=1)
        count, solved = len(solved.states), Solved(solved.states[graded], solved.values[graded])
        actions = _actions(player, solved, progress)

    mistakes, one_move = solved.mistakes, _one_move_blunders(solved)
    giving = (solved.states["hand"] == NO_PIECE)[:, None]
    splits = (mistakes, mistakes & giving, mistakes & ~giving, one_move, mistakes & ~one_move)
    kinds = dict(zip(KINDS, splits, strict=True))
    legal, stages = solved.values != ILLEGAL, np.array([placed(state) for state in solved.states])

    def rates(rows: Any) -> dict[str, Rate]:
        return {kind: _rate(marked[rows], legal[rows], actions[rows]) for kind, marked in kinds.items()}

    # Spread over the game, since the shipped positions are sorted by their stage.
    wrong = np.flatnonzero(mistakes[np.arange(len(actions)), actions])
    spread = np.array_split(wrong, min(examples, len(wrong))) if examples and len(wrong) else []
    result = Grade(
        agent=player.name,
        seed=referee.seed,
        source=(own.file or "the list given") if own else None,
        positions=count,
        rates=rates(slice(None)),
        by_placed={stage: rates(stages == stage) for stage in sorted(set(stages.tolist()))},
        examples=[_example(game, solved, rows[0], int(actions[rows[0]]), one_move) for rows in spread],
        game=game,
        masked_choices=player.masked_choices and MaskedChoices.of(*player.masked_choices),
    )
    return referee.with_notes(result)


def _actions(player: CheckedAgent, solved: Solved, progress: Progress) -> Array:
    actions = np.empty(len(solved.states), np.int64)
    for first in range(0, len(actions), _CHUNK):
        rows = slice(first, first + _CHUNK)
        games = GameArray(player.game, len(actions[rows]), 0, "raise")
        games.states[:] = solved.states[rows]
        actions[rows] = player.act(*games.look(games.all_rows))
        progress(first + games.size, len(actions), "playing")
    return actions


def _one_move_blunders(solved: Solved) -> Array:
    """Mark the mistakes that give a piece which wins at once, or pass over a win with the piece in hand."""
    blunders = solved.mistakes
    for state, marks in zip(solved.states, blunders, strict=True):
        if state["hand"] != NO_PIECE:
            marks &= wins_at_once(state)
        else:
            for action in np.flatnonzero(marks).tolist():
                marks[action] = wins_at_once(after(state, action))
    return blunders


def _rate(marked: Array, legal: Array, actions: Array) -> Rate:
    possible = marked.any(axis=1)
    trials, hits = int(possible.sum()), int(marked[np.arange(len(actions)), actions].sum())
    if not trials:
        return Rate(0, 0, None, None, None)
    by_chance = float((marked.sum(axis=1) / legal.sum(axis=1))[possible].mean())
    return Rate(trials, hits, hits / trials, mean_interval(trials, hits, hits), by_chance)


def _example(game: Game, solved: Solved, row: int, action: int, one_move: Array) -> Example:
    state, values = solved.states[row], solved.values[row]
    return Example(
        position=game.position(state),
        action=action,
        played=game.describe(state, action),
        kind="one_move" if one_move[row, action] else "deeper",
        value_before=int(values.max()),
        value_after=int(values[action]),
        best_actions=np.flatnonzero(values == values.max()).tolist(),
    )
