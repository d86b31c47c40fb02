"""Quarto: give a piece, place a piece, and line up four that share an attribute."""

from collections.abc import Callable

import numpy as np

from fourfold.core import Agent, Array, Game, Rules, State, Tactics, option
from fourfold.core.errors import require_extra
from fourfold.core.moves import Moves
from fourfold.games.quarto import layout


class Quarto(Game):
    """Quarto, for two players. `fourfold.game("quarto")` gives one, and takes the same options."""

    name = "quarto"
    state_dtype = layout.STATE
    fields = layout.FIELDS
    action_count = 32
    max_legal = 16
    board_shape = (4, 4)
    lookahead_size = 2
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

    def rules(self) -> Rules:
        from fourfold.games.quarto.observation import RULES

        return RULES

    def tactics(self) -> Tactics:
        from fourfold.games.quarto.tactics import TACTICS

        return TACTICS

    def lookahead_rule(self) -> Callable[[State, Array], None]:
        from fourfold.games.quarto.tactics import lookahead

        return lookahead

    def read_position(self, text: str, state: State, allow_finished: bool) -> None:
        from fourfold.games.quarto import notation

        notation.parse(text, state, allow_finished)

    def write_position(self, state: State) -> str:
        from fourfold.games.quarto import notation

        return notation.write(state)

    def action_words(self, state: State, action: int) -> str:
        from fourfold.games.quarto import notation

        return notation.describe(action)

    def moves(self) -> Moves:
        from fourfold.games.quarto import moves

        return moves

    def draw_text(self, state: State, viewer: int | None, colour: bool) -> str:
        """Nothing is hidden in Quarto, so every viewer sees the same."""
        from fourfold.games.quarto import notation

        return notation.draw(self, state, colour)

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        require_extra("render", "pygame")
        from fourfold.games.quarto import picture

        return picture.draw(self, state)

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        from fourfold.games.quarto import symmetry

        return symmetry.random_images(observations, self.squares, random)

    def perfect_agent(self, seed: int | None) -> Agent:
        from fourfold.games.quarto.solver.solver import PerfectAgent

        return PerfectAgent(self, seed)
