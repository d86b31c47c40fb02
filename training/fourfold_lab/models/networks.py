"""The networks, in torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.agents.factories import Factory
from fourfold.core import Array, Game
from fourfold.core.errors import FourfoldError, error_text, failing_as, quoted
from fourfold_lab.kits import kit_for
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import IF_TRUSTED, Checkpoint
from fourfold_lab.models.network_agent import NotFiniteError, learned_values, sample_positions
from fourfold_lab.models.symmetric import IMPOSSIBLE as IMPOSSIBLE
from fourfold_lab.models.symmetric import SUMMARY_SIZE, UNIT, Encoder, require_own_masks

#: How many positions a checkpoint of a user's network remembers its answers to.
_PROBE_POSITIONS = 8
#: How much of an action's value goes into its logit. Values learn from every step, so this speeds the policy up.
_VALUE_IN_LOGIT = 4.0


def require_finite(*tensors: Tensor) -> None:
    if not all(torch.isfinite(tensor).all() for tensor in tensors):
        raise NotFiniteError("the network's numbers are NaN or infinite")


class Network(nn.Module, ABC):
    """Called as `logits, values = network(observations, action_masks)`, like a user's own module.

    Trainers call its two halves instead: `encode` once for each observation, and `heads` in every epoch.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__()
        self.game = game
        self.architecture = architecture
        #: Whether the values of the other seats were trained too. Otherwise they follow from the acting seat's.
        self.seat_values = False

    def encode(self, observations: Array) -> Array:
        """Compute the part that is not learned, from int8 `[n, D]`."""
        return observations

    def encode_tensor(self, observations: Tensor) -> Tensor:
        return observations

    @abstractmethod
    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits `[n, A]`, which the caller masks, and values `[n, 1]` or `[n, players]`, acting seat first."""

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        masks = action_masks.bool()
        logits, values = self.heads(self.encode_tensor(observations), masks)
        return _widened(logits).masked_fill(~masks, IMPOSSIBLE), values[:, 0]

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Answer as an agent does: with dropout off, BatchNorm's statistics fixed, and no gradient."""
        with torch.no_grad(), in_eval_mode(self):
            inputs = (torch.tensor(array, device=self.device) for array in (self.encode(observations), masks))
            logits, values = self.heads(*inputs)
        all_values = learned_values(values.float().cpu().numpy(), self.game.players, self.seat_values)
        return logits.float().cpu().numpy(), all_values

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def dtype(self) -> torch.dtype:
        return next(self.parameters()).dtype

    def arrays(self) -> dict[str, Array]:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_arrays(self, weights: dict[str, Array], assign: bool = False) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, assign=assign)

    def checkpoint(self) -> Checkpoint:
        probe = self.probe() if self.architecture.is_factory else None
        return Checkpoint(
            game=self.game,
            architecture=self.architecture,
            weights=self.arrays(),
            seat_values=self.seat_values,
            probe=probe,
        )

    def probe(self) -> list[float]:
        """Return its answers in a few fixed positions. They show whether the code behind the weights has changed."""
        observations, masks = sample_positions(self.game, _PROBE_POSITIONS)
        with seeded_torch(0):
            logits, values = self.predict(observations, masks)
        answers = np.concatenate([logits[masks], values[:, 0]])
        if not np.isfinite(answers).all():
            raise NotFiniteError(f"the network {self.architecture.network} gives NaN or infinite outputs")
        return [float(answer) for answer in answers]


class SymmetricNetwork(Network):
    """One small MLP scores every legal action from that action's features, so all symmetries share its weights.

    The value is read from the actions' summaries, averaged by a learned attention.
    """

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        self._encoder = Encoder(game, architecture.features)
        _, row_size = self._encoder.shape
        self.trunk = _stack(row_size - 1, architecture.width, architecture.depth, lambda: nn.ReLU(inplace=True))
        # For each action: its logit, its attention, and then its summary.
        self.head = linear(architecture.width, 2 + SUMMARY_SIZE, gain=1.0)
        self.value = nn.Sequential(
            linear(SUMMARY_SIZE, 2 * SUMMARY_SIZE),
            nn.ReLU(),
            linear(2 * SUMMARY_SIZE, game.players, gain=0.1),
        )
        with torch.no_grad():
            self.head.weight[:2] *= 0.01

    def encode(self, observations: Array) -> Array:
        return self._encoder(observations).reshape(len(observations), int(np.prod(self._encoder.shape)))

    def encode_tensor(self, observations: Tensor) -> Tensor:
        return torch.from_numpy(self.encode(outside_torch(observations))).to(self.device)

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        logits, values = super().predict(observations, masks)
        require_own_masks(self.game, logits, masks)
        return logits, values

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        count = len(encoded)
        slots, row_size = self._encoder.shape
        rows = encoded.reshape(count * slots, row_size)
        used = rows[:, 0].nonzero()[:, 0]
        rows = rows.index_select(0, used)
        scores = _widened(self.head(self.trunk(rows[:, 1:].to(self.dtype) * (1 / UNIT))))
        # One split has a cheaper gradient than three slices.
        preferences, attentions, summaries = scores.split([1, 1, SUMMARY_SIZE], dim=1)

        positions = used // slots
        actions = rows[:, 0].long() - 1
        cells = positions * self.game.action_count + actions
        logits = scores.new_full((count * self.game.action_count,), IMPOSSIBLE)
        logits = logits.index_copy(0, cells, preferences.squeeze(1).clamp(min=IMPOSSIBLE / 2))

        attention = scores.new_full((count * slots,), IMPOSSIBLE).index_copy(0, used, attentions.squeeze(1))
        weights = attention.view(count, slots).softmax(dim=1).view(-1).index_select(0, used)
        summary = scores.new_zeros(count, SUMMARY_SIZE).index_add(0, positions, summaries * weights[:, None])
        return logits.view(count, self.game.action_count), self.value(summary.to(self.dtype))


class MlpNetwork(Network):
    """The layers and initialisation of Stable-Baselines3's `MlpPolicy` on the raw observation, as a control."""

    def __init__(self, game: Game, architecture: Architecture) -> None:
        super().__init__(game, architecture)
        shape = (game.observation_size, architecture.width, architecture.depth, nn.Tanh)
        self.policy = _stack(*shape).append(linear(architecture.width, game.action_count, gain=0.01))
        self.value = _stack(*shape).append(linear(architecture.width, game.players, gain=1.0))

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        inputs = encoded.to(self.dtype)
        return self.policy(inputs), self.value(inputs)


class BoardNetwork(nn.Module, ABC):
    """What the games' board networks share: a score and a value for the board that each legal action leaves.

    It maps observations `[n, D]` and action masks `[n, A]` to logits `[n, A]` and values `[n]`, in plain torch.
    A position's value is the mean of its actions' values under the policy.
    """

    def __init__(self, summary_size: int, width: int, depth: int) -> None:
        super().__init__()
        self.head = _stack(summary_size, width, depth, lambda: nn.ReLU(inplace=True))
        self.head.append(linear(width, 2, gain=0.05))

    @abstractmethod
    def summarise(self, observations: Tensor, rows: Tensor, actions: Tensor) -> Tensor:
        """Return `[m, summary_size]` for the boards that m actions leave, each taken in one of the rows."""

    def constant(self, name: str, table: Array) -> None:
        """Keep a table that follows from the game. It moves with the weights, and is not saved with them."""
        self.register_buffer(name, torch.from_numpy(table), persistent=False)

    def forward(self, observations: Tensor, action_masks: Tensor) -> tuple[Tensor, Tensor]:
        observations = observations.to(next(self.parameters()).dtype)
        # A finished game has no action. Its first stands in, since ONNX cannot reshape a tensor with no elements.
        stand_in = nn.functional.pad(~action_masks.any(dim=1, keepdim=True), (0, action_masks.shape[1] - 1))
        rows, actions = (action_masks | stand_in).nonzero().unbind(dim=1)
        if torch.compiler.is_exporting():
            torch._check(rows.shape[0] > 1)
        scores = self.head(self.summarise(observations, rows, actions)).to(observations.dtype)
        preferences, action_values = scores.unbind(dim=1)
        zeros = torch.zeros_like(action_masks, dtype=scores.dtype)
        logits = zeros.index_put((rows, actions), preferences + _VALUE_IN_LOGIT * action_values)
        logits = logits.masked_fill(~action_masks, IMPOSSIBLE)
        policy = logits.detach().softmax(dim=1) * action_masks
        return logits, (policy * zeros.index_put((rows, actions), action_values)).sum(dim=1)


class ModuleNetwork(Network):
    """Wraps a plain torch module, a game's board network or a user's own, and checks what it returns."""

    def __init__(self, game: Game, architecture: Architecture, module: object) -> None:
        super().__init__(game, architecture)
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise self._fault(f"must be a torch module with parameters, not {quoted(module)}")
        for name, tensor in module.state_dict().items():
            if not isinstance(tensor, Tensor) or tensor.dtype == torch.bfloat16:
                raise self._fault(f"holds {quoted(name)}, but a checkpoint stores only tensors, and no bfloat16")
        self.module = module

    @classmethod
    def build(cls, game: Game, architecture: Architecture) -> Self:
        if architecture.is_factory:
            return cls(game, architecture, Factory(architecture.network, "the network").call(game=game))
        return cls(game, architecture, kit_for(game).board_network(architecture.width, architecture.depth))

    def heads(self, encoded: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        try:
            outputs = self.module(encoded.to(self.dtype), masks)
        except Exception as error:
            raise self._fault(f"raised {error_text(error)} when called with (observations, action_masks)") from error
        parts = outputs if isinstance(outputs, tuple | list) else [outputs]
        found = [list(part.shape) if isinstance(part, Tensor) else type(part).__name__ for part in parts]
        expected = [list(masks.shape), [masks.shape[0]]]
        with_a_column_of_values = [list(masks.shape), [masks.shape[0], 1]]
        if found not in (expected, with_a_column_of_values):
            raise self._fault(f"must return logits and values of shapes {expected}, but returned {found}")
        logits, values = parts
        # A module may mask with -inf, which would turn the entropy into NaN.
        return _widened(logits).masked_fill(~masks, IMPOSSIBLE), values.reshape(-1, 1)

    def _fault(self, what: str) -> FourfoldError:
        return FourfoldError(f"the network {self.architecture.network} {what}")


def linear(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def _stack(inputs: int, width: int, depth: int, activation: Callable[[], nn.Module]) -> nn.Sequential:
    layers = nn.Sequential()
    for layer in range(depth):
        layers.append(linear(inputs if layer == 0 else width, width))
        layers.append(activation())
    return layers


def _widened(tensor: Tensor) -> Tensor:
    """Half precision, as under autocast, cannot hold `IMPOSSIBLE`."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def outside_torch(observations: Tensor) -> Array:
    """Hand observations to compiled code, as int8."""
    if torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        raise FourfoldError(
            "this module computes part of its input outside torch, so a trace would freeze one input into it; "
            "trace fourfold_lab.network('board', game) or 'mlp' instead"
        )
    return observations.detach().to("cpu", torch.int8).contiguous().numpy()


@contextmanager
def in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Afterwards each part has the mode that it had, so that a frozen BatchNorm stays frozen."""
    training = [part for part in module.modules() if part.training]
    try:
        for part in training:
            part.training = False
        yield
    finally:
        for part in training:
            part.training = True


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed torch's generator for the block, and then give the caller's back as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


#: The networks that have a class of their own, by name. Any other is a plain module inside a `ModuleNetwork`.
_CLASSES: dict[str, type[Network]] = {"symmetric": SymmetricNetwork, "mlp": MlpNetwork}


def new_network(game: Game, architecture: Architecture, seed: int | None = None) -> Network:
    """Make a network with fresh weights. Without a seed, torch's global generator decides them, as for any module."""
    with nullcontext() if seed is None else seeded_torch(seed):
        build = _CLASSES.get(architecture.network, ModuleNetwork.build)
        network = build(game, architecture)
        if architecture.is_factory:
            network.probe()  # A faulty module fails here, and lazy layers take their shapes.
    return network


def restored_network(checkpoint: Checkpoint, game: Game | None = None) -> Network:
    """Make a checkpoint's network, in eval mode, to play `game` if that has other options than its own."""
    architecture = checkpoint.architecture
    game = game or checkpoint.game
    # A checkpoint holds all the tensors of these, so their sizes can be checked before any memory is taken.
    sized_first = architecture.network in _CLASSES
    with checkpoint.named_in_errors():
        if architecture.is_factory and not checkpoint.trusted:
            raise FourfoldError(f"its network is made by {architecture.network}, which is code to run; {IF_TRUSTED}")
        with torch.device("meta") if sized_first else nullcontext():
            network = new_network(game, architecture, seed=0)
        expected = {
            name: (tuple(tensor.shape), str(tensor.dtype).removeprefix("torch."))
            for name, tensor in network.state_dict().items()
        }
        checkpoint.require_tensors(expected)
        network.load_arrays(checkpoint.weights, assign=sized_first)
        if checkpoint.probe and game == checkpoint.game and not answers_agree(network.probe(), checkpoint.probe):
            raise FourfoldError(f"{architecture.network} has changed: with the same weights, it answers differently")
    network.seat_values = checkpoint.seat_values
    return network.eval()


def answers_agree(found: Any, expected: Any) -> bool:
    """Allow for the rounding of another device or runtime."""
    tolerance = 2e-3 * np.abs(expected).max() + 1e-5
    return np.shape(found) == np.shape(expected) and bool(np.allclose(found, expected, rtol=0, atol=tolerance))


def torch_device(name: str) -> torch.device:
    """Return a device that works here."""
    with failing_as(f"the device {quoted(name)} cannot be used:"):
        spelt = name.strip().lower()
        if spelt == "auto":
            spelt = "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.device(spelt)
        torch.zeros(1, device=device).cpu()
    return device
