"""Compiles the rules that a game gives as static methods, and supplies those that it leaves out."""

import functools
from typing import Any

import numpy as np

from fourfold.arrays import State
from fourfold.core.game import Game, Rules
from fourfold.jit.bits import mix, stack_words
from fourfold.jit.decorators import bounds_checked, compiled


@compiled
def _hides_nothing(state: State) -> None:
    pass


@compiled
def _accepts_any(state: State, new: State) -> bool:
    return True


@functools.cache
def compiled_rules(game: type[Game]) -> Rules:
    given = {name: bounds_checked(getattr(game, name)) for name in Rules._fields if hasattr(game, name)}
    observe, new_observation = given["observe"], stack_words(game.observation_size, np.int8)

    @compiled
    def view_key(state: State) -> Any:
        observation, key = new_observation(), mix(state.seat)
        observe(state, state.seat, observation)
        for value in observation:
            key = mix(key + np.uint64(value))
        return key

    return Rules(**{"resample": _hides_nothing, "view_key": view_key, "is_valid": _accepts_any, **given})
