"""The scripted baselines `random`, `greedy` and `careful`. Each game's `baselines` module holds the tactics."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.agents.restoring import StateReader
from fourfold.arrays import Array, State
from fourfold.core.game import Game, Tactics
from fourfold.jit.bits import random_bit
from fourfold.jit.decorators import compiled

#: Rows for one compiled call: few enough that Ctrl-C is felt at once.
_CHUNK = 256


@compiled
def _legal_actions(state: State) -> tuple[int, int]:
    return state.legal, 0


@compiled
def _random_action(state: State) -> int:
    return random_bit(state, state.legal)


#: Stands in for the tactics of a game that has none: every action is as good as any other.
NO_TACTICS = Tactics(_legal_actions, _random_action)


class ScriptedAgent:
    def __init__(self, name: str, game: Game, seed: int | None = None) -> None:
        if name not in game.baselines:
            raise game.lacks(f"{name} baseline; try random or mcts")
        self.name, self.game = name, game
        self._reader = StateReader(game, seed)

    def seed(self, seed: int | None) -> None:
        self._reader.seed(seed)

    def act(self, observations: Any, action_masks: Any) -> Array:
        states = self._reader.read(observations, action_masks)
        actions = np.empty(len(states), np.int64)
        choose_rows = _choice_loop(self.game.tactics() or NO_TACTICS, self.name)
        for first in range(0, len(states), _CHUNK):
            choose_rows(states[first : first + _CHUNK], actions[first : first + _CHUNK])
        return actions


@functools.cache
def _choice_loop(tactics: Tactics, name: str) -> Callable[..., None]:
    greedy_actions = tactics.greedy_actions

    @compiled
    def greedy_action(state: State) -> int:
        return random_bit(state, greedy_actions(state)[0])

    choose = {"random": _random_action, "greedy": greedy_action, "careful": tactics.careful_action}[name]

    @compiled
    def choose_rows(states: Array, actions: Array) -> None:
        for row in range(len(states)):
            actions[row] = choose(states[row])

    return choose_rows
