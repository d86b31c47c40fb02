"""The loops that drive fourfold and its peers alike. Each returns a piece of work for `timing.rates`."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import Work

import fourfold


def random_legal(masks: Any, rng: np.random.Generator) -> Any:
    return np.argmax(masks * (1 + rng.random(masks.shape, np.float32)), axis=1)


def aec_play(env: Any, steps: int) -> Work:
    """Play whole games at random. Resets and the steps by which finished agents leave take time but do not count."""
    uniform = random.Random(0).random
    env.reset(seed=0)

    def work() -> int:
        played = 0
        while played < steps:
            env.reset()
            for _ in env.agent_iter():
                observation, _, terminated, truncated, _ = env.last()
                if terminated or truncated:
                    env.step(None)
                    continue
                legal = observation["action_mask"].nonzero()[0]
                env.step(legal[int(uniform() * len(legal))])
                played += 1
        return played

    return work


def gymnasium_play(env: Any, steps: int) -> Work:
    """Record random legal actions once, then replay them, so that only `step` and `reset` are timed."""
    uniform, script, info = random.Random(0).random, [], env.reset(seed=0)[1]
    for _ in range(steps):
        legal = info.get("action_mask", np.ones(env.action_space.n)).nonzero()[0]
        script.append(legal[int(uniform() * len(legal))])
        *_, terminated, truncated, info = env.step(script[-1])
        info = env.reset()[1] if terminated or truncated else info

    def work() -> int:
        env.reset(seed=0)
        for action in script:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return work


def repeated(call: Callable[[], object], times: int, each: int = 1) -> Work:
    def work() -> int:
        for _ in range(times):
            call()
        return times * each

    return work


def replay(start: Callable[[], Any], step: Callable[[Any], Any], steps: int, convert: Callable[[Any], Any]) -> Work:
    """Record random legal actions for a batch once, then replay them, so that only stepping is timed.

    `start` and `step` return the masks; `start` must go back to the same games every time.
    """
    rng, masks, script = np.random.default_rng(0), start(), []
    for _ in range(steps):
        script.append(convert(random_legal(np.asarray(masks), rng)))
        masks = step(script[-1])

    def work() -> int:
        start()
        for actions in script:
            step(actions)
        return steps * len(script[0])

    return work


def batch_play(game: str, size: int, steps: int, threads: int | None = 1) -> Work:
    batch = fourfold.batch(game, size, on_illegal="raise", threads=threads)
    return replay(
        lambda: batch.reset(0).action_mask, lambda actions: batch.step(actions).action_mask, steps, np.asarray
    )


def vec_env_play(env: Any, steps: int) -> Work:
    """Drive an SB3 `VecEnv` as MaskablePPO does: ask for the masks, then step."""
    rng = np.random.default_rng(0)
    env.reset()

    def work() -> int:
        for _ in range(steps):
            env.step(random_legal(np.stack(env.env_method("action_masks")), rng))
        return steps * int(env.num_envs)

    return work


def match_play(game: str, name: str, games: int) -> Work:
    """Play a baseline against `random`, each moving first in half the games."""
    batch = fourfold.batch(game, games, seed=0, autoreset=False, threads=1)
    agents = [fourfold.agent(player, game, seed) for seed, player in enumerate((name, "random"))]
    own_seats = np.arange(games) % 2

    def work() -> int:
        step, actions = batch.reset(), np.zeros(games, np.int64)
        while (live := ~(step.terminated | step.truncated)).any():
            for agent, turn in zip(agents, (step.seat == own_seats, step.seat != own_seats), strict=True):
                rows = np.flatnonzero(live & turn)
                actions[rows] = agent.act(step.observation[rows], step.action_mask[rows])
            step = batch.step(actions, where=live)
        return games

    return work
