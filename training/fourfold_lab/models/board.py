"""What the games' board networks share: a score and a value for the board that each legal action leaves."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import pairwise

import torch
from torch import Tensor, nn

from fourfold.core import Array
from fourfold_lab.models.networks import IMPOSSIBLE, linear

#: How much of an action's value goes into its logit. Values learn from every step, so this speeds the policy up.
_VALUE_IN_LOGIT = 4.0


class BoardNetwork(nn.Module, ABC):
    """Maps observations `[n, D]` and action masks `[n, A]` to logits `[n, A]` and values `[n]`, in plain torch.

    A position's value is the mean of its actions' values under the policy.
    """

    def __init__(self, summary_size: int, width: int, depth: int) -> None:
        super().__init__()
        layers = [linear(*sizes) for sizes in pairwise([summary_size, *[width] * depth])]
        self.head = nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(inplace=True))))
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
