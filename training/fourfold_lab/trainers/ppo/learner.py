"""Proximal policy optimisation (Schulman et al. 2017) with action masks, learning from every seat in self-play."""

from __future__ import annotations

import copy
from collections.abc import Callable

import numpy as np
import torch

from fourfold.agents.checks import CheckedAgent
from fourfold.core import Array, child_seed
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import Network
from fourfold_lab.trainers.learner import Improvement, Learner, Matchup, entries_under, entropy_of, log_policy
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.ppo.rollouts import Decisions, OpponentShares, RolloutCollector
from fourfold_lab.trainers.settings import annealed

_METRICS = ("policy_loss", "value_loss", "approx_kl", "clip_fraction", "entropy")


class PpoLearner(Learner):
    def __init__(self, network: Network, settings: PpoSettings, matchup: Matchup, seed: int) -> None:
        super().__init__(network, settings, eps=1e-5, weight_decay=0.0)
        network.seat_values = False
        self._settings = settings
        self._random = np.random.default_rng(child_seed(seed, 0))
        self._games = RolloutCollector(network, settings, matchup, child_seed(seed, 1))
        self._rollouts = 0
        self._pool = [network.arrays()]

        agents = matchup.opponents or matchup.baselines
        weights = np.ones(len(agents)) if matchup.weights is None else np.array(matchup.weights)
        share = 1.0 if matchup.opponents else settings.baseline_share if agents else 0.0
        self._others: OpponentShares = dict(zip(agents, share * weights / (weights.sum() or 1), strict=True))
        self._self_play_share = 1 - share

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        settings = self._settings
        rollout = self._games.rollout(self._opponents(), stop)
        if rollout is None:
            return None
        size, ent_coef, results = len(rollout.returns), annealed(settings.ent_coef, progress), []
        with self.learning(annealed(settings.learning_rate, progress)):
            for _ in range(settings.n_epochs if size > 1 else 0):
                batches = max(1, min(round(size / settings.batch_size), size // 2))
                for batch in np.array_split(self._random.permutation(size), batches):
                    results.append(self._learn(rollout.decisions.at(batch), rollout.returns[batch], ent_coef))
        self._rollouts += 1
        if self._rollouts % settings.pool_every == 0 and self._self_play_share * settings.past_share:
            if len(self._pool) == settings.pool_size:  # A random one leaves, so that old selves thin out slowly.
                self._pool.pop(int(self._random.integers(len(self._pool))))
            self._pool.append(self.network.arrays())
        metrics = dict(zip(_METRICS, np.mean(results or [[0.0] * len(_METRICS)], axis=0).tolist(), strict=True))
        errors = rollout.returns - rollout.decisions.values
        metrics["explained_variance"] = float(1 - errors.var() / (rollout.returns.var() or 1)) if size else 0.0
        metrics["reward"] = sum(rollout.rewards) / max(len(rollout.rewards), 1)
        return Improvement(settings.n_envs * settings.n_steps, len(rollout.rewards), metrics)

    def _opponents(self) -> OpponentShares:
        """Return whom this rollout's new games meet. The earlier self is a new copy: older games keep theirs."""
        past_share = self._self_play_share * self._settings.past_share
        selves: dict[CheckedAgent | None, float] = {None: self._self_play_share - past_share}
        if past_share:
            past = copy.deepcopy(self.network)
            past.load_arrays(self._pool[self._random.integers(len(self._pool))])
            agent = NetworkAgent(past, int(self._random.integers(2**63)), sample=True)
            selves[CheckedAgent(agent, "an earlier self", past.game)] = past_share
        return {**selves, **self._others}

    def _learn(self, batch: Decisions, returns: Array, ent_coef: float) -> list[float]:
        """Take one gradient step, and return `_METRICS`."""
        clip_range, advantages = self._settings.clip_range, returns - batch.values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        actions, old_log_probs, advantage, targets = (
            torch.from_numpy(column).to(self.network.device)
            for column in (batch.actions, batch.log_probs, advantages, returns)
        )
        log_probs, values = log_policy(self.network, batch.encoded, batch.masks)
        log_ratio = log_probs.gather(1, actions[:, None])[:, 0] - old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
        policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
        value_loss = (values[:, 0] - targets).square().mean()
        entropy = entropy_of(log_probs)
        loss = policy_loss + self._settings.vf_coef * value_loss - ent_coef * entropy
        self.descend(loss, self._settings.max_grad_norm)
        with torch.no_grad():
            approx_kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clipped).float().mean()
        return [metric.item() for metric in (policy_loss, value_loss, approx_kl, clip_fraction, entropy)]

    def state(self) -> dict[str, Array]:
        pool = {f"pool/{name}": np.stack([weights[name] for weights in self._pool]) for name in self._pool[0]}
        return super().state() | pool | {"rollouts": np.array(self._rollouts)}

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        pool = entries_under("pool", state)
        self._pool = [dict(zip(pool, arrays, strict=True)) for arrays in zip(*pool.values(), strict=True)]
        self._rollouts = int(state["rollouts"].item())
