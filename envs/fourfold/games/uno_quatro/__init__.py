"""UNO Quatro: drop tiles into trays, and line up four of one colour or number."""

from collections.abc import Iterable

import numpy as np

from fourfold.arrays import Array, State
from fourfold.errors import FourfoldError, shown, whole_number
from fourfold.games.contract import Game
from fourfold.games.uno_quatro import layout
from fourfold.games.uno_quatro.tiles import STANDARD_TILES, tile_set


class UnoQuatro(Game):
    name = "uno-quatro"
    title = "UNO Quatro"
    version = 0
    gymnasium_name = "UnoQuatro"
    option_names = ("players", "tiles", "win_before_action", "max_turns")
    limit_options = ("max_turns",)
    state_dtype = layout.STATE
    fields = layout.FIELDS
    observation_size = layout.OBSERVATION_SIZE
    action_count = 48
    max_legal = 21
    perfect_information = False
    opening_actions = 0
    opening_note = "each deal is a fresh shuffle"

    def __init__(
        self,
        players: int = 2,
        tiles: Iterable[str] | str | None = None,
        win_before_action: bool = False,
        max_turns: int = 200,
    ) -> None:
        if not isinstance(win_before_action, bool | np.bool_):
            raise FourfoldError(f"win_before_action must be True or False, not {shown(win_before_action)}")
        self.players = whole_number("players", players, 2, layout.MAX_PLAYERS)
        self.box = tile_set(STANDARD_TILES if tiles is None else tiles)
        self.win_before_action = bool(win_before_action)
        self.max_turns = whole_number("max_turns", max_turns, 1, 10_000)

    @property
    def tiles(self) -> list[str]:
        return [layout.TILE_NAMES[tile] for tile in self.box]

    def phase(self, state: State) -> str:
        return layout.PHASES[int(self._record(state)["phase"])]

    def _configure(self, states: Array) -> None:
        states["players"] = self.players
        states["win_before_action"] = self.win_before_action
        states["max_turns"] = self.max_turns
        states["box_size"] = len(self.box)
        states["box"][:, : len(self.box)] = self.box
