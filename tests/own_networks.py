"""Networks as users write them, sound and faulty."""

import torch
from torch import nn


class Net(nn.Module):
    """It notes its modes, and has what tends to break a trainer: BatchNorm, dropout, idle weights and -inf."""

    modes = set()  # noqa: RUF012
    width, activation = 16, nn.ReLU

    def __init__(self, game):
        super().__init__()
        layers = nn.LazyLinear(self.width), nn.BatchNorm1d(self.width), self.activation(), nn.Dropout(0.1)
        self.body, self.unused = nn.Sequential(*layers), nn.Linear(1, 1)
        self.policy, self.value = nn.Linear(self.width, game.action_count), nn.Linear(self.width, 1)
        self.value.bias.requires_grad_(False)

    def forward(self, observations, action_masks):
        assert (observations.dtype, action_masks.dtype) == (torch.float32, torch.bool)
        if not torch.compiler.is_compiling():
            self.modes.add((self.training, torch.is_grad_enabled()))
        hidden = self.body(observations)
        return self.policy(hidden).masked_fill(~action_masks, -torch.inf), self.value(hidden)[:, 0]


class ColumnValues(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits, values[:, None]


class TwoValues(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits, values[:, None].repeat(1, 2)


class OnlyLogits(Net):
    def forward(self, *inputs):
        return super().forward(*inputs)[0]


class NotANumber(Net):
    def forward(self, *inputs):
        logits, values = super().forward(*inputs)
        return logits * torch.nan, values


class NoMasks(Net):
    def forward(self, observations):
        return observations


def no_module(game):
    return 3


class ChannelsLast(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.convolution = nn.Conv2d(8, 4, 3).to(memory_format=torch.channels_last)
        self.head = nn.Linear(16, game.action_count + 1)

    def forward(self, observations, action_masks):
        outputs = self.head(self.convolution(observations[:, :128].view(-1, 8, 4, 4)).flatten(1))
        return outputs[:, 1:], outputs[:, 0]
