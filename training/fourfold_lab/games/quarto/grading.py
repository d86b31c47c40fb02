"""Grades a Quarto agent by how often its action lowers the exact value of a position."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import AnyPath, Array, Game, LoadOptions, limits
from fourfold.core.errors import whole_number
from fourfold.games.quarto.layout import NO_PIECE
from fourfold.games.quarto.solver.solver import after, placed, wins_at_once
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.evaluation.commands import Outcome, command
from fourfold_lab.evaluation.lineup import game_of
from fourfold_lab.evaluation.position_files import Positions, position_set
from fourfold_lab.evaluation.results import MaskedChoices
from fourfold_lab.evaluation.statistics import mean_interval
from fourfold_lab.games.quarto.grades import Example, Grade, Rate
from fourfold_lab.games.quarto.solved import ILLEGAL, SHIPPED, SHIPPED_SQUARES, Solved

#: The agent is asked about this many positions at a time.
_CHUNK = 200
#: Called as `progress(done, total, stage)`.
Progress = Callable[[float, float, str], object]


@dataclass(frozen=True, kw_only=True)
class GradePlan:
    """`grade` explains each field."""

    positions: Positions | None = None
    column: str | None = None
    squares: bool | None = None
    seed: int = 0
    examples: int = 6
    loading: LoadOptions = field(default_factory=LoadOptions)

    def __post_init__(self) -> None:
        whole_number("seed", self.seed, 0, limits.MAX_SEED)
        whole_number("examples", self.examples, 0, 10**9)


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
    progress: Progress | None = None,
) -> Grade:
    """Count an agent's mistakes in Quarto. The result has `rates`, `by_placed`, `examples` and `to_json()`.

    Args:
        agent: A name, a path, an SB3 model, or an object with `act` or `choose`.
        positions: Texts of positions, or a file of them, in place of the shipped ones.
        squares: Whether 2×2 squares count as lines. A model's file knows its own game.
        column: The heading or number of the positions' column in that file.
        seed: Fixes the agent's choices.
        examples: How many of the mistakes the result shows.
        sample: The agent's network draws its actions, instead of playing its likeliest.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where networks run: cpu, cuda, cuda:1, mps or auto.
        progress: Called now and then as `progress(done, total, stage)`.
    """
    plan = GradePlan(
        positions=positions,
        column=column,
        squares=squares,
        seed=seed,
        examples=examples,
        loading=LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize),
    )
    return run_grade(agent, plan, progress)


@command
def run_grade(agent: AgentLike, plan: GradePlan, progress: Progress | None) -> Outcome[Grade]:
    report = progress or (lambda done, total, stage: None)
    spec = parse_agent(agent, plan.loading)
    game = game_of([spec], "quarto", {} if plan.squares is None else {"squares": plan.squares}, plan.loading)
    own = position_set(plan.positions, game, plan.column)
    player = spec.checked(game, plan.seed)
    player.seed(plan.seed)
    if own:
        read = Solved.by_search(game.load_positions(own.texts), lambda done, total: report(done, total, "solving"))
    else:
        read = Solved.read(SHIPPED_SQUARES if game.options["squares"] else SHIPPED)
    can_go_wrong = read.mistakes.any(axis=1)
    solved = Solved(read.states[can_go_wrong], read.values[can_go_wrong])
    actions = _actions(player, solved, report)

    kinds = _mistakes_by_kind(solved)
    legal = solved.values != ILLEGAL
    stages = np.array([placed(state) for state in solved.states])

    def rates(rows: Array | slice) -> dict[str, Rate]:
        return {kind: _rate(marked[rows], legal[rows], actions[rows]) for kind, marked in kinds.items()}

    wrong_rows = np.flatnonzero(kinds["all"][np.arange(len(actions)), actions])
    shown_rows = _spread(wrong_rows, plan.examples)  # Over the game, since the shipped positions are sorted by stage.
    result = Grade(
        game=game,
        seed=int(plan.seed),
        agent=player.name,
        source=(own.file or "the list given") if own else None,
        positions=len(read.states),
        rates=rates(slice(None)),
        by_placed={stage: rates(stages == stage) for stage in sorted(set(stages.tolist()))},
        examples=[_example(game, solved, row, int(actions[row]), kinds["one_move"]) for row in shown_rows],
        masked_choices=player.masked_choices and MaskedChoices.of(*player.masked_choices),
    )
    return Outcome(result)


def _spread(rows: Array, most: int) -> list[int]:
    count = min(most, len(rows))
    return [part[0] for part in np.array_split(rows, count)] if count else []


def _mistakes_by_kind(solved: Solved) -> dict[str, Array]:
    """Mark each kind's actions, as bool `[n, 32]`."""
    mistakes = solved.mistakes
    is_giving = (solved.states["hand"] == NO_PIECE)[:, None]
    one_move = _one_move_blunders(solved)
    return {
        "all": mistakes,
        "gives": mistakes & is_giving,
        "placements": mistakes & ~is_giving,
        "one_move": one_move,
        "deeper": mistakes & ~one_move,
    }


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
    trials = int(possible.sum())
    hits = int(marked[np.arange(len(actions)), actions].sum())
    if not trials:
        return Rate(positions=0, mistakes=0)
    by_chance = float((marked.sum(axis=1) / legal.sum(axis=1))[possible].mean())
    interval = mean_interval(trials, hits, hits)
    return Rate(positions=trials, mistakes=hits, rate=hits / trials, interval=interval, by_chance=by_chance)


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
