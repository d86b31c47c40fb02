"""PPO's games: who plays each action, and what the learner's actions turned out to be worth."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import parse_agent
from fourfold.core import Array, Game, child_seed
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.models.networks import Network, require_finite
from fourfold_lab.trainers.learner import Matchup, log_policy
from fourfold_lab.trainers.ppo import PpoSettings

#: The share of new games that each opponent gets. With None, the learner plays every seat.
OpponentShares = Mapping[CheckedAgent | None, float]


class Decisions(NamedTuple):
    """Actions of the learner, each with its game's row, its seat, and what the network saw and said."""

    rows: Array
    seats: Array
    encoded: Array
    masks: Array
    actions: Array
    log_probs: Array
    values: Array

    def at(self, index: Array) -> Decisions:
        return Decisions(*(column[index] for column in self))


class Ended(NamedTuple):
    rows: Array
    #: `[rows, players]`
    rewards: Array


History = list[Decisions | Ended]


class Rollout(NamedTuple):
    decisions: Decisions
    returns: Array
    #: For each game that ended, the reward of the seat that was drawn for the learner.
    rewards: list[float]


class RolloutCollector:
    """Plays games that run on from one rollout to the next. Each game keeps its opponent until it ends."""

    def __init__(self, network: Network, settings: PpoSettings, matchup: Matchup, seed: int) -> None:
        game, size = network.game, settings.n_envs
        self._network, self._settings = network, settings
        self._games = GameArray(game, size, child_seed(seed, 0), "raise", matchup.positions)
        self._random = np.random.default_rng(child_seed(seed, 1))
        opener, self._opening_range = game.default_opponent, (0, settings.opening_actions)
        if matchup.positions:
            self._opening_range = (0, 0)
        elif matchup.opponents:  # Against a fixed agent, the learner could otherwise get by on one winning line.
            opener, self._opening_range = "random", (game.opening_actions,) * 2
        self._opener = parse_agent(opener).checked(game, child_seed(seed, 2))
        self._opponent = np.full(size, None)
        self._seat, self._opening_left = np.zeros((2, size), np.int64)
        self._history: History = []

    def rollout(self, opponents: OpponentShares, stop: Callable[[], bool]) -> Rollout | None:
        """Play until the learner has taken `n_envs * n_steps` actions. None if `stop` cut that short."""
        games, rewards = self._games, []
        if not games.started:
            self._deal(games.all_rows, opponents)
        wanted = self._settings.n_envs * self._settings.n_steps
        while wanted:
            if stop():
                return None
            actors = self._opponent.copy()
            actors[games.states["seat"] == self._seat] = None
            actors[self._opening_left > 0] = self._opener
            self._opening_left -= 1
            for actor in dict.fromkeys(actors):
                rows = np.flatnonzero(actors == actor)
                if actor is None:
                    rows = rows[:wanted]
                    wanted -= len(rows)
                    actions = self._decide(rows)
                else:
                    actions = games.ask(actor, rows)
                games.play(rows, actions)
            if len(rows := np.flatnonzero(games.states["legal"] == 0)):
                paid = np.array([games.game.rewards(state) for state in games.states[rows]])
                self._history.append(Ended(rows, paid))
                rewards += paid[np.arange(len(rows)), self._seat[rows]].tolist()
                self._deal(rows, opponents)
        decisions, returns, known = lambda_returns(self._history, games.game, self._settings)
        self._history = [decisions.at(~known)]  # The next rollout will tell what these were worth.
        return Rollout(decisions.at(known), returns[known], rewards)

    def _deal(self, rows: Array, opponents: OpponentShares) -> None:
        self._games.start(rows)
        shares = np.array(list(opponents.values()))
        self._opponent[rows] = self._random.choice(np.array(list(opponents)), len(rows), p=shares / shares.sum())
        self._seat[rows] = self._random.integers(self._games.game.players, size=len(rows))
        self._opening_left[rows] = self._random.integers(*self._opening_range, len(rows), endpoint=True)

    def _decide(self, rows: Array) -> Array:
        observations, masks = self._games.look(rows)
        encoded = self._network.encode(observations)
        with torch.no_grad():
            outputs = log_policy(self._network, encoded, masks)
            require_finite(*(output.sum() for output in outputs))
            log_probs, values = (output.float().cpu().numpy() for output in outputs)
        actions: Array = (log_probs + self._random.gumbel(size=masks.shape)).argmax(axis=1)
        chosen, seats = log_probs[np.arange(len(rows)), actions], self._games.states["seat"][rows]
        self._history.append(Decisions(rows, seats, encoded, masks, actions, chosen, values[:, 0]))
        return actions


def lambda_returns(history: History, game: Game, settings: PpoSettings) -> tuple[Decisions, Array, Array]:
    """Return the decisions, latest first, their TD(lambda) returns, and a mask of the returns that are known yet.

    A return comes from the game's reward, or else from the value at the same seat's next decision. If the game hides
    nothing, the other seat's next decision serves too. A truncated game pays as a draw does.
    """
    ahead = np.zeros((settings.n_envs, game.players), np.float32)
    ahead_known = np.zeros(ahead.shape, np.bool_)
    decay, parts = settings.gae_lambda, []
    for event in reversed(history):
        if isinstance(event, Ended):
            ahead[event.rows], ahead_known[event.rows] = event.rewards, True
            continue
        own, other = (event.rows, event.seats), (event.rows, 1 - event.seats)
        returns, known = ahead[own], ahead_known[own]
        blended = settings.gamma * np.where(known, (1 - decay) * event.values + decay * returns, event.values)
        ahead[own], ahead_known[own] = blended, True
        if game.perfect_information:
            ahead[other], ahead_known[other] = -blended, True
        parts.append((*event, returns, known))
    *columns, returns, known = map(np.concatenate, zip(*parts, strict=True))
    return Decisions(*columns), returns, known
