"""The symmetric network without torch: the rows that it reads, and its forward pass in NumPy.

It reads one row of computed features for each legal action. A row is bytes: the action plus one (0 in unused rows),
then features in which `UNIT` stands for 1. Checkpoints depend on every feature, so a changed one needs a new version.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fourfold.core import Array, Game, State
from fourfold.core.errors import FourfoldError
from fourfold.core.states import describing_loop
from fourfold.jit.bits import count_bits, each_bit
from fourfold.jit.decorators import inlined, unchecked
from fourfold_lab.kits import kit_for
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import learned_values, softmax

#: The logit of an action that is not legal.
IMPOSSIBLE = -1e8
#: How many numbers each action passes on to the value.
SUMMARY_SIZE = 16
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
        encode = _state_encoder(kit_for(self.game).features(self._version).describe_actions)
        describing_loop(self.game.rules().restore, encode)(self._state.copy(), observations, encoded)
        return encoded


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
        weights = checkpoint.weights
        self._scorer, self._value = (
            [(weights[f"{name}.weight"].T.copy(), weights[f"{name}.bias"]) for name in names] for names, _ in stacks
        )

    @np.errstate(all="ignore")  # The agent reports an overflow.
    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        encoded = self._encoder(observations)
        used = encoded[:, :, 0] != 0
        rows = encoded[used]
        scores = np.zeros((*used.shape, 2 + SUMMARY_SIZE), np.float32)
        scores[used] = _mlp(rows[:, 1:] * np.float32(1 / UNIT), self._scorer)

        # BLAS may round equal rows differently. Actions that are just like the best must tie with it, as in torch.
        best = np.arange(len(used)), np.where(used, scores[:, :, 0], -np.inf).argmax(axis=1)
        features = encoded[:, :, 1:].view(f"V{rows.shape[1] - 1}")[:, :, 0]
        np.copyto(scores[:, :, 0], scores[best][:, :1], where=features == features[best][:, None])

        logits = np.full(masks.shape, IMPOSSIBLE, np.float32)
        logits[used.nonzero()[0], rows[:, 0] - 1] = np.maximum(scores[:, :, 0][used], IMPOSSIBLE / 2)
        require_own_masks(self.game, logits, masks)
        attention = softmax(np.where(used, scores[:, :, 1], IMPOSSIBLE))
        values = _mlp(np.einsum("na,nas->ns", attention, scores[:, :, 2:]), self._value)
        return logits, learned_values(values, self.game.players, self._seat_values)


def _mlp(values: Array, layers: list[tuple[Array, Array]]) -> Array:
    for index, (weight, bias) in enumerate(layers):
        values = (np.maximum(values, 0, out=values) if index else values) @ weight
        values += bias
    return values
