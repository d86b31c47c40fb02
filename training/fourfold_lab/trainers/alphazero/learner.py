"""Learns policy and value from self-play with Gumbel search (Danihelka et al. 2022), through a replay buffer."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from fourfold.agents.mcts.agent import SearchAgent, SearchConfig
from fourfold.agents.specs import parse_agent
from fourfold.core import Array, child_seed
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import Network, restored_network, torch_device
from fourfold_lab.parallel.workers import Workers
from fourfold_lab.trainers.alphazero import AlphaZeroSettings
from fourfold_lab.trainers.learner import Improvement, Learner, Matchup, entries_under, entropy_of, log_policy
from fourfold_lab.trainers.settings import annealed

#: Self-play is cut into jobs of this many games, whatever the number of workers, so that the weights never vary.
JOB_GAMES = 128


class Job(NamedTuple):
    """Games of self-play, which can run on any worker."""

    checkpoint: Checkpoint
    settings: AlphaZeroSettings
    games: int
    seed: int
    #: Position texts that replace the opening.
    positions: list[str] | None = None


class Examples(NamedTuple):
    """Positions as their acting players saw them, with what the network should learn to say there."""

    observations: Array
    masks: Array
    policies: Array
    #: For each seat in turn from the acting one.
    values: Array


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def play_games(job: Job, stop: Callable[[], bool] = lambda: False) -> Examples | None:
    """Play a job's games together, and to their ends. None if `stop` cut them short."""
    game, settings = job.checkpoint.game, job.settings
    guide = NetworkAgent(restored_network(job.checkpoint).to(torch_device(settings.device)))
    config = SearchConfig(max_num_considered_actions=settings.num_considered, value_scale=settings.value_scale)
    searcher = SearchAgent(game, settings.num_simulations, guide, child_seed(job.seed, 0), config=config)

    # `greedy` plays a random number of actions in each game, so that the network meets varied positions.
    games = GameArray(game, job.games, child_seed(job.seed, 1), "raise", job.positions)
    games.start(games.all_rows)
    most = 0 if job.positions else settings.opening_actions
    lengths = np.random.default_rng(child_seed(job.seed, 2)).integers(most + 1, size=job.games)
    opener = parse_agent(game.default_opponent).checked(game, child_seed(job.seed, 3))
    games.play_opening(games.all_rows, lengths, opener.act)
    games.start(np.flatnonzero(games.states["legal"] == 0))

    moves = []
    for _ in game.steps_allowed():
        if not len(rows := np.flatnonzero(games.states["legal"])):
            break
        if stop():
            return None
        observations, masks = games.look(rows)
        actions, policies, values = searcher.search(observations, masks)
        moves.append((rows, games.states["seat"][rows], Examples(observations, masks, policies.astype("f2"), values)))
        games.play(rows, actions)

    # TD(lambda) over the search's values: less noisy than the result alone, which exploration and luck both move.
    returns, examples = np.array([game.rewards(state) for state in games.states]), []
    for rows, seats, move in reversed(moves):
        cells = (rows[:, None], (seats[:, None] + np.arange(game.players)) % game.players)
        returns[cells] = (1 - settings.td_lambda) * move.values + settings.td_lambda * returns[cells]
        examples.append(move._replace(values=returns[cells].astype(np.float32)))
    return joined(examples)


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
        self._workers = self.resources.enter_context(Workers(settings.workers, settings.ray or None))

    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        settings, network = self._settings, self.network
        checkpoint = network.checkpoint()
        sizes = [min(JOB_GAMES, settings.n_envs - first) for first in range(0, settings.n_envs, JOB_GAMES)]
        jobs = [Job(checkpoint, settings, size, int(self._random.integers(2**63)), self._positions) for size in sizes]
        parts = []
        play = functools.partial(play_games, stop=stop) if settings.workers == 1 and not settings.ray else play_games
        for part in self._workers.map(play, jobs):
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
