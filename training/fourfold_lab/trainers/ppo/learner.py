"""Proximal policy optimisation (Schulman et al. 2017) with action masks, learning from every seat in self-play."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import torch

from fourfold.agents.checks import CheckedAgent
from fourfold.core import Array, child_seed
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import Network
from fourfold_lab.trainers.learner import (
    Improvement,
    Learner,
    Matchup,
    annealed,
    entries_under,
    entropy_of,
    log_policy,
    mean_metrics,
    tensor_for,
)
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.ppo.rollouts import Decisions, OpponentShares, Rollout, RolloutCollector

#: The random streams that branch from the learner's seed. The loop gives the next one to the baselines.
_LEARNING, _ROLLOUTS = range(2)


@dataclass(frozen=True)
class StepMetrics:
    """What one gradient step measured. Each is a column of metrics.csv."""

    policy_loss: float = 0.0
    value_loss: float = 0.0
    approx_kl: float = 0.0
    clip_fraction: float = 0.0
    entropy: float = 0.0


class PpoLearner(Learner):
    def __init__(self, network: Network, settings: PpoSettings, matchup: Matchup, seed: int) -> None:
        super().__init__(network, device=settings.device, weight_decay=0.0, adam_epsilon=1e-5)
        network.seat_values = False
        self._settings = settings
        self._random = np.random.default_rng(child_seed(seed, _LEARNING))
        self._collector = RolloutCollector(network, settings, matchup, child_seed(seed, _ROLLOUTS))
        self._rollouts = 0
        #: The weights of earlier selves.
        self._pool = [network.arrays()]

        # Each new game is against another agent, an earlier self, or the learner itself.
        others_share = _others_share(settings, matchup)
        self._others = _divided(others_share, settings, matchup)
        self._past_share = (1 - others_share) * settings.past_share
        self._own_share = 1 - others_share - self._past_share

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        settings = self._settings
        rollout = self._collector.rollout(self._opponents(), stop)
        if rollout is None:
            return None

        ent_coef = annealed(settings.ent_coef, progress)
        measured = []
        with self.learning(annealed(settings.learning_rate, progress)):
            for batch in self._batches(len(rollout.returns)):
                measured.append(self._learn(rollout.decisions.at(batch), rollout.returns[batch], ent_coef))

        self._rollouts += 1
        if self._past_share and self._rollouts % settings.pool_every == 0:
            self._join_pool()

        if not measured:  # A tiny rollout may have too few returns for a batch.
            measured.append(StepMetrics())
        metrics = mean_metrics([asdict(step) for step in measured])
        metrics["explained_variance"] = _explained_variance(rollout)
        metrics["reward"] = sum(rollout.rewards) / max(len(rollout.rewards), 1)
        return Improvement(steps=settings.n_envs * settings.n_steps, games=len(rollout.rewards), metrics=metrics)

    def _opponents(self) -> OpponentShares:
        """Return whom this rollout's new games meet."""
        selves: dict[CheckedAgent | None, float] = {None: self._own_share}
        if self._past_share:
            selves[self._earlier_self()] = self._past_share
        return {**selves, **self._others}

    def _earlier_self(self) -> CheckedAgent:
        """Draw one from the pool. It is a new copy, so that games under way keep theirs."""
        network = copy.deepcopy(self.network)
        network.load_arrays(self._pool[self._random.integers(len(self._pool))])
        agent = NetworkAgent(network, seed=int(self._random.integers(2**63)), sample=True)
        return CheckedAgent(agent, "an earlier self", network.game)

    def _join_pool(self) -> None:
        if len(self._pool) == self._settings.pool_size:  # A random one leaves, so that old selves thin out slowly.
            self._pool.pop(int(self._random.integers(len(self._pool))))
        self._pool.append(self.network.arrays())

    def _batches(self, size: int) -> list[Array]:
        """Return the indices of every epoch's batches. Advantages are normalised, so a batch has at least two."""
        if size < 2:
            return []
        batches_wanted = round(size / self._settings.batch_size)
        batches_an_epoch = max(1, min(batches_wanted, size // 2))
        batches = []
        for _ in range(self._settings.n_epochs):
            batches += np.array_split(self._random.permutation(size), batches_an_epoch)
        return batches

    def _learn(self, batch: Decisions, returns: Array, ent_coef: float) -> StepMetrics:
        """Take one gradient step."""
        settings = self._settings
        gains = returns - batch.values
        advantages = tensor_for(self.network, (gains - gains.mean()) / (gains.std() + 1e-8))
        actions = tensor_for(self.network, batch.actions)
        old_log_probs = tensor_for(self.network, batch.log_probs)
        targets = tensor_for(self.network, returns)

        log_probs, values = log_policy(self.network, batch.encoded, batch.masks)
        log_ratio = log_probs.gather(1, actions[:, None])[:, 0] - old_log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
        policy_loss = -torch.min(ratio * advantages, clipped * advantages).mean()
        value_loss = (values[:, 0] - targets).square().mean()
        entropy = entropy_of(log_probs)
        loss = policy_loss + settings.vf_coef * value_loss - ent_coef * entropy
        self.descend(loss, settings.max_grad_norm)

        with torch.no_grad():
            return StepMetrics(
                policy_loss=policy_loss.item(),
                value_loss=value_loss.item(),
                approx_kl=(ratio - 1 - log_ratio).mean().item(),
                clip_fraction=(ratio != clipped).float().mean().item(),
                entropy=entropy.item(),
            )

    def state(self) -> dict[str, Array]:
        state = super().state()
        for name in self._pool[0]:
            state[f"pool/{name}"] = np.stack([weights[name] for weights in self._pool])
        state["rollouts"] = np.array(self._rollouts)
        return state

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        stacks = entries_under("pool", state)
        self._pool = []
        for arrays in zip(*stacks.values(), strict=True):  # One array from each stack is one earlier self.
            self._pool.append(dict(zip(stacks, arrays, strict=True)))
        self._rollouts = int(state["rollouts"].item())


def _others_share(settings: PpoSettings, matchup: Matchup) -> float:
    """Return the share of games that are not self-play."""
    if matchup.against:
        return 1.0
    return settings.baseline_share if matchup.baselines else 0.0


def _divided(share: float, settings: PpoSettings, matchup: Matchup) -> OpponentShares:
    """Divide a share of the games among the other agents: by their weights, or else evenly."""
    agents = matchup.against or matchup.baselines
    if not agents:
        return {}
    weights = np.array(settings.against_weights) if settings.against_weights else np.ones(len(agents))
    return dict(zip(agents, share * weights / weights.sum(), strict=True))


def _explained_variance(rollout: Rollout) -> float:
    if len(rollout.returns) == 0:
        return 0.0
    errors = rollout.returns - rollout.decisions.values
    return float(1 - errors.var() / (rollout.returns.var() or 1))
