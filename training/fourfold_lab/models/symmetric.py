"""The symmetric network without torch: the rows that it reads, and its compiled forward pass.

It reads one row of computed features for each legal action. A row is bytes: the action plus one (0 in unused rows),
then features in which `UNIT` stands for 1. Checkpoints depend on every feature, so a changed one needs a new version.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from fourfold.core import Array, Game, State
from fourfold.core.errors import FourfoldError
from fourfold.core.states import describing_loop
from fourfold.core.threads import share_rows
from fourfold.jit.bits import count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import loader, nonzero
from fourfold_lab.kits import kit_for
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import learned_values

#: The logit of an action that is not legal.
IMPOSSIBLE = -1e8
#: How many numbers each action passes on to the value.
SUMMARY_SIZE = 16
UNIT = 32
#: What one more of a counted thing adds to its feature.
EACH = UNIT // 4
#: How many positions are worth a thread.
_ROWS_A_THREAD = 16


@inlined
def add(row: Array, feature: int, amount: int) -> None:
    """Add to a feature, which stops at the most that a byte holds."""
    row[feature] = min(row[feature] + amount, 255)


class Encoder:
    def __init__(self, game: Game, version: int = 1) -> None:
        self.game = game
        self._version = version
        self.shape = (game.max_legal, kit_for(game).features(version).row_size)
        self._state = game.without_limits().new_states(1)

    def __call__(self, observations: Array) -> Array:
        """Map int8 `[n, D]` to uint8 `[n, *shape]`. A player who is not to act gets no rows."""
        observations = np.array(observations, np.int8, order="C").reshape(-1, self.game.observation_size)
        encoded = np.zeros((len(observations), *self.shape), np.uint8)
        share_rows(self._describe, observations, encoded, fewest=_ROWS_A_THREAD)
        return encoded

    def _describe(self, observations: Array, encoded: Array) -> None:
        self._loop(self._state.copy(), observations, encoded)

    @functools.cached_property
    def _loop(self) -> Callable[..., None]:
        describe_actions = kit_for(self.game).features(self._version).describe_actions
        return describing_loop(self.game.rules().restore, _state_encoder(describe_actions))

    def __reduce__(self) -> tuple[type, tuple[Game, int]]:
        return Encoder, (self.game, self._version)


@functools.cache
def _state_encoder(describe_actions: Callable[[State, Array], None]) -> Callable[[State, Array], None]:
    @unchecked
    def encode(state: State, rows: Array) -> None:
        for count, action in enumerate(each_bit(state.legal)):
            rows[count, 0] = action + 1
        describe_actions(state, rows[: count_bits(state.legal)])

    return encode


def require_own_masks(game: Game, logits: Array, masks: Array) -> None:
    """Raise if the masks differ from the legal actions that the network found: the observations are another game's."""
    found_legal = ~(logits <= IMPOSSIBLE)  # Unlike `>`, this lets a NaN pass, to be reported as what it is.
    wrong = (found_legal != masks).any(axis=1)
    if wrong.any():
        raise FourfoldError(
            f"row {wrong.argmax()} is not an observation and action mask that {game} shows to the player who is to act"
        )


class NumpySymmetricNetwork:
    """Computes what `networks.SymmetricNetwork` does, from the same weights."""

    def __init__(self, checkpoint: Checkpoint, game: Game) -> None:
        self.game = game
        self.architecture = checkpoint.architecture
        self._seat_values = checkpoint.seat_values
        self._encoder = Encoder(game, self.architecture.features)
        _, row_size = self._encoder.shape
        sizes = _layer_sizes(self.architecture, features=row_size - 1, players=game.players)
        expected: dict[str, tuple[tuple[int, ...], str]] = {}
        for name, (inputs, outputs) in sizes.items():
            expected[f"{name}.weight"] = ((outputs, inputs), "float32")
            expected[f"{name}.bias"] = ((outputs,), "float32")
        checkpoint.require_tensors(expected)
        layers = [(checkpoint.weights[f"{name}.weight"].T, checkpoint.weights[f"{name}.bias"]) for name in sizes]
        self._layers = _padded(layers, lanes=max(self.architecture.width, 2 * SUMMARY_SIZE), inputs=row_size)
        #: Networks of one shape share their compiled layers.
        self.shape: tuple[int, ...] = self._layers.shape

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        out = np.full((len(masks), self.game.action_count + self.game.players), IMPOSSIBLE, np.float32)
        forward = functools.partial(_forward_loop(*self.shape), self._layers, self.game.players)
        share_rows(forward, self._encoder(observations), out, fewest=_ROWS_A_THREAD)
        logits = out[:, : self.game.action_count]
        values = out[:, self.game.action_count :]
        require_own_masks(self.game, logits, masks)
        return logits, learned_values(values, self.game.players, self._seat_values)

    def best_action(self, observation: Array) -> int:
        """Choose for one observation that an environment wrote. -1 means that an output is not finite."""
        out = np.empty((1, self.game.action_count + 1), np.float32)
        forward = _forward_loop(*self.shape)
        return forward(self._layers, 1, self._encoder(observation), out)


def compile_layers(shape: tuple[int, ...]) -> None:
    """Compile the forward pass of one shape of network, but not its features, by running it on no positions."""
    _forward_loop(*shape)(np.empty(shape, np.float32), 1, np.empty((0, 0, 0), np.uint8), np.empty((0, 0), np.float32))


def _layer_sizes(architecture: Architecture, features: int, players: int) -> dict[str, tuple[int, int]]:
    """Return each layer's inputs and outputs, in order, under the name that torch gives it."""
    width = architecture.width
    sizes = {"trunk.0": (features, width)}
    for layer in range(1, architecture.depth):
        sizes[f"trunk.{2 * layer}"] = (width, width)  # The odd numbers are the activations.
    sizes["head"] = (width, 2 + SUMMARY_SIZE)
    sizes["value.0"] = (SUMMARY_SIZE, 2 * SUMMARY_SIZE)
    sizes["value.2"] = (2 * SUMMARY_SIZE, players)
    return sizes


def _padded(layers: list[tuple[Array, Array]], lanes: int, inputs: int) -> Array:
    """Pad all layers to one size, so that their sums can stay in registers. The last row of each is its bias."""
    height = max(lanes, inputs) // 64 * 64 + 64
    padded = np.zeros((len(layers), height, lanes), np.float32)
    for layer, (weight, bias) in zip(padded, layers, strict=True):
        layer[: len(weight), : len(bias)] = weight
        layer[-1, : len(bias)] = bias
    return padded


@functools.cache
def _forward_loop(depth: int, height: int, lanes: int) -> Callable[..., int]:
    new_floats = stack_words(height, np.float32, zeroed=True)
    load64 = loader(64)

    @unchecked
    def run(layers: Array, first: int, stop: int, values: Array) -> None:
        """Pass values through some layers, in place. Most inputs of each layer are zero, and are skipped."""
        for layer in range(first, stop):
            sums = new_floats()
            values[height - 1] = 1  # This input brings in the bias.
            for start in range(0, height, 64):
                for index in each_bit(nonzero(load64(values, start))):
                    for lane in range(lanes):
                        sums[lane] += values[start + index] * layers[layer, start + index, lane]
            for lane in range(lanes):
                values[lane] = np.float32(0) if (sums[lane] < 0) & (layer < stop - 1) else sums[lane]

    @unchecked
    def forward(layers: Array, seats: int, encoded: Array, out: Array) -> int:
        """Write the legal actions' logits, then the seats' values. Return the last position's best action, or -1."""
        best = -1
        for at in range(len(encoded)):
            summary = new_floats()
            best = -1
            attention = -math.inf
            total = 0.0
            for row in range(encoded.shape[1]):
                if not encoded[at, row, 0]:
                    break
                action = encoded[at, row, 0] - 1
                scores = new_floats()
                for index in range(encoded.shape[2] - 1):
                    scores[index] = encoded[at, row, index + 1] * np.float32(1 / UNIT)
                run(layers, 0, depth - 2, scores)
                total += scores[0]  # It is finite only if every logit is.
                out[at, action] = IMPOSSIBLE / 2 if scores[0] < IMPOSSIBLE / 2 else scores[0]
                if best < 0 or out[at, action] > out[at, best]:
                    best = action
                # A softmax, taken a row at a time: `attention` is the logarithm of the weights so far.
                attention = max(attention, scores[1]) + math.log1p(math.exp(-abs(attention - scores[1])))
                for index in range(SUMMARY_SIZE):
                    summary[index] += math.exp(scores[1] - attention) * (scores[2 + index] - summary[index])
            run(layers, depth - 2, depth, summary)
            for seat in range(seats):
                out[at, out.shape[1] - seats + seat] = summary[seat]
            if not math.isfinite(total + summary[0]):
                best = -1
        return best

    return forward
