"""Train a network of your own, and evaluate it. On the command line, that is:

fourfold train quarto --network examples/own_network.py:Convolutional --out runs/own
fourfold eval runs/own --trust-code
"""

import argparse

import torch
from torch import nn

import fourfold_lab


class Convolutional(nn.Module):
    """Reads Quarto's board with convolutions. A class is a factory too: it is called with the game."""

    def __init__(self, game):
        super().__init__()
        self.board = nn.Sequential(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten())
        self.body = nn.Sequential(nn.Linear(32 * 16 + game.observation_size, 128), nn.ReLU())
        self.policy, self.value = nn.Linear(128, game.action_count), nn.Linear(128, 1)

    def forward(self, observations, action_masks):
        board, hand = observations[:, :128].view(-1, 8, 4, 4), observations[:, 128:136, None, None]
        planes = torch.cat([board, board * hand], dim=1)  # The second half marks what is like the piece in hand.
        hidden = self.body(torch.cat([self.board(planes), observations], dim=1))
        return self.policy(hidden), self.value(hidden)[:, 0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=1_000_000)
    steps = parser.parse_args().steps
    run = fourfold_lab.train(
        "quarto", network=f"{__file__}:Convolutional", steps=steps, eval_against="random", evaluations=2
    )
    print(fourfold_lab.evaluate(run.path, against="random,greedy", games=1000, trust_code=True))
