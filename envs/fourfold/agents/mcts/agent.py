"""Tree search as an agent: `mcts`, and `NAME@N` with another agent's priors and values."""

from typing import Any, NamedTuple

import numpy as np

from fourfold.agents.checks import StateReader
from fourfold.agents.mcts.search import Forest, search_loops
from fourfold.agents.mcts.tree import accept_values, conclude, halving_schedule, node_dtype, tree_dtype
from fourfold.agents.scripted import NO_TACTICS
from fourfold.core import Agent, Array, Game, child_seed, limits, streams
from fourfold.core.errors import FourfoldError, quoted, whole_number
from fourfold.core.options import Configurable, option
from fourfold.core.states import as_blocks
from fourfold.core.status import seat_shares

DEFAULT_SIMULATIONS = 1000
#: Trees are searched in groups of at most this many nodes, about 130 MB.
_GROUP_NODES = 400_000


class SearchConfig(Configurable):
    """How a search chooses what to try. The names for Gumbel search (Danihelka et al. 2022) are those of mctx."""

    c_puct: float = option(1.5, "PUCT's weight of the priors, where the root's player acts.", 0, 1e9)
    c_puct_others: float = option(1.5, "The same where another player acts.", 0, 1e9)
    gain_weight: float = option(1.0, "What an unproven gain counts for, beside a loss of the same size.", 0, 1)
    prior_power: float = option(1.0, "The guide's priors are raised to this power.", 0, 10)
    max_num_considered_actions: int = option(0, "How many actions the root halves. With 0, it uses PUCT.", 0, 2**31)
    value_scale: float = option(0.1, "The paper's c_scale: how far values move the root's logits.", 0, 1e9)
    maxvisit_init: float = option(50.0, "The paper's c_visit, which is added to the most visits of an action.", 0, 1e9)
    gumbel_scale: float = option(1.0, "The size of the noise by which halving samples its actions.", 0, 1e9)
    careful_opponents: bool = option(False, "In a game with hidden tiles, `careful` plays the other seats.")


def default_config(game: Game, guide: Agent | None) -> SearchConfig:
    """Return the tuned configuration for a search with or without a guide."""
    if guide is None:
        # Playouts are noisier than a network, and come with flat priors.
        return SearchConfig(c_puct=3.0, c_puct_others=3.0)
    if game.perfect_information:
        # One overlooked reply loses. So the search stays with few actions, and tries hard to refute them.
        return SearchConfig(c_puct=0.3, c_puct_others=0.8, gain_weight=0.1, prior_power=0.7)
    if game.tactics():
        # Another seat's value knows nothing of the root player's hand, so a leaf is that player's next decision.
        # Single results are noisy, so they outweigh the priors only as their number grows, and hardly below the root.
        return SearchConfig(
            c_puct=8.0,
            c_puct_others=8.0,
            careful_opponents=True,
            max_num_considered_actions=6,
            value_scale=2.5,
            maxvisit_init=0.0,
            gumbel_scale=0.0,
        )
    return SearchConfig()


class Searched(NamedTuple):
    #: `[n]`: the actions to play.
    actions: Array
    #: `[n, A]`: the share of visits, or with Gumbel selection the improved policy.
    policies: Array
    #: `[n, players]`, for each seat in turn from the acting one.
    values: Array


class SearchAgent:
    """Monte Carlo tree search.

    Args:
        game: The `Game` that it plays.
        simulations: How many it runs before each action.
        guide: An agent whose `evaluate` values the leaves of all rows in one call. Without one, playouts do.
        seed: Fixes its choices.
        config: A `SearchConfig`, in place of the tuned one.
    """

    def __init__(
        self,
        game: Game,
        simulations: int = DEFAULT_SIMULATIONS,
        guide: Agent | None = None,
        seed: int | None = None,
        *,
        config: SearchConfig | None = None,
    ) -> None:
        if config is not None and not isinstance(config, SearchConfig):
            raise FourfoldError(f"config must be a SearchConfig, not {quoted(config)}")
        self._game = game
        self.guide = guide
        self._config = config or default_config(game, guide)
        self._simulations = whole_number("the number of simulations", simulations, 1, limits.MAX_SIMULATIONS)
        guide_name = "mcts" if guide is None else getattr(guide, "name", type(guide).__name__)
        self.name = f"{guide_name}@{simulations}"
        halved = self.simulations if self._config.max_num_considered_actions else 0
        self._schedule = halving_schedule(game.max_legal, halved)
        self._reader = StateReader(game)
        self.seed(seed)

    # Compiled code trusts these two to be as they were checked.
    @property
    def game(self) -> Game:
        return self._game

    @property
    def simulations(self) -> int:
        return self._simulations

    @property
    def is_deterministic(self) -> bool:
        """With a guide, no hidden tiles and no noise, only ties are drawn, which leaves very few different games."""
        has_noise = self._config.max_num_considered_actions and self._config.gumbel_scale
        return self.guide is not None and self.game.perfect_information and not has_noise

    def seed(self, seed: int | None) -> None:
        self._reader.seed(seed)
        self._random = np.random.default_rng(streams(seed, 2, 1))
        if self.guide is not None and hasattr(self.guide, "seed"):
            self.guide.seed(child_seed(seed, 2))

    def act(self, observations: Any, action_masks: Any) -> Array:
        return self.search(observations, action_masks).actions

    def evaluate(self, observations: Any, action_masks: Any) -> tuple[Array, Array]:
        found = self.search(observations, action_masks)
        return found.policies, found.values

    def search(self, observations: Any, action_masks: Any) -> Searched:
        roots = self._reader.read(observations, action_masks)
        size = len(roots)
        found = Searched(
            actions=np.empty(size, np.int64),
            policies=np.zeros((size, self.game.action_count)),
            values=np.zeros((size, self.game.players)),
        )
        group = 1 if self.guide is None else max(1, _GROUP_NODES // (self.simulations + 1))
        for first in range(0, size, group):
            rows = slice(first, first + group)
            forest = self._new_forest(roots[rows])
            self._grow(forest)
            conclude(forest.trees, forest.nodes, found.actions[rows], found.policies[rows], found.values[rows])
        return found

    def _new_forest(self, roots: Array) -> Forest:
        config = self._config
        size = len(roots)
        edges = self.game.max_legal
        trees = np.zeros(size, tree_dtype(edges))
        trees["players"] = self.game.players
        trees["num_simulations"] = self.simulations
        for name in config.options.keys() & set(trees.dtype.names or ()):
            trees[name] = getattr(config, name)
        if config.max_num_considered_actions and config.gumbel_scale:
            trees["gumbels"] = config.gumbel_scale * self._random.gumbel(size=(size, edges))
        most_nodes = self.simulations + 1
        slots = 2 << most_nodes.bit_length()  # A power of two, and over twice the nodes.
        return Forest(
            trees=trees,
            nodes=np.empty((size, most_nodes), node_dtype(edges)),
            hash_tables=np.zeros((size, slots), np.int32),
            schedule=self._schedule,
            roots=roots,
            leaves=as_blocks(roots).copy().view(roots.dtype),
        )

    def _grow(self, forest: Forest) -> None:
        game = self.game
        loops = search_loops(game.rules(), game.tactics() or NO_TACTICS, game.action_count, game.perfect_information)
        if self.guide is None:
            loops.play_out(forest)
            return
        size = len(forest.trees)
        rows = np.empty(size, np.int64)
        observations = np.empty((size, game.observation_size), np.int8)
        masks = np.empty((size, game.action_count), np.bool_)
        while count := loops.gather_leaves(forest, rows, observations, masks):
            priors, values = self._guidance(observations[:count], masks[:count])
            accept_values(forest.trees, forest.nodes, rows[:count], priors, values)

    def _guidance(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Ask the guide, and check its answer before compiled code reads it."""
        guide: Any = self.guide  # `evaluate` is an optional method of an agent.
        answer = guide.evaluate(observations, masks)
        count = len(masks)
        players = self.game.players
        try:
            priors, values = (np.asarray(part).astype(np.float32, order="C") for part in answer)
        except (TypeError, ValueError):
            raise FourfoldError("evaluate() must return two arrays of numbers: priors and values") from None
        if values.shape in ((count,), (count, 1)):
            values = values.reshape(count, 1) * seat_shares(players)
        if priors.shape != masks.shape or values.shape != (count, players):
            raise FourfoldError(
                f"evaluate() must return priors {list(masks.shape)} and values [{count}] or [{count}, {players}], "
                f"not {list(priors.shape)} and {list(values.shape)}"
            )
        if not (priors.min() >= 0 and priors.max() < 1e30 and np.isfinite(values).all()):
            raise FourfoldError("evaluate() must return finite values, and priors that are probabilities")
        return priors ** np.float32(self._config.prior_power), values.clip(-1, 1)
