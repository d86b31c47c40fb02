"""What the training loop needs from an algorithm, and the steps that the algorithms share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fourfold.agents.checks import CheckedAgent
from fourfold.core import Array
from fourfold_lab.models.networks import IMPOSSIBLE, Network, require_finite, torch_device

Metrics = dict[str, float]


@dataclass(frozen=True)
class Improvement:
    """What one round of playing and learning adds to a run."""

    steps: int
    games: int
    metrics: Metrics


@dataclass(frozen=True)
class Matchup:
    """Whom the learner plays, and from where."""

    #: The agents that replace self-play.
    against: Sequence[CheckedAgent] = ()
    #: The agents in the pool of self-play.
    baselines: Sequence[CheckedAgent] = ()
    #: Position texts, from one of which every game starts.
    positions: list[str] | None = None


class Learner(ABC):
    """Whatever a learner enters on `resources` is closed when training ends."""

    def __init__(self, network: Network, *, device: str, weight_decay: float, adam_epsilon: float = 1e-8) -> None:
        self.network = network.to(torch_device(device)).eval()
        can_fuse = all(parameter.is_floating_point() for parameter in network.parameters())
        # Its rate is set by `learning`.
        self.optimiser = torch.optim.AdamW(
            network.parameters(), eps=adam_epsilon, weight_decay=weight_decay, fused=can_fuse
        )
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
        state = {}
        for index, moments in self.optimiser.state_dict()["state"].items():
            for name, tensor in moments.items():
                state[f"optimiser/{index}/{name}"] = tensor.cpu().numpy()
        return state

    def restore(self, state: dict[str, Array]) -> None:
        parameters = self.optimiser.param_groups[0]["params"]
        moments: dict[int, dict[str, Tensor]] = {}
        for key, array in entries_under("optimiser", state).items():
            index, name = key.split("/")
            parameter = parameters[int(index)]
            moment = torch.tensor(array)
            if name != "step":  # The fused step walks through memory, so a moment must be laid out as its parameter is.
                moment = torch.empty_like(parameter).copy_(moment.view(parameter.shape))
            moments.setdefault(int(index), {})[name] = moment
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def annealed(value: float, progress: float) -> float:
    """Let a value fall linearly to 5% as the budget is spent."""
    return value * (1 - 0.95 * min(progress, 1.0))


def mean_metrics(rows: Sequence[Metrics]) -> Metrics:
    """Average rows that have the same names."""
    if not rows:
        return {}
    return {name: sum(row[name] for row in rows) / len(rows) for name in rows[0]}


def tensor_for(network: Network, array: Array) -> Tensor:
    return torch.from_numpy(array).to(network.device)


def log_policy(network: Network, encoded: Array, masks: Array) -> tuple[Tensor, Tensor]:
    """Return the actions' log probabilities `[n, A]`, and the values `[n, 1]` or `[n, players]`."""
    legal = tensor_for(network, masks)
    logits, values = network.heads(tensor_for(network, encoded), legal)
    return logits.masked_fill(~legal, IMPOSSIBLE).log_softmax(dim=1), values


def entropy_of(log_probs: Tensor) -> Tensor:
    return -(log_probs.exp() * log_probs).sum(dim=1).mean()


def entries_under(prefix: str, state: dict[str, Array]) -> dict[str, Array]:
    """Return the entries named `prefix/…`, without the prefix."""
    return {key.removeprefix(f"{prefix}/"): array for key, array in state.items() if key.startswith(f"{prefix}/")}
