"""MaskablePPO in self-play: the learner takes one random seat a game, against a pool of selves and baselines."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import FloatSchedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from fourfold.arrays import Array
from fourfold.core.seeding import child_seed
from fourfold_lab.adapters.sb3_policy import maskable_ppo, network_of
from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv
from fourfold_lab.evaluation.evaluation import agent_list
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import Network
from fourfold_lab.trainers.learner import Improvement, Learner, Matchup, under
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.settings import annealed

_LOGGED = {
    "policy_loss": "policy_gradient_loss",
    "value_loss": "value_loss",
    "approx_kl": "approx_kl",
    "clip_fraction": "clip_fraction",
}


class PpoLearner(Learner):
    def __init__(self, network: Network, settings: PpoSettings, matchup: Matchup, seed: int) -> None:
        self.resources, self._settings = ExitStack(), settings
        self._random = np.random.default_rng(child_seed(seed, 0))
        # Against one fixed agent, the learner could otherwise get by on a single winning line.
        env = VersusVecEnv(
            network.game, settings.n_envs, "random", on_illegal="raise", random_openings=bool(settings.against)
        )
        self._model = maskable_ppo(
            network,
            _Encoded(env, network),
            n_steps=settings.n_steps,
            batch_size=_even_batch(settings.n_envs * settings.n_steps, settings.batch_size),
            n_epochs=settings.n_epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            seed=child_seed(seed, 1),
            device=settings.device,
            policy_kwargs={"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        )
        self._model.set_logger(Logger(None, []))
        self.network, self.optimiser = network_of(self._model), self._model.policy.optimizer
        self._rollouts = 0
        self._pool = [self.network.arrays()]
        self._past_self = copy.deepcopy(self.network)
        env.set_opponents(*self._opponents(matchup))

    def _opponents(self, matchup: Matchup) -> tuple[Sequence[Any], Sequence[float] | None]:
        settings = self._settings
        if matchup.opponents:
            return matchup.opponents, matchup.weights
        baselines = agent_list(settings.baselines)
        selves = 1 - settings.baseline_share if baselines else 1.0
        return (
            [NetworkAgent(self.network, sample=True), NetworkAgent(self._past_self, sample=True), *baselines],
            [selves * (1 - settings.past_share), selves * settings.past_share]
            + [settings.baseline_share / len(baselines) for _ in baselines],
        )

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        model, settings = self._model, self._settings
        self._past_self.load_arrays(self._pool[self._random.integers(len(self._pool))])
        model.lr_schedule = FloatSchedule(annealed(settings.learning_rate, progress))
        model.ent_coef = annealed(settings.ent_coef, progress)
        watcher, steps = _Watcher(stop), settings.n_envs * settings.n_steps
        model.learn(steps, watcher, log_interval=10**9, reset_num_timesteps=False)
        if watcher.stopped:
            return None
        self._rollouts += 1
        if self._rollouts % settings.pool_every == 0 and not settings.against:
            if len(self._pool) == settings.pool_size:  # A random one leaves, so that old selves thin out slowly.
                self._pool.pop(int(self._random.integers(len(self._pool))))
            self._pool.append(self.network.arrays())
        logged = model.logger.name_to_value
        metrics = {name: float(logged[f"train/{key}"]) for name, key in _LOGGED.items()}
        metrics |= {"entropy": -float(logged["train/entropy_loss"]), "reward": watcher.reward / max(watcher.games, 1)}
        return Improvement(steps, watcher.games, metrics)

    def state(self) -> dict[str, Array]:
        pool = {f"pool/{name}": np.stack([weights[name] for weights in self._pool]) for name in self._pool[0]}
        return super().state() | pool | {"rollouts": np.array(self._rollouts)}

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        pool = under("pool", state)
        self._pool = [dict(zip(pool, arrays, strict=True)) for arrays in zip(*pool.values(), strict=True)]
        self._rollouts = int(state["rollouts"].item())


def _even_batch(rollout: int, wanted: int) -> int:
    """Return the nearest batch size that leaves no last batch of one, whose advantages have no deviation."""
    size = min(wanted, rollout)
    while rollout % size == 1:
        size += 1
    return size


class _Encoded(VecEnvWrapper):
    """Encodes each observation once, so that PPO's epochs do not compute its features again."""

    def __init__(self, env: VecEnv, network: Network) -> None:
        row = network.encode(network.game.observation_high()[None])[0]
        super().__init__(env, spaces.Box(0, 255, row.shape, np.uint8) if row.dtype == np.uint8 else None)
        self._encode = network.encode

    def reset(self) -> Array:
        return self._encode(np.asarray(self.venv.reset()))

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, dones, infos = self.venv.step_wait()
        for row in np.flatnonzero(dones):  # A truncated game is scored as a draw, so there is no value to bootstrap.
            del infos[row]["terminal_observation"]
        return self._encode(np.asarray(observations)), rewards, dones, infos


class _Watcher(BaseCallback):
    """Counts a rollout's games, and abandons it when asked to stop."""

    def __init__(self, stop: Callable[[], bool]) -> None:
        super().__init__()
        self._stop = stop
        self.stopped, self.games, self.reward = False, 0, 0.0

    def _on_step(self) -> bool:
        self.games += int(self.locals["dones"].sum())
        self.reward += float(self.locals["rewards"].sum())
        self.stopped = self._stop()
        return not self.stopped
