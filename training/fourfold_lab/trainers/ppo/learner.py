"""Proximal policy optimisation (Schulman et al. 2017) with action masks, learning from every seat in self-play."""

import copy
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np
import torch

from fourfold.agents.checks import CheckedAgent
from fourfold.agents.specs import parse_agent
from fourfold.core import Array, Game, child_seed
from fourfold.interfaces.game_array import GameArray
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.networks import Network, require_finite
from fourfold_lab.trainers.learner import Improvement, Learner, Matchup, entries_under, entropy_of, log_policy
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.settings import annealed

_METRICS = ("policy_loss", "value_loss", "approx_kl", "clip_fraction", "entropy")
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

    def at(self, index: Array) -> Self:
        return type(self)(*(column[index] for column in self))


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
        for row in rows.tolist() if any(agent and agent.is_player for agent in opponents) else ():
            self._games.seat_player(self._opponent[row], row, [self._seat[row]])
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
