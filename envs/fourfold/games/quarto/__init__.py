"""Quarto: give a piece, place a piece, and line up four that share an attribute."""

from fourfold.arrays import State
from fourfold.games.contract import Game
from fourfold.games.quarto import layout


class Quarto(Game):
    name = "quarto"
    title = "Quarto"
    version = 0
    gymnasium_name = "Quarto"
    state_dtype = layout.STATE
    fields = layout.FIELDS
    observation_size = layout.OBSERVATION_SIZE
    action_count = 32
    max_legal = 16
    perfect_information = True
    opening_actions = 5
    opening_note = "each deal starts from a random opening of two pieces placed and one given"
    players = 2

    def phase(self, state: State) -> str:
        return "give" if self._record(state)["hand"] == layout.NO_PIECE else "place"
