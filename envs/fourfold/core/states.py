"""The two ways in which a caller's bytes become states: as observations, or as states. Both are checked."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.errors import FourfoldError, shown
from fourfold.core.game import Game, Rules
from fourfold.core.limits import MAX_ACTIONS
from fourfold.core.status import FORFEITED, LIVE
from fourfold.jit.bits import mix
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.masks import read_mask


def as_blocks(states: Array) -> Array:
    """View states as plain blocks of bytes, which NumPy copies many times faster than records."""
    return states.view(f"V{states.itemsize}")


def checked_states(game: Game, states: Any) -> Array:
    """Return a copy of some states, which are all ones that this game can be in."""
    if not isinstance(states, np.ndarray | np.void) or states.dtype != game.state_dtype or states.ndim > 1:
        raise FourfoldError(f"expected an array of {game.title} states, as from get_states(), not {shown(states)}")
    own = as_blocks(np.atleast_1d(states)).copy().view(game.state_dtype)
    row = _checking_loop(game.rules(), game.action_count)(own, game.new_states(1), game.players)
    if row >= 0:
        raise FourfoldError(f"state {row} is not one that {game} can be in: it is damaged, or has other options")
    return own


def restored_states(game: Game, blank: Array, observations: Array, masks: Array | None = None) -> Array:
    """Rebuild the acting players' states. `blank` is one new state, whose random stream deals what is hidden."""
    states, scratch = np.empty(len(observations), game.state_dtype), np.empty(game.observation_size, np.int8)
    given_masks = np.empty((0, 0), np.bool_) if masks is None else masks
    row = _restoring_loop(game.rules(), game.action_count)(blank, observations, given_masks, states, scratch)
    if row >= 0:
        what = "an observation" if masks is None else "an observation and action mask"
        raise FourfoldError(f"row {row} is not {what} that {game} shows to the player who is to act")
    return states


@inlined
def copy_blank(blank: Array, states: Array, row: int) -> State:
    """Make a row a new state with a random stream of its own, the next that `blank` has to give."""
    blank[0].rng += np.uint64(1)
    states[row] = blank[0]
    states[row].rng = mix(states[row].rng)
    return states[row]


@functools.cache
def _restoring_loop(rules: Rules, action_count: int) -> Callable[..., int]:
    restore, observe = rules.restore, rules.observe

    @compiled
    def restore_rows(blank: Array, observations: Array, masks: Array, states: Array, scratch: Array) -> int:
        """Return the first row that does not come back unchanged from its state, or -1."""
        for row in range(len(states)):
            state, observation = copy_blank(blank, states, row), observations[row]
            if not restore(state, observation) or (len(masks) and state.legal != read_mask(masks[row], action_count)):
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
def _checking_loop(rules: Rules, action_count: int) -> Callable[..., int]:
    start, is_valid = rules.start, rules.is_valid
    no_actions = -1 << action_count if action_count < MAX_ACTIONS else 0

    @compiled
    def first_invalid(states: Array, new: Array, players: int) -> int:
        start(new[0])
        for row in range(len(states)):
            state = states[row]
            if not (0 <= state.seat < players and LIVE <= state.status <= FORFEITED):
                return row
            if (state.legal != 0) != (state.status == LIVE) or state.legal & no_actions or not is_valid(state, new[0]):
                return row
        return -1

    return first_invalid
