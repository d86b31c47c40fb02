"""Quarto: give a piece, place a piece, and line up four that share an attribute."""

import numpy as np

from fourfold.core import Agent, Array, State, option
from fourfold.games import ShippedGame
from fourfold.games.quarto import layout


class Quarto(ShippedGame):
    """Quarto, for two players. `fourfold.game("quarto")` gives one, and takes the same options."""

    package = __name__
    name = "quarto"
    state_dtype = layout.STATE
    fields = layout.FIELDS
    action_count = 32
    max_legal = 16
    board_shape, lookahead_size = (4, 4), 2
    perfect_information = True
    opening_actions = 5
    opening_note = "each deal starts from a random opening of two pieces placed and one given"

    squares: bool = option(False, "the advanced game, in which each 2x2 square of cells is a line too.")

    @property
    def lines(self) -> layout.Lines:
        """The four cells of each line."""
        return layout.lines_of(self.squares)

    def configure(self, states: Array) -> None:
        states["squares"] = self.squares

    def phase(self, state: State) -> str:
        return "give" if self._record(state)["hand"] == layout.NO_PIECE else "place"

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        from fourfold.games.quarto import symmetry

        return symmetry.random_images(observations, self.squares, random)

    def perfect_agent(self, seed: int | None) -> Agent:
        from fourfold.games.quarto.solver.solver import PerfectAgent

        return PerfectAgent(self, seed)
