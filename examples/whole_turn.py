"""A Quarto player that chooses its cell and its piece together, and remembers the piece until it is asked for it.

fourfold eval examples/whole_turn.py:WholeTurn --game quarto
"""

import numpy as np

BITS = np.arange(16)[:, None] >> np.arange(4) & 1
#: Each piece as the observation shows it: tall, dark, square, hollow, and then their opposites.
PIECES = np.hstack([BITS, 1 - BITS])
CELLS = np.arange(16).reshape(4, 4)
LINES = np.vstack([CELLS, CELLS.T, CELLS.diagonal(), np.fliplr(CELLS).diagonal()])
GIVE = 16


def safe_pieces(board, left):
    """Return the pieces that complete no line of `board[attribute, cell]`."""
    threes = (board[:, LINES].sum(axis=2) == 3) & (board[:, LINES].sum(axis=(0, 2)) == 3 * 4)
    return [piece for piece in left if not PIECES[piece][threes.any(axis=1)].any()]


class WholeTurn:
    def __init__(self, game, seed):
        self.game, self.random = game, np.random.default_rng(seed)

    def start(self, seat):
        self.piece = None

    def choose(self, observation, action_mask):
        view = self.game.views(observation)
        board, left = view["board"].reshape(8, 16), np.flatnonzero(view["available"])
        if action_mask[GIVE:].any():  # A game may begin with a give, for which there is no plan yet.
            return GIVE + (self.random.choice(safe_pieces(board, left) or left) if self.piece is None else self.piece)
        turns = []
        for cell in self.random.permutation(np.flatnonzero(action_mask)):
            after = board.copy()
            after[:, cell] = view["hand"]
            if (after[:, LINES].sum(axis=2) == 4).any():
                return cell
            turns += [(cell, piece) for piece in safe_pieces(after, left)]
        cell, self.piece = turns[self.random.integers(len(turns))] if turns else (cell, None)
        return cell
