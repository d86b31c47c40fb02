"""What the training loop needs from an algorithm."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch

from fourfold.arrays import Array
from fourfold_lab.models.networks import Network


class Improvement(NamedTuple):
    steps: int
    games: int
    metrics: dict[str, float]


class Matchup(NamedTuple):
    """Whom the learner plays, and from where."""

    #: Agents that replace self-play, and how often each is drawn; evenly without weights.
    opponents: Sequence[Any] = ()
    weights: Sequence[float] | None = None
    #: Position texts, from one of which every game starts.
    positions: list[str] | None = None


class Learner(ABC):
    """Made by `Settings.learner`. Whatever it enters on `resources` is closed when training ends."""

    network: Network
    optimiser: torch.optim.Optimizer
    resources: ExitStack

    @abstractmethod
    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        """Play and learn once, with `progress` of the budget spent. None if `stop` cut it short, changing nothing."""

    def state(self) -> dict[str, Array]:
        """Return all that a resumed run needs besides the network's weights."""
        return {
            f"optimiser/{index}/{name}": tensor.cpu().numpy()
            for index, moments in self.optimiser.state_dict()["state"].items()
            for name, tensor in moments.items()
        }

    def restore(self, state: dict[str, Array]) -> None:
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in under("optimiser", state).items():
            index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = torch.tensor(array)
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def under(prefix: str, state: dict[str, Array]) -> dict[str, Array]:
    """Return the entries named `prefix/…`, without the prefix."""
    return {key[len(prefix) + 1 :]: array for key, array in state.items() if key.startswith(f"{prefix}/")}
