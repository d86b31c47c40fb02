"""Games of a network against itself with Gumbel search, as training examples. One job can run on any worker."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fourfold.agents.mcts.agent import SearchAgent, SearchConfig
from fourfold.agents.specs import parse_agent
from fourfold.core import Array, child_seed
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import restored_network, torch_device
from fourfold_lab.trainers.alphazero import AlphaZeroSettings


class Job(NamedTuple):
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
    guide = NetworkAgent(restored_network(job.checkpoint).to(torch_device(settings.device)).eval())
    config = SearchConfig(max_num_considered_actions=settings.num_considered, value_scale=settings.value_scale)
    searcher = SearchAgent(game, settings.num_simulations, guide, child_seed(job.seed, 0), config=config)
    games = _opened_games(job)
    moves = []
    while len(rows := np.flatnonzero(games.states["legal"])):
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


def _opened_games(job: Job) -> GameArray:
    """Deal games. `greedy` plays a random number of actions in each, so that the network meets varied positions."""
    game = job.checkpoint.game
    games = GameArray(game, job.games, child_seed(job.seed, 1), "raise", job.positions)
    games.start(games.all_rows)
    most = 0 if job.positions else job.settings.opening_actions
    lengths = np.random.default_rng(child_seed(job.seed, 2)).integers(most + 1, size=job.games)
    opener = parse_agent(game.default_opponent).checked(game, child_seed(job.seed, 3))
    games.play_opening(games.all_rows, lengths, opener.act)
    games.start(np.flatnonzero(games.states["legal"] == 0))
    return games
