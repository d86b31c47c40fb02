"""Quarto's `greedy` and `careful`."""

from collections.abc import Callable

from fourfold.arrays import State
from fourfold.games.quarto.layout import ALL, GIVE, NO_PIECE
from fourfold.games.quarto.tactics import Board, board_of, placed, safe_pieces, winning_cells
from fourfold.jit.bits import lowest_bit, random_bit
from fourfold.jit.decorators import compiled

LOSES_AT_ONCE, LOSES_NEXT, HOLDS, WINS_IN_TWO, WINS_IN_ONE = range(5)


@compiled
def greedy_actions(state: State) -> tuple[int, int]:
    """Return the actions that `greedy` picks from, and +1 or -1 if they win or lose for certain, else 0."""
    board = board_of(state)
    if state.hand == NO_PIECE:
        safe = safe_pieces(board, state.available)
        return (safe << GIVE, 0) if safe else (state.legal, -1)
    cells = winning_cells(board, state.hand)
    return (cells, 1) if cells else (state.legal, 0)


@compiled
def _never(board: Board, available: int, piece: int) -> bool:
    return False


def _give_that_wins(wins_later: Callable[[Board, int, int], bool]) -> Callable[[Board, int, int], bool]:
    @compiled
    def give_wins(board: Board, available: int, piece: int) -> bool:
        """Tell whether, after this safe give, every reply hands back a piece that wins at once or `wins_later`."""
        available &= ~(1 << piece)
        cells = ALL ^ board[2]
        while cells and available:
            after = placed(board, piece, lowest_bit(cells))
            replies = safe_pieces(after, available)
            while replies:
                if not wins_later(after, available, lowest_bit(replies)):
                    return False
                replies &= replies - 1
            cells &= cells - 1
        return available != 0

    return give_wins


_give_wins_in_one = _give_that_wins(_never)


@compiled
def _receiver_wins_in_one(board: Board, available: int, piece: int) -> bool:
    """Tell whether whoever is given this safe piece can force a win on their following turn."""
    available &= ~(1 << piece)
    cells = ALL ^ board[2]
    while cells:
        after = placed(board, piece, lowest_bit(cells))
        gives = safe_pieces(after, available)
        while gives:
            if _give_wins_in_one(after, available, lowest_bit(gives)):
                return True
            gives &= gives - 1
        cells &= cells - 1
    return False


_give_wins_in_two = _give_that_wins(_receiver_wins_in_one)


@compiled
def rank_gives(board: Board, available: int, pieces: int, rank: int) -> int:
    """Return the best rank among giving any of `pieces`, or `rank` if none is better."""
    return _rank_gives(board, available, pieces, rank) if board[-1] else _rank_gives(board[:3], available, pieces, rank)


@compiled
def _rank_gives(board: Board, available: int, pieces: int, rank: int) -> int:
    if not available:
        return max(rank, HOLDS)
    rank = max(rank, LOSES_AT_ONCE)
    pieces &= safe_pieces(board, available)
    while pieces:
        piece = lowest_bit(pieces)
        if _give_wins_in_one(board, available, piece):
            return WINS_IN_ONE
        if rank < WINS_IN_TWO and _give_wins_in_two(board, available, piece):
            rank = WINS_IN_TWO
        elif rank < HOLDS:
            rank = LOSES_NEXT if _receiver_wins_in_one(board, available, piece) else HOLDS
        pieces &= pieces - 1
    return rank


@compiled
def careful_action(state: State) -> int:
    actions, verdict = greedy_actions(state)
    if verdict:
        return random_bit(state, actions)
    board = board_of(state)
    best_action = best_rank = -1
    while actions:  # The first of the best in a random order is a uniform choice among them.
        action = random_bit(state, actions)
        actions ^= 1 << action
        if action >= GIVE:
            rank = rank_gives(board, state.available, 1 << action - GIVE, best_rank)
        else:
            rank = rank_gives(placed(board, state.hand, action), state.available, state.available, best_rank)
        if rank > best_rank:
            best_action, best_rank = action, rank
    return best_action
