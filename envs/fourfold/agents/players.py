"""Players: objects with `choose`, each of which holds one seat of one game from its start to its end."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fourfold.core import Array, Game, child_seed
from fourfold.core.errors import FourfoldError, failing_as, quoted

#: A game's row and a seat.
Place = tuple[int, int]


def is_player(agent: object) -> bool:
    if isinstance(agent, type | np.ndarray | np.generic):  # NumPy's `choose` is another matter.
        return False
    return callable(getattr(agent, "choose", None)) and not hasattr(agent, "act")


class NoActionError(FourfoldError):
    """A player's answer is no action. The message is appended to the player's name."""


class Players:
    """Acts as one agent, through an instance of a player for each place. `make(seed=...)` gives a new instance."""

    def __init__(self, make: Callable[..., Any], name: str, game: Game, seed: int | None) -> None:
        self.make = make
        self.name = name
        self.game = game
        self._read_action = game.read_action
        self._instances: dict[Place, Any] = {}
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Games to come get new instances, unless the player has a `seed` method of its own."""
        self._seed = seed
        self._stale = set(self._instances)

    def start(self, place: Place) -> None:
        seed = child_seed(self._seed, *place)
        player = self._instances.get(place)
        if player is None or place in self._stale:
            if not callable(getattr(player, "seed", None)):
                player = self.make(seed=seed)
                if any(player is other for own, other in self._instances.items() if own != place):
                    raise FourfoldError("its factory must make a new player each time, since each holds one seat")
            self._instances[place] = player
            self._stale.discard(place)
            _call(player, "seed", seed)
        _call(player, "start", place[1])

    def watch(self, place: Place, observation: Array) -> None:
        _call(self._instances[place], "watch", observation)

    def act(self, observations: Array, action_masks: Array, places: Sequence[Place] | None = None) -> list[int]:
        """Without `places`, each row is a new game."""
        actions = []
        for row, (observation, mask) in enumerate(zip(observations, action_masks, strict=True)):
            if places is None:
                self.start((0, 0))
            place = places[row] if places else (0, 0)
            answer = self._instances[place].choose(observation.copy(), mask)
            if isinstance(answer, str):
                try:
                    answer = self._read_action(observation, answer)
                except FourfoldError as error:
                    raise NoActionError(f"answered {quoted(answer)} ({error})") from None
            if np.shape(answer) or np.asarray(answer).dtype.kind not in "iu":
                raise NoActionError(f"must answer with an action's number or in words, not {quoted(answer)},")
            actions.append(int(answer))
        return actions


def _call(player: Any, method: str, *arguments: Any) -> Any:
    """Only `choose` is required."""
    if callable(function := getattr(player, method, None)):
        return function(*arguments)
    return None


def copy_of(player: object, seed: int) -> object:
    """Copy a player that was given as an object, so that the caller's own never changes."""
    advice = "give a class that is called with (game, seed) instead"
    with failing_as("each seat needs a copy, and none can be made:", advice=advice):
        return copy.deepcopy(player)
