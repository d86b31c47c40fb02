"""Compiled code for any game's rules: rebuilding and checking states, and the rules that a game leaves out."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.limits import MAX_ACTIONS
from fourfold.core.status import FORFEITED, LIVE
from fourfold.jit.bits import mix, read_mask, stack_words
from fourfold.jit.decorators import compiled, inlined, unchecked


def as_blocks(states: Array) -> Array:
    """View states as plain blocks of bytes, which NumPy copies many times faster than records."""
    return states.view(f"V{states.itemsize}")


@inlined
def copy_blank(blank: Array, states: Array, row: int) -> State:
    """Copy the state in `blank` into a row. Each copy gets a different random stream."""
    blank[0].rng += np.uint64(1)
    states[row] = blank[0]
    states[row].rng = mix(states[row].rng)
    return states[row]


@functools.cache
def restoring_loop(restore: Callable[..., bool], observe: Callable[..., None], action_count: int) -> Callable[..., int]:
    @unchecked
    def restore_rows(blank: Array, observations: Array, masks: Array, states: Array, scratch: Array) -> int:
        """Rebuild the states. Return the first row whose state shows another observation or mask, or else -1."""
        for row in range(len(states)):
            state = copy_blank(blank, states, row)
            observation = observations[row]
            if not restore(state, observation):
                return row
            if len(masks) and state.legal != read_mask(masks[row], action_count):
                return row
            observe(state, 0, scratch)
            differs = False
            for index in range(len(scratch)):
                differs |= scratch[index] != observation[index]
            if differs:
                return row
        return -1

    return restore_rows


@functools.cache
def describing_loop(restore: Callable[..., bool], describe: Callable[[State, Array], None]) -> Callable[..., None]:
    @unchecked
    def describe_rows(scratch: Array, observations: Array, out: Array) -> None:
        """Call `describe(state, out[row])` for each observation of an acting player, and skip the other rows."""
        for row in range(len(observations)):
            if restore(scratch[0], observations[row]):
                describe(scratch[0], out[row])

    return describe_rows


@functools.cache
def checking_loop(start: Callable[..., None], is_valid: Callable[..., bool], action_count: int) -> Callable[..., int]:
    no_actions = -1 << action_count if action_count < MAX_ACTIONS else 0

    @unchecked
    def first_invalid(states: Array, new: Array, players: int) -> int:
        start(new[0])
        for row in range(len(states)):
            state = states[row]
            if not (0 <= state.seat < players and LIVE <= state.status <= FORFEITED):
                return row
            has_actions = state.legal != 0
            is_live = state.status == LIVE
            if has_actions != is_live or state.legal & no_actions:
                return row
            if not is_valid(state, new[0]):
                return row
        return -1

    return first_invalid


@unchecked
def hides_nothing(state: State) -> None:
    """Stand in for `resample` in a game of perfect information."""


@unchecked
def _accepts_any(state: State, new: State) -> bool:
    return True


@functools.cache
def compiled_rules(game: type, names: tuple[str, ...], observation_size: int) -> dict[str, Callable[..., Any]]:
    """Compile the rules that a game gives as static methods, and supply those that it leaves out."""
    given = {name: compiled(getattr(game, name)) for name in names if hasattr(game, name)}
    observe = given["observe"]
    new_observation = stack_words(observation_size, np.int8)

    @unchecked
    def view_key(state: State) -> Any:
        observation = new_observation()
        observe(state, state.seat, observation)
        key = mix(state.seat)
        for value in observation:
            key = mix(key + np.uint64(value))
        return key

    return {"resample": hides_nothing, "view_key": view_key, "is_valid": _accepts_any, **given}
