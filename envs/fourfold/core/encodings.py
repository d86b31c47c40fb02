"""The other forms of an observation. Each is computed from the flat one alone, so it can show nothing more."""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.errors import FourfoldError, one_of
from fourfold.core.spaces import GameSpace
from fourfold.jit.bits import stack_words
from fourfold.jit.decorators import atomic, direct_call, unchecked

ENCODINGS = ("flat", "planes", "lookahead")


class Encoder:
    """Maps int8 observations `[..., D]` of a game to one of their forms, with values from `low` to `high`."""

    def __init__(self, game: Any, name: str) -> None:
        self.game = game
        self.name = one_of("observation", name, ENCODINGS)
        self.low = 0
        self.high = game.observation_high()
        if name == "planes":
            self._table = _plane_table(game)
            self._loop = _write_planes
            self.high = self.high[self._table[:, 0], None, None] * np.ones(game.board_shape, np.int8)
        elif name == "lookahead":
            rules = game.rules()
            self._table = game.without_limits().new_states(1)
            self._loop = _lookahead_loop(rules.restore, rules.observe, game.lookahead_rule(), game.observation_size)
            self.low = -1
            self.high = np.ones(game.action_count * game.lookahead_size, np.float32)
        self._call: Callable[..., None] | None = None

    def __call__(self, observations: Array) -> Array:
        """`observations` must be contiguous int8."""
        if self.name == "flat":
            return observations
        out = np.empty(observations.shape[:-1] + self.high.shape, self.high.dtype)
        arguments = observations.reshape(-1, self.game.observation_size), self._table, out.reshape(-1, self.high.size)
        if self._call is None:
            self._call = direct_call(self._loop, *arguments)
        self._call(*arguments)
        return out

    def checked(self, observations: Array) -> Array:
        """Encode observations `[n, D]` that no environment of this game need have written."""
        if self.name == "lookahead" and "players" in self.game.observed_options:
            shown = self.game.views(observations).get("players", self.game.players)
            others = np.setdiff1d(shown, self.game.players)
            if len(others):
                raise FourfoldError(
                    f"an observation of {others[0]} players has no lookahead in {self.game}, "
                    f"which has {self.game.players}; use the game with players={others[0]}"
                )
        return self(observations)

    def space(self, copies: int = 1) -> GameSpace:
        high = np.tile(self.high, copies)
        space = GameSpace(self.low, high, dtype=high.dtype.type)
        space.tag(self.game.id, self.game.changed_options, self.game.limit_options)
        return space

    def flat(self, rows: Array) -> Array | None:
        """Return the flat observations behind rows `[n, size]` of this form. `lookahead` cannot be undone: None."""
        if self.name == "flat":
            return rows
        if self.name == "lookahead":
            return None
        firsts = self._table[:, :1]
        is_board = self._table[:, 1:]
        sources = firsts + is_board * np.arange(self.high[0].size)  # The flat index behind each cell of each plane.
        _, first_copies = np.unique(sources, return_index=True)
        return rows[:, first_copies]

    def looks_raw(self, rows: Array) -> bool:
        """Tell whether rows `[n, size]` have the kind of values that this form has, whatever the game's options."""
        if self.name != "lookahead":
            return bool(((rows >= 0) & (rows == rows.round())).all())
        zeros = (self.game.action_count - self.game.max_legal) * self.game.lookahead_size  # Those of illegal actions.
        return bool(np.abs(rows).max() <= 1 and (rows == 0).sum(axis=1).min() >= zeros)

    def could_give(self, rows: Array) -> bool:
        """Tell whether rows `[n, size]` could be acting players' observations in this form."""
        flat = self.flat(rows)
        if flat is None:
            return self.looks_raw(rows)
        with contextlib.suppress(FourfoldError):
            self.game.states_from(flat)
            return np.array_equal(self(flat.astype(np.int8, order="C")).reshape(rows.shape), rows)
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.game, self.name)


def state_space(game: Any) -> GameSpace:
    """Return the space of all seats' flat observations, end to end."""
    return Encoder(game, "flat").space(copies=game.players)


def encoder_of_shape(game: Any, shape: object) -> Encoder | None:
    """Find the form that a model reads. No two forms of a game have one shape."""
    offered = {"flat": True, "planes": game.board_shape, "lookahead": game.lookahead_size}
    encoders = (Encoder(game, name) for name in ENCODINGS if offered[name])
    return next((encoder for encoder in encoders if list(encoder.high.shape) == shape), None)


def _plane_table(game: Any) -> Array:
    """Return `[planes, 2]`: each plane's first flat index, and whether it is a board.

    A board's field gives its own planes, and every other value fills one.
    """
    if not game.board_shape:
        raise game.lacks("planes observation")
    boards: list[tuple[int, bool]] = []
    filled: list[tuple[int, bool]] = []
    for indices in game.views(np.arange(game.observation_size)).values():
        if indices.shape[-2:] == game.board_shape:
            boards += [(plane[0], True) for plane in indices.reshape(-1, math.prod(game.board_shape))]
        else:
            filled += [(index, False) for index in indices.flat]
    return np.array(boards + filled, np.int64)


@unchecked
def _write_planes(observations: Array, table: Array, out: Array) -> None:
    cells = out.shape[1] // len(table)
    for row in range(len(out)):
        for index in range(len(table)):
            plane = out[row, index * cells :]
            first = table[index, 0]
            if table[index, 1]:
                for cell in range(cells):
                    plane[cell] = observations[row, first + cell]
            else:
                plane[:cells] = observations[row, first]


@functools.cache
def _lookahead_loop(
    restore: Callable[..., bool], observe: Callable[..., None], lookahead: Callable[[State, Array], None], size: int
) -> Callable[..., None]:
    new_observation = stack_words(size, np.int8)

    @atomic
    def write_lookahead(observations: Array, scratch: Array, out: Array) -> None:
        """The view of a player who is not to act gives zeros."""
        again = new_observation()
        for row in range(len(out)):
            out[row] = 0
            if restore(scratch[0], observations[row]):
                observe(scratch[0], 0, again)
                differs = False
                for index in range(size):
                    differs |= again[index] != observations[row, index]
                if not differs:
                    lookahead(scratch[0], out[row])

    return write_lookahead
