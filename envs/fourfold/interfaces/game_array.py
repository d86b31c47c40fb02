"""An array of games, with the checked operations on some of its rows that the batched interfaces share."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, NotIntegerError, OrderError, whole_number
from fourfold.core.game import Game
from fourfold.core.given_arrays import given_array
from fourfold.core.limits import MAX_BATCH
from fourfold.core.seeding import streams
from fourfold.interfaces.illegal import IllegalActions
from fourfold.interfaces.loops import Loops, loops_for


def integer_array(name: str, values: Any) -> Array:
    """Return a flat, contiguous, writable int64 array, refusing whatever is not integers."""
    array = given_array(name, values)
    if array.ndim != 1:
        raise FourfoldError(f"{name} must have one dimension, not shape {array.shape}")
    if array.dtype.kind not in "iu" and array.size:
        raise NotIntegerError(f"{name} must be integers, not {array.dtype}")
    return array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)


class GameArray:
    """`rows` arguments are int64 arrays of distinct, valid rows."""

    def __init__(self, game: Game, size: int, seed: int | None, on_illegal: str) -> None:
        self.game = game
        self.size = whole_number("the number of games in a batch", size, 1, MAX_BATCH)
        self.illegal = IllegalActions(game, on_illegal)
        self.states = game.new_states(self.size, seed)
        self.all_rows = np.arange(self.size, dtype=np.int64)
        self.started = False
        self._acting_seats = np.full(self.size, -1, np.int64)

    @functools.cached_property
    def loops(self) -> Loops:
        return loops_for(self.game.rules(), self.game.action_count)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "loops"}

    def seed(self, seed: int | None, rows: Array) -> None:
        self.states["rng"][rows] = streams(seed, self.size)[rows]

    def start(self, rows: Array, loaded: Array | None = None) -> None:
        """Begin new games, or copies of one `loaded` state that keep their own random streams."""
        if not self.started and len(rows) < self.size:
            raise OrderError("the first reset must include every row")
        self.started = True
        if loaded is None:
            self.loops.start(self.states, rows)
        else:
            own_streams = self.states["rng"][rows]
            self.states[rows] = loaded
            self.states["rng"][rows] = own_streams

    def require_started(self) -> None:
        if not self.started:
            raise OrderError("call reset() first")

    def check(self, rows: Array, actions: Array) -> None:
        """Raise unless all `actions`, one for each of `rows`, may be played or may forfeit."""
        self.require_started()
        first_refused = self.loops.first_refused
        masked = first_refused(self.states, rows, actions, self.illegal.watching)
        if masked < 0:
            return
        if (index := first_refused(self.states, rows, actions, False)) >= 0:
            whole_number(f"the action in row {rows[index]}", actions[index], 0, self.game.action_count - 1)
            raise OrderError(f"the game in row {rows[index]} is over; reset it, or leave it out")
        self.illegal.meet(self.states[rows[masked]], int(actions[masked]), rows[masked] if self.size > 1 else None)

    def play(self, rows: Array, actions: Array) -> None:
        """Play actions that are in range, in live games. A masked one forfeits."""
        self.loops.play(self.states, rows, actions)

    def look(self, rows: Array, seats: Array | None = None) -> tuple[Array, Array]:
        """Return observations and bool masks for `seats[row]`, by default the seats to act."""
        observations = np.empty((len(rows), self.game.observation_size), np.int8)
        masks = np.empty((len(rows), self.game.action_count), np.bool_)
        self.loops.look(self.states, rows, self._acting_seats if seats is None else seats, observations, masks)
        return observations, masks

    def position(self, row: int) -> str:
        self.require_started()
        return self.game.position(self.states[whole_number("row", row, 0, self.size - 1)])
