"""An array of games, with the checked operations on some of its rows that the interfaces share."""

from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from fourfold.agents.checks import SeatedAgent
from fourfold.agents.players import Place
from fourfold.core import Array, Game, limits, streams
from fourfold.core.checked_arrays import OwnsArrays
from fourfold.core.errors import FourfoldError, OrderError, quoted, whole_number
from fourfold.interfaces.illegal import IllegalActions
from fourfold.interfaces.loops import loops_for


def load_option(game: Game, options: Mapping[str, Any] | None) -> Array | None:
    """Load the position in a reset's options, if there is one. Other keys are ignored."""
    if options is not None and not isinstance(options, Mapping):
        raise FourfoldError(f'options must be a dict, such as {{"position": text}}, not {quoted(options)}')
    position = options.get("position") if options else None
    return None if position is None else game.load(position)


class GameArray(OwnsArrays):
    """`rows` arguments are int64 arrays of distinct, valid rows. With `positions`, each new game starts from one."""

    _prepared = ("loops",)

    def __init__(
        self, game: Game, size: int, seed: int | None, on_illegal: str | None, positions: Iterable[str] | None = None
    ) -> None:
        self.game = game
        self.size = whole_number("the number of games in a batch", size, 1, limits.MAX_BATCH)
        self.illegal = IllegalActions(game, on_illegal, self.size)
        self.states = game.new_states(self.size, seed)
        if isinstance(positions, Iterable) and not isinstance(positions, str | bytes):
            positions = tuple(islice(positions, limits.MAX_BATCH + 1))  # One too many is enough to be refused.
        self.position_texts = positions
        self.positions = game.new_states(0) if positions is None else game.load_positions(positions)
        self.all_rows = np.arange(self.size, dtype=np.int64)
        self.started = False
        self._acting_seats = np.full(self.size, -1, np.int64)
        self._prepare()

    def _prepare(self) -> None:
        self.loops = loops_for(self.game.rules(), self.game.action_count)
        #: By row and then by seat, the players in the games, each with the place of its instance.
        self._players: dict[int, dict[int, tuple[SeatedAgent, Place]]] = getattr(self, "_players", {})

    def seed(self, seed: int | None, rows: Array) -> None:
        self.states["rng"][rows] = streams(seed, self.size)[rows]

    def start(self, rows: Array, loaded: Array | None = None) -> None:
        """Begin new games, or copies of `loaded`, which is one state or one for each row. Each keeps its own stream."""
        if not self.started and len(rows) < self.size:
            raise OrderError("the first reset must include every row")
        self.started = True
        self.unseat_players(rows)
        if loaded is None:
            self.loops.start(self.states, rows, self.positions)
        else:
            own_streams = self.states["rng"][rows]
            self.states[rows] = loaded
            self.states["rng"][rows] = own_streams

    def play_opening(self, rows: Array, lengths: Array | int, act: Callable[[Array, Array], Array]) -> None:
        """Play `lengths` actions in each row, as `act` chooses them, or fewer if its game ends."""
        for step in range(int(np.max(lengths, initial=0))):
            live = rows[(self.states["legal"][rows] != 0) & (lengths > step)]
            if len(live):
                self.play(live, act(*self.look(live)))

    def require_started(self) -> None:
        if not self.started:
            raise OrderError("call reset() first")

    def check(self, rows: Array, actions: Array) -> None:
        """Check one action for each of `rows`. A masked one passes only if `on_illegal` lets it forfeit."""
        self.require_started()
        if len(actions) != len(rows):
            raise FourfoldError(f"expected {len(rows)} actions, got {len(actions)}")
        first_refused = self.loops.first_refused
        masked = first_refused(self.states, rows, actions, self.illegal.is_watching)
        if masked < 0:
            return
        index = first_refused(self.states, rows, actions, strict=False)
        if index >= 0:
            whole_number(f"the action in row {rows[index]}", actions[index], 0, self.game.action_count - 1)
            raise OrderError(f"the game in row {rows[index]} is over; reset it, or leave it out")
        row = rows[masked]
        self.illegal.admit(self.states[row], int(actions[masked]), row if self.size > 1 else None)

    def play(self, rows: Array, actions: Array) -> None:
        """Play an action in each of some live games. One that is masked or out of range forfeits."""
        self.loops.play(self.states, rows, actions)
        if self._players:
            self.show_players(rows.tolist())

    def seat_player(self, agent: SeatedAgent | None, row: int, taken: Container[int], slot: int | None = None) -> None:
        """If an agent is a player, start it in a game's seats that are not `taken`. A `slot` names its instances."""
        if agent and agent.is_player:
            seats = [seat for seat in range(self.game.players) if seat not in taken]
            places = {seat: (agent, (row if slot is None else slot, seat)) for seat in seats}
            self._players.setdefault(row, {}).update(places)
            for _, place in places.values():
                agent.tell("start", place, position=partial(self.position, row))

    def unseat_players(self, rows: Array) -> None:
        if self._players:
            for row in rows.tolist():
                self._players.pop(row, None)

    def show_players(self, rows: Iterable[int]) -> None:
        """Let each player in some games watch its own view."""
        for row in rows:
            for seat, (agent, place) in self._players.get(row, {}).items():
                seats = np.full(row + 1, seat)  # `look` finds the seat by the row's number.
                observations, _ = self.look(np.array([row]), seats)
                agent.tell("watch", place, observations[0], position=partial(self.position, row))

    def look(self, rows: Array, seats: Array | None = None) -> tuple[Array, Array]:
        """Return observations and bool masks for `seats[row]`, by default the seats to act."""
        observations = np.empty((len(rows), self.game.observation_size), np.int8)
        masks = np.empty((len(rows), self.game.action_count), np.bool_)
        self.loops.look(self.states, rows, self._acting_seats if seats is None else seats, observations, masks)
        return observations, masks

    def ask(self, agent: SeatedAgent, rows: Array) -> Array:
        """Return an agent's actions in some live games."""
        places = [self._acting_place(row) for row in rows] if agent.is_player else None
        observations, masks = self.look(rows)
        return agent.act(observations, masks, lambda index: self.position(rows[index]), places)

    def _acting_place(self, row: int) -> Place:
        _, place = self._players[row][self.states["seat"][row]]
        return place

    def position(self, row: int) -> str:
        self.require_started()
        return self.game.position(self.states[whole_number("row", row, 0, self.size - 1)])
