"""A network as an agent."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
import torch

from fourfold.agents.checks import checked_inputs
from fourfold.arrays import Array
from fourfold.core.game import Game
from fourfold.core.seeding import streams
from fourfold_lab.models.networks import require_finite

#: Rows for one forward pass, which bounds its memory.
_CHUNK = 1024


class Assessor(Protocol):
    game: Game

    def assess(self, observations: Array, masks: Array) -> tuple[torch.Tensor, torch.Tensor]:
        """Return logits `[n, A]`, and values `[n]` or `[n, players]`."""


class NetworkAgent:
    """Plays the most likely legal action, or with `sample` draws one from its own random stream."""

    name = "network"

    def __init__(self, network: Assessor, seed: int | None = None, sample: bool = False) -> None:
        self.network, self.game, self.sample = network, network.game, sample
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(streams(seed, 2))

    def act(self, observations: Any, action_masks: Any) -> Array:
        logits = self._assess(observations, action_masks)[0].numpy()
        if self.sample:
            logits = logits + self._random.gumbel(size=logits.shape)
        actions: Array = logits.argmax(axis=1)
        return actions

    def evaluate(self, observations: Any, action_masks: Any) -> tuple[Array, Array]:
        logits, values = self._assess(observations, action_masks)
        return logits.softmax(dim=1).numpy(), values.clamp(-1, 1).numpy()

    def _assess(self, observations: Any, action_masks: Any) -> tuple[torch.Tensor, torch.Tensor]:
        observations, masks = checked_inputs(self.game, observations, action_masks)
        with torch.inference_mode():
            parts = [
                self.network.assess(observations[first : first + _CHUNK], masks[first : first + _CHUNK])
                for first in range(0, max(len(masks), 1), _CHUNK)
            ]
            logits, values = (torch.cat(tensors).cpu() for tensors in zip(*parts, strict=True))
            require_finite(logits, values)
            return logits.masked_fill(torch.from_numpy(~masks), -torch.inf), values
