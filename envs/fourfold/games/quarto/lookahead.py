"""Quarto's `lookahead` observation: for each action, its outcome and its threat."""

from fourfold.core import Array, State
from fourfold.games.quarto.layout import ALL, GIVE
from fourfold.games.quarto.tactics import Board, board_of, placed, safe_pieces, winning_cells
from fourfold.jit.bits import count_bits, each_bit
from fourfold.jit.decorators import inlined, unchecked


@inlined
def _threat(board: Board, available: int, piece: int) -> float:
    """Return the share of the placements of a safe piece that leave no safe piece to give back."""
    left, empty, traps = available & ~(1 << piece), ALL ^ board[2], 0
    for cell in each_bit(empty if left else 0):
        traps += safe_pieces(placed(board, piece, cell), left) == 0
    return traps / count_bits(empty)


@unchecked
def lookahead(state: State, out: Array) -> None:
    board, available = board_of(state), state.available
    for action in each_bit(state.legal):
        after = board if action >= GIVE else placed(board, state.hand, action)
        gives = safe_pieces(after, 1 << action - GIVE if action >= GIVE else available)
        if action < GIVE and winning_cells(board, state.hand) >> action & 1:
            out[2 * action] = 1
        elif available and not gives:
            out[2 * action] = -1
        elif count_bits(after[2]) >= 4:  # With fewer than five pieces on the board, some piece is always safe.
            for piece in each_bit(gives):
                out[2 * action + 1] = max(out[2 * action + 1], _threat(after, available, piece))
