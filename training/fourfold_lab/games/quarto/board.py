"""Quarto's board network. All of the game's symmetries share its weights.

It passes messages from the eight attribute values, such as tall or short, to the pieces and back. Nothing in it says
that a full line wins, or that a piece is unsafe to give. Tensors have the m actions as their last axis.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh

from fourfold.games.quarto.layout import AVAILABLE_AT, HAND_AT, PHASE_AT
from fourfold_lab.models.networks import BoardNetwork, linear

_CELLS = _PIECES = 16
_VALUES = 8
#: The inputs of a value, and the channels of a piece.
_INPUTS, _PIECE_WIDTH = 9, 8


def _mix_channels(layer: nn.Linear, channels: Tensor) -> Tensor:
    """Apply a layer to `[channels, items]`. With few channels, that layout is faster than its transpose."""
    return torch.addmm(layer.bias[:, None], layer.weight, channels)


class QuartoBoard(BoardNetwork):
    #: `[cell, line]` and `[piece, value]`: 1 where the first is in, or has, the second.
    lines: Tensor
    pieces: Tensor

    def __init__(self, lines: Sequence[Sequence[int]], width: int, depth: int) -> None:
        value_width = max(1, 3 * width // 8)
        super().__init__(value_width + 2 * _PIECE_WIDTH + 3, width, depth)
        self.constant("lines", np.array([[cell in line for line in lines] for cell in range(_CELLS)], np.float32))
        attributes = np.arange(_PIECES)[:, None] >> np.arange(4) & 1
        self.constant("pieces", np.hstack([attributes, 1 - attributes]).astype(np.float32))
        self.to_piece = linear(_INPUTS, _PIECE_WIDTH, gain=0.7)
        nn.init.constant_(self.to_piece.bias, 0.25)
        self.to_value = linear(_INPUTS + 2 * _PIECE_WIDTH, value_width, gain=1.0)

    def summarise(self, observations: Tensor, rows: Tensor, actions: Tensor) -> Tensor:
        chosen = torch.arange(_CELLS + _PIECES, device=actions.device)[:, None] == actions
        cell, given = chosen.to(observations.dtype).split(_CELLS)
        in_lines = (observations[:, :HAND_AT].reshape(-1, _VALUES, _CELLS) @ self.lines).flatten(1)
        before = torch.cat([in_lines, observations[:, HAND_AT:PHASE_AT]], dim=1).index_select(0, rows).T.contiguous()
        in_lines, hand, pool = before.split([in_lines.shape[1], AVAILABLE_AT - HAND_AT, _PIECES])
        # [value, line, m]: the pieces with each value in each line, and below 0 if the line holds the opposite value.
        in_lines = in_lines.unflatten(0, (_VALUES, -1)) + hand[:, None] * (self.lines.T @ cell)
        in_lines = in_lines.sub(in_lines.roll(_VALUES // 2, 0), alpha=4)
        pool = pool - given

        one, two, three, four = (
            hardtanh(in_lines, held, held + 1).sum(dim=1) - held * self.lines.shape[1] for held in range(4)
        )
        given_values, is_give, left = self.pieces.T @ given, given.sum(0, keepdim=True), pool.sum(0, keepdim=True) / 8
        # The factors bring each input near to 1.
        lines = [0.3 * (one - two), 0.7 * (two - three), three - four, (three - four).clamp(max=1), 2 * four]
        others = [self.pieces.T @ pool / 4, given_values, is_give.expand_as(one), left.expand_as(one)]
        inputs = torch.stack([*lines, *others]).flatten(1)

        # A piece is the sum of its four values. A value then hears from the pool's pieces with it, and without.
        to_piece = _mix_channels(self.to_piece, inputs).unflatten(1, (_VALUES, -1))
        having = self.pieces.T @ ((self.pieces @ to_piece).relu() * pool) / 2
        lacking = having.roll(_VALUES // 2, 1)
        values = _mix_channels(self.to_value, torch.cat([inputs, having.flatten(1), lacking.flatten(1)])).relu_()

        all_values, whole_pool = 0.3 * values.unflatten(1, (_VALUES, -1)).sum(dim=1), having[:, 0] + lacking[:, 0]
        given_piece, is_odd = (to_piece * given_values).sum(dim=1).relu(), 8 * left % 2
        return torch.cat([all_values, whole_pool, given_piece, is_give, left, is_odd]).T
