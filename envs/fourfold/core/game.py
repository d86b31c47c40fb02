"""What a game gives to the interfaces, agents and trainers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.agent import BASELINES, Agent
from fourfold.core.errors import FourfoldError, shown, whole_number
from fourfold.core.given_arrays import given_array
from fourfold.core.limits import MAX_BATCH, MAX_POSITION_CHARS
from fourfold.core.moves import DescribedMoves, Moves
from fourfold.core.options import Configurable
from fourfold.core.seeding import streams
from fourfold.core.status import FORFEITED, WON


class Field(NamedTuple):
    """A named part of the observation. Its values run from 0 to `high`."""

    name: str
    shape: tuple[int, ...]
    high: int = 1


def field_offsets(fields: tuple[Field, ...]) -> list[int]:
    """Return where each field starts, followed by the total size."""
    return [sum(math.prod(field.shape) for field in fields[:count]) for count in range(len(fields) + 1)]


class Rules(NamedTuple):
    """A game's compiled functions on one state. Generic loops close over these."""

    #: Begin a new game, dealing from the state's random stream.
    start: Callable[[State], None]
    #: Play an action that is in `state.legal`.
    apply: Callable[[State, int], None]
    #: Write all that one seat sees into an int8 row.
    observe: Callable[[State, int, Array], None]
    #: Rebuild a live state from the observation of its acting seat, which becomes seat 0. False if none fits.
    restore: Callable[[State, Array], bool]
    #: Deal afresh all that seat 0 cannot see.
    resample: Callable[[State], None]
    #: Hash what the acting seat knows.
    view_key: Callable[[State], Any]


class Tactics(NamedTuple):
    """The compiled functions behind a game's `greedy` and `careful`."""

    #: The bit set that `greedy` picks from, and +1 or -1 if those actions win or lose for certain, else 0.
    greedy_actions: Callable[[State], tuple[int, int]]
    careful_action: Callable[[State], int]


class Game(Configurable, ABC):
    """A game with its options. Instances do not change, and compare by name, version and options."""

    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int]
    gymnasium_name: ClassVar[str]
    #: Options that limit a game's length without changing how to play it.
    limit_options: ClassVar[tuple[str, ...]] = ()
    state_dtype: ClassVar[np.dtype[Any]]
    fields: ClassVar[tuple[Field, ...]]
    observation_size: ClassVar[int]
    #: A multiple of 16, at most 48.
    action_count: ClassVar[int]
    #: The most actions that are ever legal at once.
    max_legal: ClassVar[int]
    #: Two seats, no chance and nothing hidden, so that a search can prove results.
    perfect_information: ClassVar[bool]
    #: How many random actions open an evaluation game, and the words that reports use for it.
    opening_actions: ClassVar[int]
    opening_note: ClassVar[str]
    players: int

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def baselines(self) -> tuple[str, ...]:
        return BASELINES if self.tactics() else BASELINES[:1]

    def without_limits(self) -> Game:
        """Return this game as its players know it: with the unobserved time limits at their defaults."""
        return type(self)(**{name: value for name, value in self.options.items() if name not in self.limit_options})

    def new_states(self, count: int, seed: int | None = 0) -> Array:
        """Make states that hold the options and a random stream each, but no game yet."""
        states = np.zeros(whole_number("the number of states", count, 0, MAX_BATCH), self.state_dtype)
        states["rng"] = streams(seed, len(states))
        self.configure(states)
        return states

    def load(self, position: str, seed: int | None = 0, *, allow_finished: bool = False) -> Array:
        """Read a position text into an array of one state."""
        if not isinstance(position, str):
            raise FourfoldError(f"a position must be text, not {shown(position)}")
        if len(position) > MAX_POSITION_CHARS:
            raise FourfoldError(f"a position has at most {MAX_POSITION_CHARS:,} characters, not {len(position):,}")
        states = self.new_states(1, seed)
        try:
            self.read_position(position, states[0], allow_finished)
        except FourfoldError as error:
            raise FourfoldError(f"bad {self.title} position {shown(position, 100)}: {error}") from None
        return states

    def position(self, state: State) -> str:
        """Write a state as position text, hidden tiles included."""
        return self.write_position(self._record(state))

    def describe(self, state: State, action: int) -> str:
        """Put an action into words, such as `place on b3`."""
        action = whole_number("an action", action, 0, self.action_count - 1)
        return self.action_words(self._record(state), action)

    def rewards(self, state: State) -> list[float]:
        """Return what each seat is paid for the state's result."""
        state = self._record(state)
        sign = {WON: 1.0, FORFEITED: -1.0}.get(int(state["status"]))
        if sign is None:
            return [0.0] * self.players
        rewards = [-sign / (self.players - 1)] * self.players
        rewards[state["seat"]] = sign
        return rewards

    def views(self, observation: Array) -> dict[str, Array]:
        """Split `[..., observation_size]` into its named, shaped fields, without copying."""
        if not isinstance(observation, np.ndarray):
            observation = given_array("an observation", observation)
        if observation.shape[-1:] != (self.observation_size,):
            raise FourfoldError(
                f"a {self.title} observation has {self.observation_size} values; this has shape {observation.shape}"
            )
        offsets = field_offsets(self.fields)
        return {
            field.name: observation[..., start:stop].reshape(*observation.shape[:-1], *field.shape)
            for field, start, stop in zip(self.fields, offsets, offsets[1:], strict=False)
        }

    def observation_high(self) -> Array:
        return np.concatenate([np.full(math.prod(field.shape), field.high, np.int8) for field in self.fields])

    def lacks(self, part: str) -> FourfoldError:
        """Build the error for an optional part that this game does not have."""
        return FourfoldError(f"{self.title} has no {part}")

    # What a game must give. Import compiled code inside these methods, so that only games in use are loaded.

    @abstractmethod
    def rules(self) -> Rules: ...

    @abstractmethod
    def read_position(self, text: str, state: State, allow_finished: bool) -> None:
        """Fill a new state from a position text, or raise `FourfoldError` with the cause."""

    @abstractmethod
    def write_position(self, state: State) -> str: ...

    # What it may give.

    def configure(self, states: Array) -> None:
        """Write the options into new states."""

    def phase(self, state: State) -> str:
        """Name the phase of a live game."""
        return "play"

    def action_words(self, state: State, action: int) -> str:
        return f"play {action}"

    def moves(self) -> Moves:
        return DescribedMoves(self)

    def tactics(self) -> Tactics | None:
        return None

    def perfect_agent(self, seed: int | None) -> Agent:
        raise self.lacks("perfect agent; try mcts")

    def draw_text(self, state: State, viewer: int | None, colour: bool) -> str:
        """Draw a state in characters. With a `viewer`, show only what that seat may see."""
        raise self.lacks("text drawing")

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        """Draw a state as uint8 `[height, width, 3]`."""
        raise self.lacks("pictures")

    @classmethod
    def _option_word(cls) -> str:
        return f"{cls.name} option"

    def _record(self, state: State) -> State:
        """Return one of this game's states, which may come as the array of one that `load` gives."""
        if not isinstance(state, np.void | np.ndarray) or state.dtype != self.state_dtype or state.size != 1:
            raise FourfoldError(f"expected one {self.title} state, as from load(), not {shown(state)}")
        return state if isinstance(state, np.void) else state.flat[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.id, self.options) == (other.id, other.options)

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        options = ", ".join(f"{name}={shown(value)}" for name, value in self.changed_options.items())
        return f"{self.id} ({options})" if options else self.id

    def __repr__(self) -> str:
        return f"<Game {self}>"
