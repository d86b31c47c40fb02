"""An environment's arguments as attributes. Assigning one takes effect or raises, and is never just stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from fourfold.agents.specs import AgentLike
from fourfold.core import Actor, Game
from fourfold.core.errors import FourfoldError
from fourfold.interfaces.rendering import Renderer
from fourfold.interfaces.versus import Versus


class FixedArgumentError(FourfoldError, AttributeError):
    """An assignment to an argument that cannot change."""


def _unchangeable(name: str) -> FixedArgumentError:
    return FixedArgumentError(f"{name} cannot change once an environment is made; make another with {name}=...")


def fixed_property(name: str) -> property:
    """Return a property that reads an environment's `_arguments[name]`, and refuses to be assigned."""

    def refuse(_env: object, _value: object) -> None:
        raise _unchangeable(name)

    return property(lambda env: env._arguments[name], refuse)


class FixedArguments:
    """Shows the arguments that cannot change as attributes, and refuses to assign them."""

    _fixed: frozenset[str] = frozenset()

    def _fix(self, game: Game, **arguments: Any) -> None:
        """Keep the `game`, its options and some other `arguments` as they are from now on."""
        # An outside game's option may have the name of one of the environment's own attributes, which stays.
        options = {name: value for name, value in game.options.items() if not hasattr(self, name)}
        values = {"game": game, **options, **arguments}
        for name, value in values.items():
            setattr(self, name, value)
        self._fixed = frozenset(values)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed:
            raise _unchangeable(name)
        object.__setattr__(self, name, value)


class VersusArguments(FixedArguments):
    """Adds the arguments of a single-seat environment that can change."""

    game: Game
    _versus: Versus
    _renderer: Renderer
    _spec: EnvSpec | None = None

    def set_opponent(self, opponent: AgentLike) -> None:
        """Change the opponent, from its next action on.

        Args:
            opponent: Any agent, or its name.
        """
        self.set_opponents([opponent])

    def set_opponents(self, opponents: Sequence[AgentLike], weights: Sequence[float] | None = None) -> None:
        """Play against a pool. Each new game draws one opponent for all its other seats.

        Args:
            opponents: The agents, or their names.
            weights: How often each is drawn, beside the others. By default they are equal.
        """
        self._versus.set_opponents(opponents, weights)

    @property
    def opponents(self) -> tuple[Actor, ...]:
        """The agents of the pool. Assigning some calls `set_opponents`, with equal weights."""
        return tuple(opponent.agent for opponent in self._versus.opponents)

    @opponents.setter
    def opponents(self, opponents: Sequence[AgentLike]) -> None:
        self.set_opponents(opponents)

    @property
    def opponent(self) -> Actor | tuple[Actor, ...]:
        """The agent in the other seats, or all those of a pool. Assigning one calls `set_opponent`."""
        agents = self.opponents
        return agents[0] if len(agents) == 1 else agents

    @opponent.setter
    def opponent(self, opponent: AgentLike) -> None:
        self.set_opponent(opponent)

    @property
    def spec(self) -> EnvSpec | None:
        """Gymnasium's record of the arguments of `make`. A live SB3 model is kept as the agent made from it."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        # Gymnasium copies a spec, and torch cannot copy a model that has learned.
        if spec is not None and hasattr(spec.kwargs.get("opponent"), "get_vec_normalize_env"):
            spec = replace(spec, kwargs=spec.kwargs | {"opponent": self.opponent})
        self._spec = spec

    @property
    def seat(self) -> int | None:
        """The learner's seat in the games to come, or None if each draws one."""
        return self._versus.fixed_seat

    @seat.setter
    def seat(self, seat: int | None) -> None:
        self._versus.set_seat(seat)

    @property
    def random_openings(self) -> bool | None:
        """Whether the games to come begin with a random opening, or None if that depends on the opponent."""
        return self._versus.random_openings

    @random_openings.setter
    def random_openings(self, random_openings: bool | None) -> None:
        self._versus.set_random_openings(random_openings)

    @property
    def render_mode(self) -> str | None:
        return self._renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._renderer = self._renderer.with_mode(mode)
