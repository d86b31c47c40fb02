"""What a game gives to the interfaces, agents and trainers."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.agent import BASELINES, Agent
from fourfold.core.checked_arrays import given_array, small_integers
from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, whole_number
from fourfold.core.limits import MAX_BATCH, MAX_GAME_STEPS, MAX_POSITION_CHARS
from fourfold.core.moves import DescribedMoves, Moves
from fourfold.core.options import Configurable
from fourfold.core.replies import HOW_TO_ANSWER, read_reply
from fourfold.core.seeding import checked_seed, streams
from fourfold.core.status import COMMON_FIELDS, LIVE, is_legal, legal_actions, payments


class Field(NamedTuple):
    """A named part of the observation."""

    #: Its key in `Game.views`.
    name: str
    #: The shape of its array there.
    shape: tuple[int, ...]
    #: Its greatest value. The least is 0.
    high: int = 1


def field_offsets(fields: tuple[Field, ...]) -> list[int]:
    """Return where each field starts, followed by the total size."""
    return list(accumulate((math.prod(field.shape) for field in fields), initial=0))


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
    #: Tell whether the other rules are safe on a caller's state, which it may change. The second is a new game.
    is_valid: Callable[[State, State], bool]


class Tactics(NamedTuple):
    """The compiled functions behind a game's `greedy` and `careful`."""

    #: Takes a state. It returns the actions that `greedy` picks from, as a bit set, and their outcome. That is +1 or
    #: -1 if they win or lose for certain, and otherwise 0.
    greedy_actions: Callable[[State], tuple[int, int]]
    #: Takes a state, and returns the action that `careful` plays there.
    careful_action: Callable[[State], int]


#: The registered games, by name.
GAMES: dict[str, type[Game]] = {}
#: What to use in place of arguments that other environments take.
_INSTEAD = {
    "max_cycles": "only the AEC environment takes it; give gymnasium.make max_episode_steps instead",
    "max_episode_steps": 'gymnasium.make takes it, and make_vec with vectorization_mode="sync"; AEC takes max_cycles',
    "seed": "give it to reset(seed=...)",
}


class Game(Configurable, ABC):
    """A game's rules and options, as from `fourfold.game`. It holds no position, and does not change.

    It has the attributes `options`, `players`, `observation_size` (D) and `action_count` (A).
    """

    name: ClassVar[str]
    action_count: ClassVar[int]
    fields: ClassVar[tuple[Field, ...]]
    #: The state's own fields, as for `np.dtype`. Every state also has `rng`, `legal`, `seat` and `status`.
    state_fields: ClassVar[Sequence[tuple[Any, ...]]]

    version: ClassVar[int] = 0
    players: int = 2
    #: Two seats, no chance and nothing hidden, so that a search can prove results.
    perfect_information: ClassVar[bool] = False
    #: Options that limit a game's length without changing how to play it.
    limit_options: ClassVar[tuple[str, ...]] = ()
    #: Options that the observation shows, so that an agent made for one value can still play another.
    observed_options: ClassVar[tuple[str, ...]] = ()
    #: How many random actions open an evaluation game.
    opening_actions: ClassVar[int] = 0
    #: Rows and columns. The fields whose shapes end so are the boards of the `planes` observation.
    board_shape: ClassVar[tuple[int, ...]] = ()
    #: How many numbers the static method `lookahead(state, out)` writes for each action.
    lookahead_size: ClassVar[int] = 0

    # These follow from the above, unless a game sets them.
    title: ClassVar[str]
    gymnasium_name: ClassVar[str]
    state_dtype: ClassVar[np.dtype[Any]]
    observation_size: ClassVar[int]
    #: The most actions that are ever legal at once.
    max_legal: ClassVar[int]
    #: How reports say that evaluation games begin.
    opening_note: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        own = vars(cls)
        derived: dict[str, Any] = {}
        if isinstance(own.get("name"), str):
            derived["title"] = cls.name.title()
            derived["gymnasium_name"] = cls.name.title().replace("-", "")
            derived["_option_word"] = f"{cls.name} option"
        if "action_count" in own:
            derived["max_legal"] = cls.action_count
        if "opening_actions" in own or not hasattr(cls, "opening_note"):
            start = f"{cls.opening_actions} random actions" if cls.opening_actions else "a new game"
            derived["opening_note"] = f"each deal starts from {start}"
        try:
            if "fields" in own:
                derived["observation_size"] = field_offsets(cls.fields)[-1]
            if "state_fields" in own:
                derived["state_dtype"] = np.dtype([*COMMON_FIELDS, *cls.state_fields], align=True)
        except (AttributeError, TypeError, ValueError) as error:
            raise FourfoldError(f"{cls.__name__} has bad fields or state_fields: {error}") from None
        for name in derived.keys() - own.keys():
            setattr(cls, name, derived[name])

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def baselines(self) -> tuple[str, ...]:
        return BASELINES if self.tactics() else ("random",)

    @property
    def default_opponent(self) -> str:
        return "greedy" if "greedy" in self.baselines else "random"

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
        """Read a position into an array of one state.

        Args:
            position: The position's text.
            seed: Fixes the tiles that the game will draw.
            allow_finished: Accept the position of a finished game, which is otherwise refused.
        """
        states = self.new_states(1, seed)
        self._read(position, states[0], allow_finished)
        return states

    def load_positions(self, positions: Iterable[str], seed: int | None = 0) -> Array:
        """Read positions into an array of states.

        Args:
            positions: One or more texts of live games.
            seed: Fixes the tiles that the games will draw.
        """
        if isinstance(positions, str | bytes) or not isinstance(positions, Iterable):
            raise FourfoldError(f"positions must be a list of position texts, not {quoted(positions)}")
        texts = list(islice(positions, MAX_BATCH + 1))
        states = self.new_states(whole_number("the number of positions", len(texts), 1, MAX_BATCH), seed)
        for text, state in zip(texts, states, strict=True):
            self._read(text, state, allow_finished=False)
        return states

    def states_from(self, observations: Any, seed: int | None = 0) -> Array:
        """Rebuild states from observations, and nothing else.

        Each acting player becomes seat 0. What they cannot see is dealt uniformly, afresh for each row.

        Args:
            observations: The acting players' flat observations, `[n, D]`.
            seed: Fixes the deals.
        """
        observations = small_integers("observations", observations, self.observation_size)
        return self.checked_states(self.restored_states(self.new_states(1, seed), observations))

    def checked_states(self, states: Any) -> Array:
        """Return a copy of a caller's states, which must all be ones that this game can be in."""
        from fourfold.core.states import as_blocks, checking_loop

        if not isinstance(states, np.ndarray | np.void) or states.dtype != self.state_dtype or states.ndim > 1:
            raise FourfoldError(f"expected an array of {self.title} states, as from get_states(), not {quoted(states)}")
        own = as_blocks(np.atleast_1d(states)).copy().view(self.state_dtype)
        rules = self.rules()
        first_invalid = checking_loop(rules.start, rules.is_valid, self.action_count)
        row = first_invalid(own, self.new_states(1), self.players)
        if row >= 0:
            raise FourfoldError(f"state {row} is not one that {self} can be in: it is damaged, or has other options")
        return own

    def restored_states(self, blank: Array, observations: Array, masks: Array | None = None) -> Array:
        """Rebuild the acting players' states. `blank` is one new state, whose random stream deals what is hidden."""
        from fourfold.core.states import restoring_loop

        states = np.empty(len(observations), self.state_dtype)
        scratch = np.empty(self.observation_size, np.int8)
        given_masks = np.empty((0, 0), np.bool_) if masks is None else masks
        rules = self.rules()
        restore_rows = restoring_loop(rules.restore, rules.observe, self.action_count)
        row = restore_rows(blank, observations, given_masks, states, scratch)
        if row >= 0:
            what = "an observation" if masks is None else "an observation and action mask"
            raise FourfoldError(f"row {row} is not {what} that {self} shows to the player who is to act")
        return states

    def random_symmetry(self, observations: Any, seed: int | None = 0) -> tuple[Array, Array]:
        """Return `images, action_map`: each observation under a random symmetry of its own.

        Action `a` of row `i` becomes `action_map[i, a]`.

        Args:
            observations: Flat observations, `[n, D]`.
            seed: Fixes the symmetries.
        """
        given = given_array("observations", observations)
        random = np.random.default_rng(checked_seed(seed))
        images, action_map = self.random_images(small_integers("observations", given, self.observation_size), random)
        return images.astype(given.dtype, copy=False), action_map

    def encode(self, observations: Any, name: str) -> Array:
        """Turn observations into another form, as an environment does.

        Args:
            observations: Flat observations, `[n, D]`.
            name: The form: "planes" or "lookahead".
        """
        from fourfold.core.encodings import Encoder

        return Encoder(self, name).checked(small_integers("observations", observations, self.observation_size))

    def show(self, observation: Any) -> str:
        """Put an observation into text, with the legal actions as `read_action` reads them.

        Args:
            observation: The acting player's flat observation, or the AEC environment's dict that holds it.
        """
        state = self._seen(observation)
        legal = [self.action_words(state, action) for action in legal_actions(state)]
        lines = (
            f"{self.title}. You are player_0, and seats are counted from you.",
            self.draw_text(state, 0, False),
            f"{self.moves().task(state)}. Legal actions: {'; '.join(dict.fromkeys(legal))}",
        )
        return "\n".join(lines)

    def rules_text(self) -> str:
        """Return the rules, the options in force and the notation of moves in plain words, as for a prompt."""
        lines = [f"{self.title}, for {self.players} players.", self.moves().HELP]
        for name, option in self.declared().items():
            value = self.options[name]
            if name == "players" or value is False:
                continue
            shown = " ".join(value) if isinstance(value, list) else value
            lines.append(f"{name} = {shown}: {option.help}")
        return "\n".join(lines)

    def read_action(self, observation: Any, text: str) -> int:
        """Return the legal action that a text states, or raise a `FourfoldError` that says why not and how to answer.

        Text inside tags such as `<think>` is dropped first. A move is never guessed from prose.

        Args:
            observation: The acting player's flat observation, or the AEC environment's dict that holds it.
            text: One move, or a reply that ends with "Answer:" and one, or a JSON object with a `move`.
        """
        state = self._seen(observation)
        moves = self.moves()
        if not isinstance(text, str):
            raise FourfoldError(f"a reply must be text, not {quoted(text)}")
        try:
            action = read_reply(text, lambda move: moves.parse(state, move))
        except FourfoldError as error:
            raise FourfoldError(f"{error} {HOW_TO_ANSWER}") from None
        if not is_legal(state, action):
            raise FourfoldError(f"{moves.refusal(state, action)} {HOW_TO_ANSWER}")
        return action

    def position(self, state: State) -> str:
        """Write a state as position text, hidden tiles included.

        Args:
            state: One state, as from `load`.
        """
        return self.write_position(self._record(state))

    def describe(self, state: State, action: int) -> str:
        """Put an action into words, such as "place on b3".

        Args:
            state: The state in which it is played, as from `load`.
            action: Its number. It need not be legal.
        """
        action = whole_number("an action", action, 0, self.action_count - 1)
        return self.action_words(self._record(state), action)

    def rewards(self, state: State) -> list[float]:
        """Return what each seat is paid for a game's result.

        Args:
            state: One state, as from `load`. A live one pays nothing.
        """
        state = self._record(state)
        return payments(int(state["status"]), int(state["seat"]), self.players)

    def views(self, observation: Array) -> dict[str, Array]:
        """Split an observation into its named and shaped fields, without copying.

        Args:
            observation: A flat observation `[D]`, or a batch of them `[..., D]`.
        """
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

    def steps_allowed(self) -> Iterator[int]:
        """Count the steps of a loop that plays until games end, and raise if they never do."""
        yield from range(MAX_GAME_STEPS)
        raise FourfoldError(f"a game of {self} has not ended after {MAX_GAME_STEPS:,} steps")

    def lacks(self, part: str) -> FourfoldError:
        """Build the error for an optional part that this game does not have."""
        return FourfoldError(f"{self.title} has no {part}")

    # What a game must give. Import compiled code inside these methods, so that only games in use are loaded.

    def rules(self) -> Rules:
        """By default, compile the static methods that are named as the fields of `Rules`."""
        from fourfold.core.states import compiled_rules

        return Rules(**compiled_rules(type(self), Rules._fields, self.observation_size))

    @abstractmethod
    def read_position(self, text: str, state: State, allow_finished: bool) -> None:
        """Fill a new state from a position text, or raise `FourfoldError` with the cause."""

    @abstractmethod
    def write_position(self, state: State) -> str: ...

    # What it may give.

    def configure(self, states: Array) -> None:
        """Write the options into new states."""

    def phase(self, state: State) -> str:
        """Name the phase that a game is in.

        Args:
            state: The state of a live game, as from `load`.
        """
        return "play"

    def action_words(self, state: State, action: int) -> str:
        return f"play {action}"

    def moves(self) -> Moves:
        return DescribedMoves(self.action_words, self.action_count)

    def tactics(self) -> Tactics | None:
        return None

    def lookahead_rule(self) -> Callable[[State, Array], None]:
        """Return a compiled function that writes each legal action's numbers, from -1 to 1, into a zeroed row."""
        from fourfold.core.states import compiled_rules

        if not self.lookahead_size:
            raise self.lacks("lookahead observation")
        compiled = compiled_rules(type(self), ("observe", "lookahead"), self.observation_size)
        return compiled["lookahead"]

    def random_images(self, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
        """Do the work of `random_symmetry`, on checked int8 observations."""
        raise self.lacks("symmetries")

    def perfect_agent(self, seed: int | None) -> Agent:
        raise self.lacks("perfect agent; try mcts")

    def draw_text(self, state: State, viewer: int | None, colour: bool) -> str:
        """Draw a state in characters. With a `viewer`, show only what that seat may see."""
        raise self.lacks("text drawing")

    def draw_picture(self, state: State, viewer: int | None) -> Array:
        """Draw a state as uint8 `[height, width, 3]`."""
        raise self.lacks("pictures")

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        for name, advice in _INSTEAD.items():
            if name in values and name not in cls.declared():
                raise FourfoldError(f"{name} is no option of {cls.name}: {advice}")
        return super().checked(values)

    def _read(self, position: str, state: State, allow_finished: bool) -> None:
        if not isinstance(position, str):
            raise FourfoldError(f"a position must be text, not {quoted(position)}")
        if len(position) > MAX_POSITION_CHARS:
            raise FourfoldError(f"a position has at most {MAX_POSITION_CHARS:,} characters, not {len(position):,}")
        with prefixed_errors(f"bad {self.title} position {quoted(position, 100)}"):
            self.read_position(position, state, allow_finished)
            if state["status"] != LIVE and not allow_finished:
                raise FourfoldError("the game is finished")

    def _seen(self, observation: Any) -> State:
        """Return the state behind one observation, which may come in the AEC environment's dict."""
        values = observation.get("observation") if isinstance(observation, dict) else observation
        array = given_array("an observation", values)
        if array.shape != (self.observation_size,):
            raise FourfoldError(f"an observation must have shape [{self.observation_size}], not {list(array.shape)}")
        return self.states_from(array[None])[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A game defined in a script reaches a worker process only as a pickle, and is then looked up by name there.
        GAMES.setdefault(self.name, type(self))
        vars(self).update(state)

    def _record(self, state: State) -> State:
        """Return one of this game's states, which may come as the array of one that `load` gives."""
        if not isinstance(state, np.void | np.ndarray) or state.dtype != self.state_dtype or state.size != 1:
            raise FourfoldError(f"expected one {self.title} state, as from load(), not {quoted(state)}")
        return state if isinstance(state, np.void) else state.flat[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.id, self.options) == (other.id, other.options)

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        options = ", ".join(f"{name}={quoted(value)}" for name, value in self.changed_options.items())
        return f"{self.id} ({options})" if options else self.id

    def __repr__(self) -> str:
        return f"<Game {self}>"
