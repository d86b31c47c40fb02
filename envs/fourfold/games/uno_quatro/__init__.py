"""UNO Quatro: drop tiles into trays, and line up four of one colour or number."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from fourfold.core import Array, Game, Rules, State, Tactics, option
from fourfold.core.errors import require_extra
from fourfold.core.moves import Moves
from fourfold.games.uno_quatro import layout


class UnoQuatro(Game):
    """UNO Quatro. `fourfold.game("uno-quatro")` gives one, and takes the same options."""

    name = "uno-quatro"
    title = "UNO Quatro"
    limit_options = ("max_turns",)
    observed_options = ("players", "tiles")
    state_dtype = layout.STATE
    fields = layout.FIELDS
    action_count = 48
    max_legal = 21
    board_shape = (layout.TRAYS, layout.HEIGHT)
    lookahead_size = 2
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

    def rules(self) -> Rules:
        import fourfold.games.uno_quatro.observation as observation

        return observation.RULES

    def tactics(self) -> Tactics:
        import fourfold.games.uno_quatro.tactics as tactics

        return tactics.TACTICS

    def lookahead_rule(self) -> Callable[[State, Array], None]:
        from fourfold.games.uno_quatro.tactics import lookahead

        return lookahead

    def read_position(self, text: str, state: State, allow_finished: bool) -> None:
        from fourfold.games.uno_quatro import notation

        notation.parse(self, text, state, allow_finished)

    def write_position(self, state: State) -> str:
        from fourfold.games.uno_quatro import notation

        return notation.write(state)

    def action_words(self, state: State, action: int) -> str:
        from fourfold.games.uno_quatro import notation

        return notation.describe(state, action)

    def moves(self) -> Moves:
        from fourfold.games.uno_quatro import moves

        return moves

    def draw_text(self, state: State, viewer: int | None, colour: bool) -> str:
        from fourfold.games.uno_quatro import notation

        return notation.draw(self, state, viewer, colour)

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        require_extra("render", "pygame")
        from fourfold.games.uno_quatro import picture

        return picture.draw(self, state, viewer)

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Mirror each observation with even odds. Colours and numbers have no symmetry: their effects differ."""
        images = observations.copy()
        mirrored = random.random(len(observations)) < 0.5
        fields = self.views(images)
        fields["board"][mirrored] = fields["board"][mirrored, :, ::-1]
        fields["pushed_tray"][mirrored] = fields["pushed_tray"][mirrored, ::-1]
        return images, np.where(mirrored[:, None], layout.MIRRORED_ACTIONS, np.arange(self.action_count))
