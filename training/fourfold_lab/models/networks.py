"""The networks, in torch."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.arrays import Array
from fourfold.core.errors import FourfoldError, shown
from fourfold.core.game import Game
from fourfold_lab.models.architectures import Architecture, network_kind
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.encoding import UNIT, Encoder

#: The logit of an action that is not legal.
IMPOSSIBLE = -1e8
#: How many numbers each action passes on to the value.
_SUMMARY = 16


class NotFiniteError(FourfoldError):
    """A network's weights, outputs or loss are NaN or infinite."""


def require_finite(*tensors: Tensor) -> None:
    if not all(torch.isfinite(tensor).all() for tensor in tensors):
        raise NotFiniteError("the network's numbers are NaN or infinite")


class Network(nn.Module, ABC):
    """Called as `logits, values = network(observations, action_masks)`, like a user's own module.

    Trainers call its two halves instead: `encode` once for each observation, and `heads` in every epoch.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        self.game, self.architecture = game, architecture
        #: Whether the values of the other seats were trained too. Otherwise they follow from the acting seat's.
        self.seat_values = False

    def encode(self, observations: Array) -> Array:
        """Compute the part that is not learned, from int8 `[n, D]`."""
        return observations

    @abstractmethod
    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits `[n, A]`, which the caller masks, and values `[n, 1]` or `[n, players]`, acting seat first."""

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.heads(self.encode_tensor(observations), action_masks)
        return logits.masked_fill(~action_masks, IMPOSSIBLE), values[:, 0]

    def encode_tensor(self, observations: Tensor) -> Tensor:
        return observations

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def assess(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        inputs = (torch.from_numpy(array).to(self.device) for array in (self.encode(observations), masks))
        logits, values = self.heads(*inputs)
        if not self.seat_values:  # The rewards sum to zero, so the other seats share the opposite of this one's value.
            others = self.game.players - 1
            values = values[:, :1].clamp(-1, 1) * values.new_tensor([1, *[-1 / others] * others])
        return logits, values

    def arrays(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.game, self.architecture, self.arrays(), self.seat_values)

    def load_arrays(self, weights: dict[str, Array]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


class SymmetricNetwork(Network):
    """One small MLP scores every legal action from that action's features, so all symmetries share its weights.

    The value is read from the actions' summaries, averaged by a learned attention.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        self._encoder = Encoder(game, architecture.features)
        width = architecture.width
        self.trunk = _stack(self._encoder.shape[1] - 1, width, architecture.depth, lambda: nn.ReLU(inplace=True))
        self.head = _linear(width, 2 + _SUMMARY, 1.0)
        self.value = nn.Sequential(_linear(_SUMMARY, 2 * _SUMMARY), nn.ReLU(), _linear(2 * _SUMMARY, game.players, 0.1))
        with torch.no_grad():
            self.head.weight[:2] *= 0.01

    def encode_tensor(self, observations: Tensor) -> Tensor:
        return torch.from_numpy(self.encode(observations.detach().to("cpu", torch.int8).numpy())).to(self.device)

    def encode(self, observations: Array) -> Array:
        return self._encoder(observations).reshape(len(observations), int(np.prod(self._encoder.shape)))

    def assess(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        logits, values = super().assess(observations, masks)
        require_finite(logits)
        if (wrong := ((logits > IMPOSSIBLE).cpu().numpy() != masks).any(axis=1)).any():
            raise FourfoldError(
                f"row {wrong.argmax()} is not an observation and action mask that {self.game} shows to the player "
                "who is to act"
            )
        return logits, values

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        count, (slots, row_size) = len(encoded), self._encoder.shape
        rows = encoded.reshape(count * slots, row_size)
        used = rows[:, 0].nonzero()[:, 0]
        rows = rows.index_select(0, used)
        scores = self.head(self.trunk(rows[:, 1:].float().mul_(1 / UNIT)))
        cells = used // slots * self.game.action_count + rows[:, 0].long() - 1
        logits = scores.new_full((count * self.game.action_count,), IMPOSSIBLE)
        logits = logits.index_copy(0, cells, scores[:, 0].clamp(min=IMPOSSIBLE / 2))
        attention = scores.new_full((count * slots,), IMPOSSIBLE).index_copy(0, used, scores[:, 1])
        weights = attention.view(count, slots).softmax(dim=1).view(-1).index_select(0, used)
        summary = scores.new_zeros(count, _SUMMARY).index_add(0, used // slots, scores[:, 2:] * weights[:, None])
        return logits.view(count, self.game.action_count), self.value(summary)


class MlpNetwork(Network):
    """The layers and initialisation of Stable-Baselines3's `MlpPolicy` on the raw observation, as a control."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        shape = (game.observation_size, architecture.width, architecture.depth, nn.Tanh)
        self.policy = _stack(*shape).append(_linear(architecture.width, game.action_count, 0.01))
        self.value = _stack(*shape).append(_linear(architecture.width, game.players, 1.0))

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        inputs = encoded.float()
        return self.policy(inputs), self.value(inputs)


class ModuleNetwork(Network):
    """Wraps a plain torch module: a game's board network, or a user's own."""

    def __init__(self, game: Game, architecture: Architecture, module: nn.Module) -> None:
        super().__init__(game, architecture)
        self.module = module

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.module(encoded.float(), masks)
        return logits, values[:, None]


def _linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _stack(inputs: int, width: int, depth: int, activation: Any) -> nn.Sequential:
    sizes = pairwise([inputs, *[width] * depth])
    return nn.Sequential(*(part for size in sizes for part in (_linear(*size), activation())))


def new_network(game: Game, architecture: Architecture, seed: int) -> Network:
    """Make a network with fresh weights, leaving torch's global generator as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return network_kind(architecture.network).build(game, architecture)


def restored_network(checkpoint: Checkpoint, game: Game | None = None) -> Network:
    """Make a checkpoint's network. Its declared sizes are checked against its tensors before any memory is taken."""
    with torch.device("meta"):
        network = network_kind(checkpoint.architecture.network).build(game or checkpoint.game, checkpoint.architecture)
    expected = {name: (tuple(tensor.shape), "float32") for name, tensor in network.state_dict().items()}
    found = {name: (array.shape, str(array.dtype)) for name, array in checkpoint.weights.items()}
    for name in sorted(expected.keys() | found.keys()):
        if expected.get(name) != found.get(name):
            raise FourfoldError(
                f"cannot load the checkpoint {checkpoint.path}: its tensor {shown(name)} is "
                f"{found.get(name, 'missing')}, but its architecture declares {expected.get(name, 'no such tensor')}"
            )
    network.load_state_dict({name: torch.tensor(array) for name, array in checkpoint.weights.items()}, assign=True)
    network.seat_values = checkpoint.seat_values
    return network


def torch_device(name: str) -> torch.device:
    """Return a device that works here."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name.lower())
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # torch raises many kinds here, AssertionError among them.
        raise FourfoldError(f"the device {shown(name)} cannot be used: {str(error).splitlines()[0][:120]}") from None
    return device
