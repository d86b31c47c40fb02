"""Learns policy and value from self-play with Gumbel search (Danihelka et al. 2022), through a replay buffer."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np
import torch

from fourfold.core import Array
from fourfold_lab.models.networks import Network
from fourfold_lab.parallel.workers import Workers
from fourfold_lab.trainers.alphazero import AlphaZeroSettings
from fourfold_lab.trainers.alphazero.self_play import Examples, Job, joined, play_games
from fourfold_lab.trainers.learner import Improvement, Learner, Matchup, entries_under, entropy_of, log_policy
from fourfold_lab.trainers.settings import annealed

#: Self-play is cut into jobs of this many games, whatever the number of workers, so that the weights never vary.
JOB_GAMES = 128


class ReplayBuffer:
    """The latest examples, each beside its encoding."""

    def __init__(self, capacity: int, encode: Callable[[Array], Array]) -> None:
        self._capacity, self._encode = capacity, encode
        self._columns: list[Array] = []
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, examples: Examples) -> None:
        columns = [column[-self._capacity :] for column in examples]
        columns.append(self._encode(columns[0]))
        if not self._columns:
            self._columns = [np.empty((self._capacity, *column.shape[1:]), column.dtype) for column in columns]
        rows = (self._added + np.arange(len(columns[0]))) % self._capacity
        for own, column in zip(self._columns, columns, strict=True):
            own[rows] = column
        self._added += len(rows)

    def batch(self, rows: Array) -> list[Array]:
        """Return masks, policies, values and encodings."""
        return [column[rows] for column in self._columns[1:]]

    def contents(self) -> dict[str, Array]:
        """Return the examples by field, oldest first."""
        rows = np.arange(self._added - len(self), self._added) % self._capacity
        return {name: column[rows] for name, column in zip(Examples._fields, self._columns, strict=False)}


class AlphaZeroLearner(Learner):
    def __init__(self, network: Network, settings: AlphaZeroSettings, matchup: Matchup, seed: int) -> None:
        super().__init__(network, settings, weight_decay=settings.weight_decay)
        self._settings, self._positions = settings, matchup.positions
        self._random = np.random.default_rng(seed)
        self._buffer = ReplayBuffer(settings.buffer_size, network.encode)
        self._in_process = settings.workers == 1 and not settings.ray
        self._workers = self.resources.enter_context(Workers(settings.workers, settings.ray or None))

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        settings, network = self._settings, self.network
        checkpoint = network.checkpoint()
        sizes = [min(JOB_GAMES, settings.n_envs - first) for first in range(0, settings.n_envs, JOB_GAMES)]
        jobs = [Job(checkpoint, settings, size, int(self._random.integers(2**63)), self._positions) for size in sizes]
        parts = []
        for part in self._workers.map(
            functools.partial(play_games, stop=stop) if self._in_process else play_games, jobs
        ):
            if part is None or stop():
                return None
            parts.append(part)
        examples = joined(parts)
        self._buffer.add(examples)

        steps = len(examples.values)
        with self.learning(annealed(settings.learning_rate, progress)):
            losses = [self._learn() for _ in range(math.ceil(steps * settings.n_epochs / settings.batch_size))]
        network.seat_values = True  # Only now: a network that PPO began has learned just the acting seat's value.
        names = ("policy_loss", "value_loss", "entropy")
        return Improvement(steps, settings.n_envs, dict(zip(names, np.mean(losses, axis=0).tolist(), strict=True)))

    def _learn(self) -> list[float]:
        rows = self._random.integers(len(self._buffer), size=self._settings.batch_size)
        masks, *columns, encoded = self._buffer.batch(rows)
        policies, targets = (torch.from_numpy(column).to(self.network.device) for column in columns)
        log_probs, values = log_policy(self.network, encoded, masks)
        policy_loss = -(policies.float() * log_probs).sum(dim=1).mean()
        value_loss = (values - targets[:, : values.shape[1]]).square().mean()
        self.descend(policy_loss + self._settings.vf_coef * value_loss, self._settings.max_grad_norm)
        return [policy_loss.item(), value_loss.item(), entropy_of(log_probs.detach()).item()]

    def state(self) -> dict[str, Array]:
        return super().state() | {f"buffer/{name}": column for name, column in self._buffer.contents().items()}

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        if stored := entries_under("buffer", state):
            self._buffer.add(Examples(**stored))
