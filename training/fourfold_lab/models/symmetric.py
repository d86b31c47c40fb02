"""The symmetric network's forward pass in NumPy, so that its checkpoints play without torch."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from fourfold.core import Array, Game
from fourfold.core.errors import FourfoldError
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.encoding import UNIT, Encoder
from fourfold_lab.models.network_agent import learned_values, softmax

#: The logit of an action that is not legal.
IMPOSSIBLE = -1e8
#: How many numbers each action passes on to the value.
SUMMARY_SIZE = 16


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
        checkpoint.require_tensors(
            {
                f"{name}.{part}": (shape, "float32")
                for names, sizes in stacks
                for name, (inputs, outputs) in zip(names, pairwise(sizes), strict=True)
                for part, shape in (("weight", (outputs, inputs)), ("bias", (outputs,)))
            }
        )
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
