"""Grades a Quarto agent by how often its action lowers the exact value of a position."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.names import checked_agent
from fourfold.arrays import Array
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.limits import MAX_SEED
from fourfold.games.quarto import Quarto
from fourfold.games.quarto.layout import NO_PIECE
from fourfold.games.quarto.observation import observe
from fourfold.games.quarto.solver.solver import after, placed, wins_at_once
from fourfold_lab.evaluation.intervals import rate_interval
from fourfold_lab.evaluation.position_files import read_positions
from fourfold_lab.games.quarto.solved import ILLEGAL, Solved

#: The ways in which mistakes are split, and what tables call them.
KINDS = {"all": "all", "gives": "gives", "placements": "placements", "one_move": "one-move", "deeper": "deeper"}
_CHUNK = 200

Progress = Callable[[float, float, str], object]


@dataclass(frozen=True)
class Rate:
    """Mistakes of one kind, among the positions where one is possible. Without such positions, the rest is None."""

    positions: int
    mistakes: int
    rate: float | None
    interval: tuple[float, float] | None
    #: The rate that uniformly random actions would have.
    by_chance: float | None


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
class Grade:
    agent: str
    seed: int
    #: The file of positions; None for the shipped ones.
    source: str | None
    #: All that were read. Those in which no action lowers the value are not graded.
    positions: int
    rates: dict[str, Rate]
    by_placed: dict[int, dict[str, Rate]]
    examples: list[Example]

    def to_json(self) -> dict[str, Any]:
        document = asdict(self)
        document["by_placed"] = [{"placed": count, **rates} for count, rates in document["by_placed"].items()]
        return {"game": Quarto.name, "version": Quarto.version, **document}


def grade(
    agent: Any,
    positions: str | os.PathLike[str] | None = None,
    *,
    column: str | None = None,
    seed: int = 0,
    examples: int = 6,
    sample: bool = False,
    trust_code: bool = False,
    trust_pickle: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    device: str = "cpu",
    progress: Progress = lambda done, total, status: None,
) -> Grade:
    """Grade an agent, given by name or as an object, on the shipped positions or those in a file."""
    seed, examples = whole_number("seed", seed, 0, MAX_SEED), whole_number("examples", examples, 0, 10**9)
    if column is not None and positions is None:
        raise FourfoldError("--column goes with --positions")
    states = (
        None
        if positions is None
        else np.concatenate([Quarto().load(text) for text in read_positions(positions, Quarto(), column)])
    )
    player = checked_agent(agent, Quarto(), seed, LoadOptions(sample, trust_code or trust_pickle, device, vecnormalize))
    player.seed(seed)
    solved = Solved.read() if states is None else Solved.by_search(states, lambda n, of: progress(n, of, "solving"))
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
    shown = np.array_split(wrong, min(examples, len(wrong))) if examples and len(wrong) else []
    return Grade(
        agent=player.name,
        seed=seed,
        source=None if positions is None else os.fspath(positions),
        positions=count,
        rates=rates(slice(None)),
        by_placed={stage: rates(stages == stage) for stage in sorted(set(stages.tolist()))},
        examples=[_example(solved, rows[0], int(actions[rows[0]]), one_move) for rows in shown],
    )


def _actions(player: CheckedAgent, solved: Solved, progress: Progress) -> Array:
    actions = np.empty(len(solved.states), np.int64)
    for first in range(0, len(actions), _CHUNK):
        rows = slice(first, first + _CHUNK)
        observations = np.empty((len(actions[rows]), Quarto.observation_size), np.int8)
        for state, observation in zip(solved.states[rows], observations, strict=True):
            observe(state, int(state["seat"]), observation)
        actions[rows] = player.act(observations, solved.values[rows] != ILLEGAL)
        progress(first + len(observations), len(actions), "playing")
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
    return Rate(trials, hits, hits / trials, rate_interval(hits, trials), by_chance)


def _example(solved: Solved, row: int, action: int, one_move: Array) -> Example:
    game, state, values = Quarto(), solved.states[row], solved.values[row]
    return Example(
        position=game.position(state),
        action=action,
        played=game.describe(state, action),
        kind="one_move" if one_move[row, action] else "deeper",
        value_before=int(values.max()),
        value_after=int(values[action]),
        best_actions=np.flatnonzero(values == values.max()).tolist(),
    )
