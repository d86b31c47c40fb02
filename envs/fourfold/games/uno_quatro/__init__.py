"""UNO Quatro: drop tiles into trays, and line up four of one colour or number."""

import functools
from collections.abc import Sequence

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.errors import require_extra
from fourfold.core.game import Game, Rules, Tactics
from fourfold.core.moves import Moves
from fourfold.core.options import option
from fourfold.games.uno_quatro import layout
from fourfold.games.uno_quatro.tiles import tile_named, tile_names


class UnoQuatro(Game):
    name = "uno-quatro"
    title = "UNO Quatro"
    limit_options = ("max_turns",)
    observed_options = ("players", "tiles")
    state_dtype = layout.STATE
    fields = layout.FIELDS
    action_count = 48
    max_legal = 21
    opening_note = "each deal is a fresh shuffle"

    players: int = option(2, "2, 3 or 4.", 2, layout.MAX_PLAYERS)
    tiles: Sequence[str] = option(
        tile_names(None), "the tiles of a box that differs, as in 'R0,R1s,...'.", kind=str, parse=tile_names
    )
    win_before_action: bool = option(False, "the drop itself can win, at once.")
    max_turns: int = option(200, "truncate a game after this many turns.", 1, 10_000)

    @functools.cached_property
    def box(self) -> tuple[int, ...]:
        """The tiles, as numbers."""
        return tuple(map(tile_named, self.tiles))

    def phase(self, state: State) -> str:
        return layout.PHASES[int(self._record(state)["phase"])]

    def configure(self, states: Array) -> None:
        states["players"] = self.players
        states["win_before_action"] = self.win_before_action
        states["max_turns"] = self.max_turns
        states["box_size"] = len(self.box)
        states["box"][:, : len(self.box)] = self.box

    def rules(self) -> Rules:
        from fourfold.games.uno_quatro import observation as seen
        from fourfold.games.uno_quatro import rules, validity

        return Rules(
            rules.start, rules.apply, seen.observe, seen.restore, seen.resample, seen.view_key, validity.is_valid
        )

    def tactics(self) -> Tactics:
        from fourfold.games.uno_quatro import baselines

        return Tactics(baselines.greedy_actions, baselines.careful_action)

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        from fourfold.games.uno_quatro import symmetry

        return symmetry.random_images(self, observations, random)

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
        from fourfold.games.uno_quatro import text

        return text.draw(self, state, viewer, colour)

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        require_extra("render", "pygame")
        from fourfold.games.uno_quatro import picture

        return picture.draw(self, state, viewer)
