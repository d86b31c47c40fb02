"""What the training loop needs from an algorithm, and the steps that the algorithms share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fourfold.agents.checks import CheckedAgent
from fourfold.core import Array
from fourfold_lab.models.networks import IMPOSSIBLE, Network, require_finite, torch_device
from fourfold_lab.trainers.settings import Settings


class Improvement(NamedTuple):
    steps: int
    games: int
    metrics: dict[str, float]


class Matchup(NamedTuple):
    """Whom the learner plays, and from where."""

    #: Agents that replace self-play, and how often each is drawn; evenly without weights.
    opponents: Sequence[CheckedAgent] = ()
    weights: Sequence[float] | None = None
    #: Position texts, from one of which every game starts.
    positions: list[str] | None = None
    #: The agents in the pool of self-play.
    baselines: Sequence[CheckedAgent] = ()


class Learner(ABC):
    """Whatever a learner enters on `resources` is closed when training ends."""

    def __init__(self, network: Network, settings: Settings, **adam_options: Any) -> None:
        self.network = network.to(torch_device(settings.device)).eval()
        fused = all(parameter.is_floating_point() for parameter in network.parameters())
        self.optimiser = torch.optim.AdamW(network.parameters(), settings.learning_rate, fused=fused, **adam_options)
        self.resources = ExitStack()
        # glibc reuses freed blocks only up to the largest size that it has seen freed, and maps fresh pages for larger
        # ones. Without this block, page faults take a third of a board network's time.
        np.empty(30 * 2**20, np.uint8)

    @abstractmethod
    def improve(self, progress: float, stop: Callable[[], bool]) -> Improvement | None:
        """Play and learn once, with `progress` of the budget spent. None if `stop` cut it short, changing nothing."""

    @contextmanager
    def learning(self, learning_rate: float) -> Iterator[None]:
        """Put the network in training mode for some gradient steps. It plays in evaluation mode."""
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate
        self.network.train()
        try:
            yield
        finally:
            self.network.eval()

    def descend(self, loss: Tensor, max_grad_norm: float) -> None:
        require_finite(loss)
        self.optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), max_grad_norm)
        self.optimiser.step()

    def state(self) -> dict[str, Array]:
        """Return all that a resumed run needs besides the network's weights."""
        return {
            f"optimiser/{index}/{name}": tensor.cpu().numpy()
            for index, moments in self.optimiser.state_dict()["state"].items()
            for name, tensor in moments.items()
        }

    def restore(self, state: dict[str, Array]) -> None:
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in entries_under("optimiser", state).items():
            index, name = key.split("/")
            # The fused step walks through memory, so a moment must be laid out as its parameter is.
            stored, parameter = torch.tensor(array), self.optimiser.param_groups[0]["params"][int(index)]
            moment = stored if name == "step" else torch.empty_like(parameter).copy_(stored.view(parameter.shape))
            moments.setdefault(int(index), {})[name] = moment
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def log_policy(network: Network, encoded: Array, masks: Array) -> tuple[Tensor, Tensor]:
    """Return the actions' log probabilities `[n, A]`, and the values `[n, 1]` or `[n, players]`."""
    inputs, legal = (torch.from_numpy(array).to(network.device) for array in (encoded, masks))
    logits, values = network.heads(inputs, legal)
    return logits.masked_fill(~legal, IMPOSSIBLE).log_softmax(dim=1), values


def entropy_of(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(dim=1).mean()


def entries_under(prefix: str, state: dict[str, Array]) -> dict[str, Array]:
    """Return the entries named `prefix/…`, without the prefix."""
    return {key[len(prefix) + 1 :]: array for key, array in state.items() if key.startswith(f"{prefix}/")}
