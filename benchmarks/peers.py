"""Connect Four in PettingZoo, OpenSpiel and pgx. No peer ships Quarto or UNO Quatro."""

import random
from typing import Any

import numpy as np
from driving import aec_play, repeated, replay
from timing import Work


def pettingzoo_play(steps: int) -> Work:
    import pettingzoo

    return aec_play(pettingzoo.make("aec", "classic/connect_four-v3"), steps)


def open_spiel_play(steps: int) -> Work:
    """The AEC loop's work in OpenSpiel's own terms: an observation and a mask as arrays, a choice, a move."""
    import pyspiel
    from open_spiel.python.observation import make_observation

    game, uniform = pyspiel.load_game("connect_four"), random.Random(0).random
    observation = make_observation(game)

    def work() -> int:
        played = 0
        while played < steps:
            state = game.new_initial_state()
            while not state.is_terminal():
                observation.set_from(state, state.current_player())
                observation.tensor.copy()
                legal = np.array(state.legal_actions_mask(), np.int8).nonzero()[0]
                state.apply_action(legal[int(uniform() * len(legal))])
                played += 1
            state.returns()
        return played

    return work


def open_spiel_clone(times: int) -> Work:
    import pyspiel

    state = pyspiel.load_game("connect_four").new_initial_state()
    for action in range(6):
        state.apply_action(action)
    return repeated(state.clone, times)


def pgx_play(size: int, steps: int) -> Work:
    """Step under `jit` and `vmap`. A finished game restarts from a stored state, which spares pgx its random keys."""
    import jax
    import pgx

    env = pgx.make("connect_four")
    fresh = env.init(jax.random.PRNGKey(0))

    def step_one(state: Any, action: Any) -> Any:
        after = env.step(state, action)
        following = jax.tree.map(lambda new, old: jax.numpy.where(after.terminated, new, old), fresh, after)
        return following, after.rewards, after.terminated

    step_all = jax.jit(jax.vmap(step_one))
    states = first_states = jax.vmap(lambda _: fresh)(np.arange(size))

    def start() -> Any:
        nonlocal states
        states = first_states
        return states.legal_action_mask

    def step(actions: Any) -> Any:
        nonlocal states
        states = step_all(states, actions)[0]
        return states.legal_action_mask.block_until_ready()

    return replay(start, step, steps, jax.numpy.asarray)
