"""Many games stepped in one call, with every seat played by the caller."""

import copy
import threading
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from fourfold.core import Array, Game, find_game, limits
from fourfold.core.checked_arrays import OwnsArrays, integer_array
from fourfold.core.errors import FourfoldError, OrderError, quoted, whole_number
from fourfold.core.states import as_blocks
from fourfold.core.threads import run_tasks, usable_threads
from fourfold.interfaces.attributes import FixedArguments
from fourfold.interfaces.byte_arrays import ByteArrays
from fourfold.interfaces.game_array import GameArray
from fourfold.jit.decorators import direct_call

#: Below this much output, waking a thread costs more than it saves.
_BYTES_PER_THREAD = 1_500_000


class Step(NamedTuple):
    """What a batch returns, in new arrays. Without autoreset, a row's three flags stay set until it is reset."""

    #: What the seat to act sees, as int8 `[n, D]`.
    observation: Array
    #: Its legal actions, as bool `[n, A]`.
    action_mask: Array
    #: The seat to act, as int64 `[n]`.
    seat: Array
    #: Each seat's reward, as float32 `[n, players]`. It is paid on the step that ends a game.
    rewards: Array
    #: Whether the game was won, drawn or forfeited, as bool `[n]`.
    terminated: Array
    #: Whether the game reached its limit of turns, as bool `[n]`.
    truncated: Array
    #: Whether an illegal action ended the game, as bool `[n]`.
    forfeited: Array


class Batch(FixedArguments, OwnsArrays):
    """`fourfold.batch`: games that step together in one call, with every seat played by the caller.

    Args:
        game: A `Game` or its name.
        size: How many games there are, one in each row.
        seed: Fixes all games.
        autoreset: A step that ends a game gives its rewards and flags, and the next game's observation.
        on_illegal: What an illegal action does: "forfeit" the game, or "raise". By default it forfeits, but raises
            once most games have ended so.
        threads: The most threads that a large batch uses, by default one for each core, up to `OMP_NUM_THREADS`.
        positions: Texts of positions. Every game then starts from one of them.
        **options: The game's options, such as `players=3`.
    """

    _prepared = ("_lock", "_step_all")
    game: Game
    size: int

    def __init__(
        self,
        game: Game | str,
        size: int,
        seed: int | None = None,
        *,
        autoreset: bool = True,
        on_illegal: str | None = None,
        threads: int | None = None,
        positions: Iterable[str] | None = None,
        **options: Any,
    ) -> None:
        game = find_game(game, **options)
        threads = usable_threads() if threads is None else whole_number("threads", threads, 1, limits.MAX_THREADS)
        self._games = GameArray(game, size, seed, on_illegal, positions)
        self._fix(
            game, size=self._games.size, on_illegal=on_illegal, threads=threads, positions=self._games.position_texts
        )
        self.autoreset = bool(autoreset)
        self._observations = ByteArrays(self.size, game.observation_size)
        self._threads = max(1, min(threads, self.size * game.observation_size // _BYTES_PER_THREAD))
        # Each row's legal actions, side by side, so that checking a step need not walk through all the states.
        self._legal = np.zeros(self.size, np.int64)
        self._prepare()

    def _prepare(self) -> None:
        # A step releases the GIL. Two at once on the same states would corrupt them.
        self._lock = threading.RLock()
        self._step_all: Callable[..., None] | None = None

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __len__(self) -> int:
        return self.size

    def reset(self, seed: int | None = None, *, where: Any = None, position: str | None = None) -> Step:
        """Begin games.

        Args:
            seed: Restarts the random streams of these rows.
            where: The rows, as a bool mask or a list. By default all.
            position: The text of a position for these games to start from.
        """
        rows = self._rows(where)
        loaded = None if position is None else self.game.load(position)
        with self._lock:
            if seed is not None:
                self._games.seed(seed, rows)
            self._games.start(rows, loaded)
            return self._step(np.full(self.size, -1, np.int64))

    def step(self, actions: Any, where: Any = None) -> Step:
        """Play an action in each row. If any is refused, no game changes.

        Args:
            actions: One for each row of the batch, or for each chosen row.
            where: The rows that play, as a bool mask or a list. By default all.
        """
        games = self._games
        rows = self._rows(where)
        actions = integer_array("actions", actions)
        if len(actions) not in (games.size, len(rows)):
            expected = games.size if where is None else f"{len(rows)} or {games.size}"
            raise FourfoldError(f"expected {expected} actions, got {len(actions)}")
        with self._lock:
            if where is None:
                if not games.loops.all_legal(self._legal, actions):
                    games.check(rows, actions)
                step = self._step(actions)
            else:
                chosen = actions if len(actions) == len(rows) else actions[rows]
                games.check(rows, chosen)
                spread = np.full(games.size, -1, np.int64)
                spread[rows] = chosen
                step = self._step(spread)
            if games.illegal.is_counting:
                ended = np.count_nonzero((step.terminated | step.truncated)[rows])
                games.illegal.count(games=int(ended), forfeits=int(np.count_nonzero(step.forfeited[rows])))
            return step

    def get_states(self, where: Any = None) -> Array:
        """Copy states: records that hold everything, hidden tiles and random streams too.

        Args:
            where: The rows, as a bool mask or a list. By default all.
        """
        self._games.require_started()
        with self._lock:
            return as_blocks(self._games.states).take(self._rows(where)).view(self.game.state_dtype)

    def set_states(self, states: Any, where: Any = None) -> Step:
        """Go on from other states. If any is refused, nothing changes.

        Args:
            states: One for each chosen row, or one for all, as from `get_states`.
            where: The rows, as a bool mask or a list. By default all.
        """
        games = self._games
        rows = self._rows(where)
        states = self.game.checked_states(states)
        if len(states) not in (1, len(rows)):
            raise FourfoldError(f"expected one state or {len(rows)}, got {len(states)}")
        if not games.started and len(rows) < games.size:
            raise OrderError("the first reset or set_states must include every row")
        with self._lock:
            as_blocks(games.states)[slice(None) if where is None else rows] = as_blocks(states)
            games.started = True
            return self._step(np.full(games.size, -1, np.int64))

    def observe(self, seat: int) -> Array:
        """Return every row's observation `[n, D]` from one side, whoever is to act.

        Args:
            seat: The seat that looks, from 0.
        """
        self._games.require_started()
        seats = np.full(self.size, whole_number("seat", seat, 0, self.game.players - 1), np.int64)
        with self._lock:
            return self._games.look(self._games.all_rows, seats)[0]

    def position(self, row: int = 0) -> str:
        """Return one game's position text, which shows every hand.

        Args:
            row: The game's row, from 0.
        """
        return self._games.position(row)

    def _step(self, actions: Array) -> Step:
        games = self._games
        size = games.size
        game = games.game
        # Keywords would cost every step about half a microsecond.
        step = Step(
            self._observations.new(),  # observation
            np.empty((size, game.action_count), np.bool_),  # action_mask
            np.empty(size, np.int64),  # seat
            np.empty((size, game.players), np.float32),  # rewards
            np.empty(size, np.bool_),  # terminated
            np.empty(size, np.bool_),  # truncated
            np.empty(size, np.bool_),  # forfeited
        )
        arguments = ((games.states, games.positions, self._legal), actions, bool(self.autoreset), tuple(step))
        if self._step_all is None:
            self._step_all = direct_call(games.loops.step_all, 0, size, *arguments)
        if self._threads == 1:
            self._step_all(0, size, *arguments)
        else:
            bounds = [size * share // self._threads for share in range(self._threads + 1)]
            shares = (partial(self._step_all, first, stop, *arguments) for first, stop in pairwise(bounds))
            run_tasks(shares, self._threads)
        return step

    def _rows(self, where: Any) -> Array:
        if where is None:
            return self._games.all_rows
        if _is_mask(where):
            if np.shape(where) != (self.size,):
                raise FourfoldError(f"a `where` mask must have shape ({self.size},), not {np.shape(where)}")
            return np.flatnonzero(where)
        rows = integer_array("`where`", where)
        if len(rows) and (rows.min() < 0 or rows.max() >= self.size or len(np.unique(rows)) < len(rows)):
            raise FourfoldError(f"`where` must list distinct rows from 0 to {self.size - 1}, not {quoted(where)}")
        return rows


def _is_mask(where: Any) -> bool:
    if isinstance(where, list | tuple):
        return len(where) > 0 and all(isinstance(flag, bool | np.bool_) for flag in where)
    return bool(getattr(where, "dtype", None) == np.bool_)
