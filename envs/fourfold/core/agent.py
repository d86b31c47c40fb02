"""The Agent protocol, and how a stored agent is loaded."""

import os
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from fourfold.arrays import Array

BASELINES = ("random", "greedy", "careful")
AnyPath = str | os.PathLike[str]


class Actor(Protocol):
    """Chooses actions from what the acting player sees. This is all that a user's own agent needs."""

    def act(self, observations: Array, action_masks: Array) -> Array:
        """Return a legal action for each row, as integers `[n]`.

        Args:
            observations: What each acting player sees, as int8 `[n, D]`.
            action_masks: Their legal actions, as int8 or bool `[n, A]`.
        """


class Player(Protocol):
    """Holds one seat of one game. It may also have `start(seat)`, and `watch(observation)` for after every step."""

    def choose(self, observation: Array, action_mask: Array) -> int | str:
        """Return a legal action: a number, or words that name one.

        Args:
            observation: What this player sees, as `[D]`.
            action_mask: Its legal actions, as `[A]`.
        """


@runtime_checkable
class Agent(Actor, Protocol):
    """Chooses actions for many games at once. An agent of your own needs only `act`.

    An agent that also has `evaluate(observations, action_masks)` can guide a search. It returns priors `[n, A]` and
    values in [-1, 1]: `[n]` for the acting player, or `[n, players]` for each seat in turn from the acting one.
    """

    def seed(self, seed: int | None) -> None:
        """Restart the agent's random stream.

        Args:
            seed: Fixes its choices from now on. None gives fresh ones.
        """


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """How a stored network is loaded and played."""

    sample: bool = False
    #: Whether a model's file may run code: a pickle, or a network's factory.
    trust_code: bool = False
    device: str = "cpu"
    #: The statistics that SB3's `VecNormalize` saved, or "none" for a model that learned without.
    vecnormalize: AnyPath | None = None
