"""The symmetric network without torch: the rows that it reads, and its compiled forward pass.

It reads one row of computed features for each legal action. A row is bytes: the action plus one (0 in unused rows),
then features in which `UNIT` stands for 1. Checkpoints depend on every feature, so a changed one needs a new version.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fourfold.core import Array, Game, State
from fourfold.core.errors import FourfoldError
from fourfold.core.limits import MAX_ACTIONS
from fourfold.core.states import as_blocks, describing_loop
from fourfold.jit.bits import clear, count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold_lab.kits import kit_for
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import learned_values

#: The logit of an action that is not legal.
IMPOSSIBLE = -1e8
#: How many numbers each action passes on to the value.
SUMMARY_SIZE = 16
_SCORES = 2 + SUMMARY_SIZE
UNIT = 32
#: What one more of a counted thing adds to its feature.
EACH = UNIT // 4


@inlined
def add(row: Array, feature: int, amount: int) -> None:
    """Add to a feature, which stops at the most that a byte holds."""
    row[feature] = min(row[feature] + amount, 255)


class Encoder:
    def __init__(self, game: Game, version: int = 1) -> None:
        self.game, self._version = game, version
        self.shape = (game.max_legal, kit_for(game).features(version).row_size)
        self._state = game.without_limits().new_states(1)

    def __call__(self, observations: Array) -> Array:
        """Map int8 `[n, D]` to uint8 `[n, *shape]`. A player who is not to act gets no rows."""
        observations = np.require(observations, np.int8, ("C", "W")).reshape(-1, self.game.observation_size)
        encoded = np.zeros((len(observations), *self.shape), np.uint8)
        self.loop()(self._state.copy(), observations, encoded)
        return encoded

    def loop(self) -> Callable[..., None]:
        encode = _state_encoder(kit_for(self.game).features(self._version).describe_actions)
        return describing_loop(self.game.rules().restore, encode)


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
    if (wrong := (~(logits <= IMPOSSIBLE) != masks).any(axis=1)).any():
        raise FourfoldError(
            f"row {wrong.argmax()} is not an observation and action mask that {game} shows to the player who is to act"
        )


class NumpySymmetricNetwork:
    """Computes what `networks.SymmetricNetwork` does, from the same weights."""

    def __init__(self, checkpoint: Checkpoint, game: Game) -> None:
        self.game, self.architecture, self._seat_values = game, checkpoint.architecture, checkpoint.seat_values
        self._encoder = Encoder(game, self.architecture.features)
        width, depth = self.architecture.width, self.architecture.depth
        scorer = [*(f"trunk.{2 * layer}" for layer in range(depth)), "head"]
        stacks = [
            (scorer, [self._encoder.shape[1] - 1, *[width] * depth, 2 + SUMMARY_SIZE]),
            (["value.0", "value.2"], [SUMMARY_SIZE, 2 * SUMMARY_SIZE, game.players]),
        ]
        expected: dict[str, tuple[tuple[int, ...], str]] = {}
        for names, sizes in stacks:
            for name, (inputs, outputs) in zip(names, pairwise(sizes), strict=True):
                expected |= {f"{name}.weight": ((outputs, inputs), "float32"), f"{name}.bias": ((outputs,), "float32")}
        checkpoint.require_tensors(expected)
        # Every layer is padded to one size, so that its sums can stay in registers. Its last row is its bias.
        lanes, names = max(width, 2 * SUMMARY_SIZE), [*scorer, "value.0", "value.2"]
        self._layers = np.zeros((len(names), max(lanes, self._encoder.shape[1]) + 1, lanes), np.float32)
        for layer, name in zip(self._layers, names, strict=True):
            weight, bias = checkpoint.weights[f"{name}.weight"], checkpoint.weights[f"{name}.bias"]
            layer[: weight.shape[1], : len(bias)], layer[-1, : len(bias)] = weight.T, bias

    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        logits = np.full(masks.shape, IMPOSSIBLE, np.float32)
        values = np.zeros((len(masks), self.game.players), np.float32)
        _forward_loop(*self._layers.shape[1:])(self._encoder(observations), self._layers, logits, values)
        require_own_masks(self.game, logits, masks)
        return logits, learned_values(values, self.game.players, self._seat_values)

    def chooser(self) -> Callable[[Array], int]:
        """Return a quick way to the best action, or -1, for one observation `[1, D]` that an environment wrote."""
        game, layers = self.game, self._layers
        describe, forward = self._encoder.loop(), _forward_loop(*layers.shape[1:])
        blank, shape = game.without_limits().new_states(1), (1, *self._encoder.shape)
        blocks, kind = as_blocks(blank), blank.dtype
        logits, values = np.zeros((1, game.action_count), np.float32), np.zeros((1, game.players), np.float32)

        def choose(observations: Array) -> int:
            # Both calls release the GIL, so they share nothing that they trust with another thread.
            encoded = np.zeros(shape, np.uint8)
            describe(blocks.copy().view(kind), observations.copy(), encoded)
            return forward(encoded, layers, logits, values)

        return choose


@functools.cache
def _forward_loop(height: int, lanes: int) -> Callable[..., int]:
    new_floats, new_indices = stack_words(height, np.float32), stack_words(height)
    new_scores = stack_words(MAX_ACTIONS * _SCORES, np.float32)

    @unchecked
    def run(layers: Array, first: int, stop: int, values: Array, count: int) -> None:
        """Pass `count` values through some layers, in place. Most inputs of each layer are zero, and are skipped."""
        sums, active = new_floats(), new_indices()
        for layer in range(first, stop):
            found = 0
            for index in range(count if layer == first else lanes):
                active[found] = index
                found += (values[index] != 0) & ((layer == first) | (not values[index] < 0))
            for out in range(lanes):
                sums[out] = layers[layer, height - 1, out]
            for index in range(found):
                value, weights = values[active[index]], layers[layer, active[index]]
                for out in range(lanes):
                    sums[out] += value * weights[out]
            for out in range(lanes):
                values[out] = sums[out]

    @unchecked
    def forward(encoded: Array, layers: Array, logits: Array, values: Array) -> int:
        """Fill in legal actions' logits, and the values. Return the last best action, or -1 if one is not finite."""
        passed, scores = new_floats(), new_scores()
        best, size, head = -1, encoded.shape[2] - 1, len(layers) - 2
        for position in range(len(encoded)):
            rows, count, most, best, check = encoded[position], 0, -math.inf, -1, 0.0
            while count < len(rows) and rows[count, 0]:
                # Actions that a symmetry exchanges often come in turn, and have equal rows and so equal scores.
                differs = count == 0
                for index in range(size):
                    differs |= rows[count, index + 1] != rows[max(count - 1, 0), index + 1]
                if differs:
                    for index in range(size):
                        passed[index] = rows[count, index + 1] * np.float32(1 / UNIT)
                    run(layers, 0, head, passed, size)
                for index in range(_SCORES):
                    scores[_SCORES * count + index] = passed[index]
                action = rows[count, 0] - 1
                logits[position, action] = IMPOSSIBLE / 2 if passed[0] < IMPOSSIBLE / 2 else passed[0]
                best = action if best < 0 or logits[position, action] > logits[position, best] else best
                count, most, check = count + 1, max(most, passed[1]), check + passed[0]
            attention = 0.0
            clear(passed)
            for row in range(count):
                weight = math.exp(scores[_SCORES * row + 1] - most)
                attention += weight
                for index in range(SUMMARY_SIZE):
                    passed[index] += weight * scores[_SCORES * row + 2 + index]
            for index in range(SUMMARY_SIZE):
                passed[index] /= attention
            run(layers, head, len(layers), passed, SUMMARY_SIZE)
            for seat in range(values.shape[1]):
                values[position, seat] = passed[seat]
            best = best if math.isfinite(check + passed[0]) else -1
        return best

    return forward
