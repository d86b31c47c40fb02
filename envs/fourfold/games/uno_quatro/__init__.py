"""UNO Quatro: drop tiles into trays, and line up four of one colour or number."""

import functools
from collections.abc import Sequence

import numpy as np

from fourfold.core import Array, State, option
from fourfold.games import ShippedGame
from fourfold.games.uno_quatro import layout


class UnoQuatro(ShippedGame):
    """UNO Quatro. `fourfold.game("uno-quatro")` gives one, and takes the same options."""

    package = __name__
    name = "uno-quatro"
    title = "UNO Quatro"
    limit_options = ("max_turns",)
    observed_options = ("players", "tiles")
    state_dtype = layout.STATE
    fields = layout.FIELDS
    action_count = 48
    max_legal = 21
    board_shape, lookahead_size = (layout.TRAYS, layout.HEIGHT), 2
    opening_note = "each deal is a fresh shuffle"

    players: int = option(2, "2, 3 or 4.", 2, layout.MAX_PLAYERS)
    tiles: Sequence[str] = option(
        layout.tile_names("standard"),
        "every tile in the box, as in 'R0,R1s,...', or 'standard'.",
        kind=str,
        parse=layout.tile_names,
        as_list=True,
    )
    win_before_action: bool = option(False, "the drop itself can win, at once.")
    max_turns: int = option(200, "truncate a game after this many turns.", 1, 10_000)

    @functools.cached_property
    def box(self) -> tuple[int, ...]:
        """The tiles, as numbers."""
        return tuple(map(layout.tile_named, self.tiles))

    def phase(self, state: State) -> str:
        return layout.PHASES[int(self._record(state)["phase"])]

    def configure(self, states: Array) -> None:
        states["players"] = self.players
        states["win_before_action"] = self.win_before_action
        states["max_turns"] = self.max_turns
        states["box_size"] = len(self.box)
        states["box"][:, : len(self.box)] = self.box

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Mirror each observation with even odds. Colours and numbers have no symmetry: their effects differ."""
        images, mirrored = observations.copy(), random.random(len(observations)) < 0.5
        fields = self.views(images)
        fields["board"][mirrored] = fields["board"][mirrored, :, ::-1]
        fields["pushed_tray"][mirrored] = fields["pushed_tray"][mirrored, ::-1]
        return images, np.where(mirrored[:, None], layout.MIRRORED_ACTIONS, np.arange(self.action_count))
