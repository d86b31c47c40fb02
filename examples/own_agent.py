"""A Quarto agent of your own. Run this file, or name it wherever an agent is taken:

fourfold eval examples/own_agent.py:Wary --game quarto
"""

import numpy as np

from fourfold_lab import evaluate


class Wary:
    """Gives the piece that has least in common with those on the board, and places at random."""

    def __init__(self, game, seed):
        self.game = game
        self.random = np.random.default_rng(seed)

    def act(self, observations, action_masks):
        on_board = self.game.views(observations)["board"].sum(axis=(2, 3))  # [n, 8]: tall, dark, ..., round, solid
        bits = np.arange(16)[:, None] >> np.arange(4) & 1
        scores = self.random.random(action_masks.shape)
        scores[:, 16:] -= on_board @ np.hstack([bits, 1 - bits]).T
        return np.where(action_masks, scores, -np.inf).argmax(axis=1)


if __name__ == "__main__":
    print(evaluate(f"{__file__}:Wary", "quarto", against="random,greedy", games=1000))
