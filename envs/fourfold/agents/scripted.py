"""The scripted baselines `random`, `greedy` and `careful`. Each game's `tactics` module chooses for them."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.agents.checks import StateReader
from fourfold.core import Array, Game, State, Tactics
from fourfold.core.threads import share_rows
from fourfold.jit.bits import random_bit
from fourfold.jit.decorators import unchecked

#: How many of each baseline's choices are worth a thread.
_ROWS_A_THREAD = {"random": 16_384, "greedy": 1024, "careful": 16}


@unchecked
def _legal_actions(state: State) -> tuple[int, int]:
    return state.legal, 0


@unchecked
def _random_action(state: State) -> int:
    return random_bit(state, state.legal)


#: Stands in for the tactics of a game that has none: every action is as good as any other.
NO_TACTICS = Tactics(greedy_actions=_legal_actions, careful_action=_random_action)


class ScriptedAgent:
    def __init__(self, name: str, game: Game, seed: int | None = None) -> None:
        if name not in game.baselines:
            raise game.lacks(f"{name} baseline; try random or mcts")
        self.name = name
        self.reader = StateReader(game, seed)

    @property
    def game(self) -> Game:
        return self.reader.game

    @property
    def choose(self) -> Callable[[State], int]:
        """The compiled function that picks an action in a state from `reader`."""
        return _chooser(self.game.tactics() or NO_TACTICS, self.name)

    def seed(self, seed: int | None) -> None:
        self.reader.seed(seed)

    def act(self, observations: Any, action_masks: Any) -> Array:
        states = self.reader.read(observations, action_masks)
        actions = np.empty(len(states), np.int64)
        share_rows(_choice_loop(self.choose), states, actions, fewest=_ROWS_A_THREAD[self.name])
        return actions


@functools.cache
def _chooser(tactics: Tactics, name: str) -> Callable[[State], int]:
    greedy_actions = tactics.greedy_actions

    @unchecked
    def greedy_action(state: State) -> int:
        return random_bit(state, greedy_actions(state)[0])

    return {"random": _random_action, "greedy": greedy_action, "careful": tactics.careful_action}[name]


@functools.cache
def _choice_loop(choose: Callable[[State], int]) -> Callable[..., None]:
    @unchecked
    def choose_rows(states: Array, actions: Array) -> None:
        for row in range(len(states)):
            actions[row] = choose(states[row])

    return choose_rows
