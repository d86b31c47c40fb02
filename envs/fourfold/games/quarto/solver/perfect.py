"""The `perfect` agent: exact play from the opening book and the solver."""

from typing import Any

import numpy as np

from fourfold.agents.checks import StateReader
from fourfold.arrays import Array, State
from fourfold.core.game import Game
from fourfold.core.seeding import checked_seed
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import DEFAULT_MEMORY_MB, Solver, after, last_placements, legal_actions


class PerfectAgent:
    """Wins in the fewest placements, else draws, else loses in the most. Ties are broken uniformly at random.

    Its choices depend on its seed and the positions it was shown, never on what the solver remembers.
    """

    name = "perfect"

    def __init__(self, game: Game, seed: int | None = None, memory_mb: int = DEFAULT_MEMORY_MB) -> None:
        self.game = game
        self._reader = StateReader(game)
        self._solver = Solver(memory_mb, shipped_book(game.options["squares"]))
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(checked_seed(seed))

    def act(self, observations: Any, action_masks: Any) -> Array:
        states = self._reader.read(observations, action_masks)
        return np.array([self._choose(state) for state in states], np.int64)

    def action_values(self, observations: Any) -> Array:
        """Return float32 `[n, A]`: each action's exact value for the acting player, and NaN where it is not legal."""
        states = self.game.states_from(observations)
        values = np.full((len(states), self.game.action_count), np.nan, np.float32)
        for row, state in zip(values, states, strict=True):
            for action, value in self._solver.action_values(state).items():
                row[action] = value
        return values

    def _choose(self, state: State) -> int:
        # The first best action in a random order is a uniform choice, and spares searching the others.
        actions: list[int] = self._random.permutation(legal_actions(state)).tolist()
        solver = self._solver
        if (win := solver.soonest_win(state)) is not None:
            return next(action for action in actions if solver.wins_by(after(state, action), win))
        for horizon in range(last_placements(state)[1], 0, -2):
            for action in actions:
                if not solver.wins_by(after(state, action), horizon):
                    return action
        raise AssertionError("no one wins before the fourth placement")
