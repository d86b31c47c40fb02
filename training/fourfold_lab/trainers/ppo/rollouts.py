"""Plays PPO's games, and works out what each of the learner's actions was worth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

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
#: The random streams that branch from a collector's seed.
_DEALS, _CHOICES, _OPENER = range(3)


class Decisions(NamedTuple):
    """Actions of the learner, each with its game's row, its seat, and what the network saw and said."""

    rows: Array
    seats: Array
    encoded: Array
    masks: Array
    actions: Array
    log_probs: Array
    values: Array

    def at(self, index: Array) -> Self:
        columns = [column[index] for column in self]
        return type(self)(*columns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
        return cls(*columns)


@dataclass(frozen=True)
class Ended:
    rows: Array
    #: `[rows, players]`
    rewards: Array


#: Earliest first.
History = list[Decisions | Ended]


@dataclass(frozen=True)
class Valued:
    """Decisions, latest first, with their returns."""

    decisions: Decisions
    returns: Array
    #: Which of the returns are known yet.
    known: Array


@dataclass(frozen=True)
class Rollout:
    decisions: Decisions
    returns: Array
    #: For each game that ended, the reward of the seat that was drawn for the learner.
    rewards: list[float]


@dataclass(frozen=True)
class _Opening:
    """An agent takes the first actions of every game, for all seats. Their number is drawn for each game."""

    agent: str
    fewest: int
    most: int


def _opening(game: Game, settings: PpoSettings, matchup: Matchup) -> _Opening:
    if matchup.positions:
        return _Opening(game.default_opponent, fewest=0, most=0)
    if matchup.against:  # Against a fixed agent, the learner could otherwise get by on one winning line.
        return _Opening("random", fewest=game.opening_actions, most=game.opening_actions)
    return _Opening(game.default_opponent, fewest=0, most=settings.opening_actions)


class RolloutCollector:
    """Plays games that run on from one rollout to the next. Each game keeps its opponent until it ends."""

    def __init__(self, network: Network, settings: PpoSettings, matchup: Matchup, seed: int) -> None:
        game = network.game
        self._network = network
        self._settings = settings
        self._games = GameArray(
            game, size=settings.n_envs, seed=child_seed(seed, _DEALS), on_illegal="raise", positions=matchup.positions
        )
        self._random = np.random.default_rng(child_seed(seed, _CHOICES))
        self._opening = _opening(game, settings, matchup)
        self._opener = parse_agent(self._opening.agent).checked(game, child_seed(seed, _OPENER))
        self._history: History = []
        # These have an entry for each game.
        self._opponent = np.full(settings.n_envs, None)
        self._learners_seat = np.zeros(settings.n_envs, np.int64)
        self._opening_left = np.zeros(settings.n_envs, np.int64)

    def rollout(self, opponents: OpponentShares, stop: Callable[[], bool]) -> Rollout | None:
        """Play until the learner has taken `n_envs * n_steps` actions. None if `stop` cut that short."""
        games = self._games
        if not games.started:
            self._deal(games.all_rows, opponents)
        rewards = []
        wanted = self._settings.n_envs * self._settings.n_steps
        while wanted:
            if stop():
                return None
            wanted -= self._step(most_decisions=wanted)
            ended = np.flatnonzero(games.states["legal"] == 0)
            if len(ended):
                rewards += self._pay(ended)
                self._deal(ended, opponents)
        valued = lambda_returns(self._history, games.game, self._settings)
        self._history = [valued.decisions.at(~valued.known)]  # The next rollout will tell what these were worth.
        return Rollout(
            decisions=valued.decisions.at(valued.known), returns=valued.returns[valued.known], rewards=rewards
        )

    def _step(self, most_decisions: int) -> int:
        """Take an action in each game, and return how many were the learner's. Games past its limit wait."""
        games = self._games
        # Who acts in each game: the opener, the game's opponent, or None for the learner.
        actors = self._opponent.copy()
        actors[games.states["seat"] == self._learners_seat] = None
        actors[self._opening_left > 0] = self._opener
        self._opening_left -= 1
        decisions = 0
        for actor in dict.fromkeys(actors):
            rows = np.flatnonzero(actors == actor)
            if actor is None:
                rows = rows[:most_decisions]
                decisions = len(rows)
                actions = self._decide(rows)
            else:
                actions = games.ask(actor, rows)
            games.play(rows, actions)
        return decisions

    def _decide(self, rows: Array) -> Array:
        observations, masks = self._games.look(rows)
        encoded = self._network.encode(observations)
        with torch.no_grad():
            policy_head, value_head = log_policy(self._network, encoded, masks)
            require_finite(policy_head.sum(), value_head.sum())
        log_probs = policy_head.float().cpu().numpy()
        values = value_head.float().cpu().numpy()
        # The largest after Gumbel noise is a sample from the policy.
        actions: Array = (log_probs + self._random.gumbel(size=masks.shape)).argmax(axis=1)
        decisions = Decisions(
            rows=rows,
            seats=self._games.states["seat"][rows],
            encoded=encoded,
            masks=masks,
            actions=actions,
            log_probs=log_probs[np.arange(len(rows)), actions],
            values=values[:, 0],
        )
        self._history.append(decisions)
        return actions

    def _pay(self, rows: Array) -> list[float]:
        """Note the rewards of games that have ended, and return those of the learner's seat."""
        rewards = np.array([self._games.game.rewards(state) for state in self._games.states[rows]])
        self._history.append(Ended(rows=rows, rewards=rewards))
        return list(rewards[np.arange(len(rows)), self._learners_seat[rows]].tolist())

    def _deal(self, rows: Array, opponents: OpponentShares) -> None:
        self._games.start(rows)
        shares = np.array(list(opponents.values()))
        self._opponent[rows] = self._random.choice(np.array(list(opponents)), len(rows), p=shares / shares.sum())
        self._learners_seat[rows] = self._random.integers(self._games.game.players, size=len(rows))
        has_players = any(agent is not None and agent.is_player for agent in opponents)
        if has_players:
            for row in rows.tolist():
                self._games.seat_player(self._opponent[row], row, [self._learners_seat[row]])
        self._opening_left[rows] = self._random.integers(
            self._opening.fewest, self._opening.most, size=len(rows), endpoint=True
        )


def lambda_returns(history: History, game: Game, settings: PpoSettings) -> Valued:
    """Give each decision its TD(lambda) return.

    A return comes from the game's reward, or else from the value at the same seat's next decision. If the game hides
    nothing, the other seat's next decision serves too. A truncated game pays as a draw does.
    """
    # Going back through the history, this is what lies ahead for each seat of each game.
    ahead = np.zeros((settings.n_envs, game.players), np.float32)
    ahead_known = np.zeros(ahead.shape, np.bool_)
    parts = []
    for event in reversed(history):
        if isinstance(event, Ended):
            ahead[event.rows] = event.rewards
            ahead_known[event.rows] = True
            continue
        returns = ahead[event.rows, event.seats]
        known = ahead_known[event.rows, event.seats]
        parts.append(Valued(decisions=event, returns=returns, known=known))

        blended = (1 - settings.gae_lambda) * event.values + settings.gae_lambda * returns
        worth = settings.gamma * np.where(known, blended, event.values)
        ahead[event.rows, event.seats] = worth
        ahead_known[event.rows, event.seats] = True
        if game.perfect_information:
            other_seats = 1 - event.seats
            ahead[event.rows, other_seats] = -worth
            ahead_known[event.rows, other_seats] = True
    return Valued(
        decisions=Decisions.joined([part.decisions for part in parts]),
        returns=np.concatenate([part.returns for part in parts]),
        known=np.concatenate([part.known for part in parts]),
    )
