"""Learns policy and value from self-play with search, through a replay buffer."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fourfold.core import Array
from fourfold_lab.models.networks import Network
from fourfold_lab.parallel.workers import Workers
from fourfold_lab.trainers.alphazero import AlphaZeroSettings
from fourfold_lab.trainers.alphazero.self_play import JOB_GAMES, Examples, Job, play_games
from fourfold_lab.trainers.learner import (
    Improvement,
    Learner,
    Matchup,
    Metrics,
    annealed,
    entries_under,
    entropy_of,
    log_policy,
    mean_metrics,
    tensor_for,
)


@dataclass(frozen=True)
class Batch:
    """Examples with their observations as the network reads them."""

    encoded: Array
    masks: Array
    policies: Array
    values: Array


class ReplayBuffer:
    """The latest examples, each beside its encoding. When it is full, a new one takes the row of the oldest."""

    def __init__(self, capacity: int, encode: Callable[[Array], Array]) -> None:
        self._capacity = capacity
        self._encode = encode
        #: The fields of `Examples`, and `encoded`. The first examples give their shapes.
        self._columns: dict[str, Array] = {}
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, examples: Examples) -> None:
        fitting = examples.at(slice(-self._capacity, None))
        columns = fitting._asdict() | {"encoded": self._encode(fitting.observations)}
        rows = (self._added + np.arange(len(fitting.observations))) % self._capacity
        for name, column in columns.items():
            if name not in self._columns:
                self._columns[name] = np.empty((self._capacity, *column.shape[1:]), column.dtype)
            self._columns[name][rows] = column
        self._added += len(rows)

    def batch(self, rows: Array) -> Batch:
        return Batch(
            encoded=self._columns["encoded"][rows],
            masks=self._columns["masks"][rows],
            policies=self._columns["policies"][rows],
            values=self._columns["values"][rows],
        )

    def contents(self) -> dict[str, Array]:
        """Return the examples by field, oldest first."""
        rows = np.arange(self._added - len(self), self._added) % self._capacity
        return {name: column[rows] for name, column in self._columns.items() if name != "encoded"}


class AlphaZeroLearner(Learner):
    def __init__(self, network: Network, settings: AlphaZeroSettings, matchup: Matchup, seed: int) -> None:
        super().__init__(network, device=settings.device, weight_decay=settings.weight_decay)
        self._settings = settings
        self._positions = matchup.positions
        self._random = np.random.default_rng(seed)
        self._buffer = ReplayBuffer(settings.buffer_size, network.encode)
        self._workers = self.resources.enter_context(Workers(settings.workers, settings.ray))

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        settings = self._settings
        examples = self._self_play(stop)
        if examples is None:
            return None
        self._buffer.add(examples)

        steps = len(examples.values)
        batches = math.ceil(steps * settings.n_epochs / settings.batch_size)
        with self.learning(annealed(settings.learning_rate, progress)):
            measured = [self._learn() for _ in range(batches)]
        # Only now: a network that PPO began has learned just the acting seat's value.
        self.network.seat_values = True
        return Improvement(steps=steps, games=settings.n_envs, metrics=mean_metrics(measured))

    def _self_play(self, stop: Callable[[], bool]) -> Examples | None:
        plays_here = self._settings.workers == 1 and self._settings.ray is None
        # Another process cannot call `stop`, so there it is asked only between jobs.
        play = functools.partial(play_games, stop=stop) if plays_here else play_games
        parts = []
        for part in self._workers.map(play, self._jobs()):
            if part is None or stop():
                return None
            parts.append(part)
        return Examples.joined(parts)

    def _jobs(self) -> list[Job]:
        checkpoint = self.network.checkpoint()
        return [
            Job(
                checkpoint=checkpoint,
                settings=self._settings,
                games=min(JOB_GAMES, self._settings.n_envs - first_game),
                seed=int(self._random.integers(2**63)),
                positions=self._positions,
            )
            for first_game in range(0, self._settings.n_envs, JOB_GAMES)
        ]

    def _learn(self) -> Metrics:
        """Take one gradient step."""
        settings = self._settings
        batch = self._buffer.batch(self._random.integers(len(self._buffer), size=settings.batch_size))
        policies = tensor_for(self.network, batch.policies).float()
        log_probs, values = log_policy(self.network, batch.encoded, batch.masks)
        # Some networks give only the acting seat's value.
        targets = tensor_for(self.network, batch.values)[:, : values.shape[1]]
        policy_loss = -(policies * log_probs).sum(dim=1).mean()
        value_loss = (values - targets).square().mean()
        self.descend(policy_loss + settings.vf_coef * value_loss, settings.max_grad_norm)
        return {
            "policy_loss": policy_loss.item(),
            "value_loss": value_loss.item(),
            "entropy": entropy_of(log_probs.detach()).item(),
        }

    def state(self) -> dict[str, Array]:
        buffer = {f"buffer/{name}": column for name, column in self._buffer.contents().items()}
        return super().state() | buffer

    def restore(self, state: dict[str, Array]) -> None:
        super().restore(state)
        if stored := entries_under("buffer", state):
            self._buffer.add(Examples(**stored))
