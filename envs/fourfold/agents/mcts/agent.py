"""Tree search as an agent: `mcts`, and `NAME@N` with another agent's priors and values."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from fourfold.agents.checks import StateReader
from fourfold.agents.mcts.search import search_loops
from fourfold.agents.mcts.tree import halving_schedule, node_dtype, tree_dtype
from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_SIMULATIONS
from fourfold.core.seeding import child_seed, streams

DEFAULT_SIMULATIONS = 1000
#: Trees are searched in groups of at most this many nodes, about 130 MB.
_GROUP_NODES = 400_000


class Gumbel(NamedTuple):
    """Root selection by sequential halving: sample `considered` actions, and halve them until one is left."""

    considered: int
    #: The paper's c_scale and c_visit: a value counts for (visit_offset + the most visits) * value_scale.
    value_scale: float
    visit_offset: float = 50.0


class _Style(NamedTuple):
    #: PUCT's constant, where the root's player acts and where another does.
    own_exploration: float
    others_exploration: float
    #: What an unproven gain counts for, beside a loss of the same size.
    gain_weight: float = 1.0
    #: Priors are raised to this power.
    prior_power: float = 1.0
    #: With this, the root halves its likeliest actions, and `careful` plays the other seats.
    halving: Gumbel | None = None


#: Playouts are noisier than a network, and come with flat priors.
_PLAYOUTS = _Style(3.0, 3.0)
_GUIDED = _Style(1.5, 1.5)
#: Without chance, one overlooked reply loses. So the search stays with few actions and tries hard to refute them.
_CAUTIOUS = _Style(0.3, 0.8, gain_weight=0.1, prior_power=0.7)
#: Another seat's value knows nothing of the root player's hand, so a leaf is always that player's own next decision.
#: Single results are noisy, so they outweigh the priors only as their number grows, and hardly at all below the root.
_HIDDEN = _Style(8.0, 8.0, halving=Gumbel(6, 2.5, visit_offset=0.0))


def _style_for(game: Game, guide: Any, gumbel: Gumbel | None) -> _Style:
    if guide is None:
        return _PLAYOUTS
    if gumbel:
        return _GUIDED
    return _CAUTIOUS if game.perfect_information else _HIDDEN if game.tactics() else _GUIDED


class Searched(NamedTuple):
    actions: Array
    #: `[n, A]`: the share of visits, or with Gumbel selection the improved policy.
    policies: Array
    #: `[n, players]`, for each seat in turn from the acting one.
    values: Array


class SearchAgent:
    """Monte Carlo tree search. Hidden tiles are sampled afresh for each simulation; without them, proofs back up.

    A leaf is valued by `guide.evaluate`, called once for the leaves of all rows, or without a guide by a playout.
    """

    def __init__(
        self,
        game: Game,
        simulations: int = DEFAULT_SIMULATIONS,
        guide: Any = None,
        seed: int | None = None,
        gumbel: Gumbel | None = None,
    ) -> None:
        self._game, self.guide = game, guide
        self._simulations = whole_number("the number of simulations", simulations, 1, MAX_SIMULATIONS)
        self.name = f"{'mcts' if guide is None else getattr(guide, 'name', type(guide).__name__)}@{simulations}"
        self._style = _style_for(game, guide, gumbel)
        self._halving = gumbel or self._style.halving
        self._schedule = halving_schedule(game.max_legal, self.simulations if self._halving else 0)
        self._reader = StateReader(game)
        self.seed(seed)

    # Compiled code trusts these two to be as they were checked.
    @property
    def game(self) -> Game:
        return self._game

    @property
    def simulations(self) -> int:
        return self._simulations

    def seed(self, seed: int | None) -> None:
        self._reader.seed(seed)
        self._random = np.random.default_rng(streams(seed, 2, 1))
        if hasattr(self.guide, "seed"):
            self.guide.seed(child_seed(seed, 2))

    def act(self, observations: Any, action_masks: Any) -> Array:
        return self.search(observations, action_masks).actions

    def evaluate(self, observations: Any, action_masks: Any) -> tuple[Array, Array]:
        return self.search(observations, action_masks)[1:]

    def search(self, observations: Any, action_masks: Any) -> Searched:
        game, roots = self.game, self._reader.read(observations, action_masks)
        size = len(roots)
        found = Searched(np.empty(size, np.int64), np.zeros((size, game.action_count)), np.zeros((size, game.players)))
        group = max(1, _GROUP_NODES // (self.simulations + 1)) if self.guide is not None else 1
        for first in range(0, size, group):
            trees, nodes = self._grow(roots[first : first + group])
            search_loops(game).conclude(trees, nodes, *(array[first : first + group] for array in found))
        return found

    def _grow(self, roots: Array) -> tuple[Array, Array]:
        game, size, loops = self.game, len(roots), search_loops(self.game)
        trees = np.zeros(size, tree_dtype(game.max_legal))
        trees["players"], trees["budget"] = game.players, self.simulations
        trees["own_exploration"], trees["others_exploration"], trees["gain_weight"] = self._style[:3]
        if self._halving:
            trees["considered"], trees["value_scale"], trees["visit_offset"] = self._halving
            if self._style.halving:
                trees["scripts_others"] = True
            else:
                trees["gumbels"] = self._random.gumbel(size=(size, game.max_legal))
        nodes = np.empty((size, self.simulations + 1), node_dtype(game.max_legal))
        hash_tables = np.zeros((size, 2 << (self.simulations + 1).bit_length()), np.int32)
        forest = (trees, nodes, hash_tables, self._schedule, np.repeat(roots, 2).reshape(size, 2))
        if self.guide is None:
            for row in range(size):
                loops.play_out(row, *forest)
            return trees, nodes
        rows = np.empty(size, np.int64)
        observations = np.empty((size, game.observation_size), np.int8)
        masks = np.empty((size, game.action_count), np.bool_)
        while count := loops.gather_leaves(*forest, rows, observations, masks):
            loops.accept_values(trees, nodes, rows[:count], *self._guidance(observations[:count], masks[:count]))
        return trees, nodes

    def _guidance(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Ask the guide, and check its answer before compiled code reads it."""
        answer, count, players = self.guide.evaluate(observations, masks), len(masks), self.game.players
        try:
            priors, values = (np.asarray(part).astype(np.float32, order="C") for part in answer)
        except (TypeError, ValueError):
            raise FourfoldError("evaluate() must return two arrays of numbers: priors and values") from None
        if values.shape in ((count,), (count, 1)):
            values = values.reshape(count, 1) * np.array([1, *[-1 / (players - 1)] * (players - 1)], np.float32)
        if priors.shape != masks.shape or values.shape != (count, players):
            raise FourfoldError(
                f"evaluate() must return priors {list(masks.shape)} and values [{count}] or [{count}, {players}], "
                f"not {list(priors.shape)} and {list(values.shape)}"
            )
        if not (priors.min() >= 0 and priors.max() < 1e30 and np.isfinite(values).all()):
            raise FourfoldError("evaluate() must return finite values, and priors that are probabilities")
        return priors ** np.float32(self._style.prior_power), values.clip(-1, 1)
