"""Plays games with Gumbel search (Danihelka et al. 2022), and turns them into examples to learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fourfold.agents.mcts.agent import SearchAgent, SearchConfig
from fourfold.agents.specs import parse_agent
from fourfold.core import Array, child_seed
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import restored_network, torch_device
from fourfold_lab.trainers.alphazero import AlphaZeroSettings

#: Self-play is cut into jobs of this many games, whatever the number of workers, so that the weights never vary.
JOB_GAMES = 128
#: The random streams that branch from a job's seed.
_SEARCH, _DEALS, _OPENING_LENGTHS, _OPENER = range(4)


@dataclass(frozen=True)
class Job:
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

    def at(self, index: Array | slice) -> Self:
        columns = [column[index] for column in self]
        return type(self)(*columns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        return cls(*columns)


@dataclass(frozen=True)
class _Move:
    """One action in each game that was still live."""

    rows: Array
    seats: Array
    #: With the values that the search found.
    examples: Examples


def play_games(job: Job, stop: Callable[[], bool] = lambda: False) -> Examples | None:
    """Play a job's games together, and to their ends. None if `stop` cut them short."""
    searcher = _searcher(job)
    games = _opened_games(job)
    moves = []
    for _ in games.game.steps_allowed():
        rows = np.flatnonzero(games.states["legal"])
        if len(rows) == 0:
            break
        if stop():
            return None
        observations, masks = games.look(rows)
        actions, policies, values = searcher.search(observations, masks)
        examples = Examples(observations=observations, masks=masks, policies=policies.astype(np.float16), values=values)
        moves.append(_Move(rows=rows, seats=games.states["seat"][rows], examples=examples))
        games.play(rows, actions)
    return _with_lambda_returns(moves, games, job.settings.td_lambda)


def _searcher(job: Job) -> SearchAgent:
    settings = job.settings
    network = restored_network(job.checkpoint).to(torch_device(settings.device))
    return SearchAgent(
        job.checkpoint.game,
        simulations=settings.num_simulations,
        guide=NetworkAgent(network),
        seed=child_seed(job.seed, _SEARCH),
        config=SearchConfig(max_num_considered_actions=settings.num_considered, value_scale=settings.value_scale),
    )


def _opened_games(job: Job) -> GameArray:
    """Let `greedy` play a random number of actions in each game, so that the network meets varied positions."""
    game = job.checkpoint.game
    games = GameArray(
        game, size=job.games, seed=child_seed(job.seed, _DEALS), on_illegal="raise", positions=job.positions
    )
    games.start(games.all_rows)
    most = 0 if job.positions else job.settings.opening_actions
    lengths = np.random.default_rng(child_seed(job.seed, _OPENING_LENGTHS)).integers(most + 1, size=job.games)
    opener = parse_agent(game.default_opponent).checked(game, child_seed(job.seed, _OPENER))
    games.play_opening(games.all_rows, lengths, opener.act)
    ended_early = np.flatnonzero(games.states["legal"] == 0)
    games.start(ended_early)
    return games


def _with_lambda_returns(moves: Sequence[_Move], finished: GameArray, td_lambda: float) -> Examples:
    """Blend the search's values with the results, which alone are noisy: exploration and luck both move them."""
    game = finished.game
    returns = np.array([game.rewards(state) for state in finished.states])  # [games, players]
    parts = []
    for move in reversed(moves):
        rows = move.rows[:, None]
        seats_in_turn = (move.seats[:, None] + np.arange(game.players)) % game.players
        ahead = returns[rows, seats_in_turn]
        returns[rows, seats_in_turn] = (1 - td_lambda) * move.examples.values + td_lambda * ahead
        parts.append(move.examples._replace(values=returns[rows, seats_in_turn].astype(np.float32)))
    return Examples.joined(parts)
