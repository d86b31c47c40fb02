"""Which Quarto pieces win at once, and what is built on that: `greedy`, `careful` and the `lookahead` observation."""

from typing import NamedTuple

import numpy as np

from fourfold.core import Array, State, Tactics
from fourfold.games.quarto.layout import ALL, EACH_PLANE, GIVE, NO_PIECE, SQUARES, VALUES
from fourfold.games.quarto.rules import SHAPE_BITS, piece_to_planes, planes_to_piece
from fourfold.jit.bits import completing, count_bits, each_bit, random_bit
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import loader, union

#: For each set of attribute values, as in `VALUES`, the pieces that have none of them.
WITHOUT = (np.arange(256)[:, None] & VALUES == 0) @ (1 << np.arange(16))
_BELOW_LAST_CELL = 0x7FFF * EACH_PLANE
#: Each field of the shapes as an array. `_four` loads those of the four standard shapes, one in each lane.
_NEARS, _FARS, _STARTS = SHAPE_BITS.T.copy()
_four = loader(SQUARES)
#: How `careful` ranks a give.
LOSES_AT_ONCE, LOSES_NEXT, HOLDS, WINS_IN_TWO, WINS_IN_ONE = range(5)


class Board(NamedTuple):
    """Those fields of a state that a search needs, and can copy for free. All are int64, so code compiles once."""

    has: int
    lacks: int
    occupied: int
    squares: int


@inlined
def board_of(state: State) -> Board:
    return Board(state.has, state.lacks, np.int64(state.occupied), np.int64(state.squares))  # type: ignore[arg-type]


@inlined
def placed(board: Board, piece: int, cell: int) -> Board:
    planes = piece_to_planes(piece)
    return Board(
        has=board.has | planes << cell,
        lacks=board.lacks | (planes ^ EACH_PLANE) << cell,
        occupied=board.occupied | 1 << cell,
        squares=board.squares,
    )


@inlined
def _completing(planes: int, squares: int) -> int:
    """Return the cells whose three partners in some line are in `planes`."""
    near, far, starts = _four(_NEARS), _four(_FARS), _four(_STARTS)
    copies = near & 0 | planes  # `planes` in every lane.
    cells = union(completing(copies, near, far, starts))
    if squares:
        cells |= completing(planes, _NEARS[SQUARES], _FARS[SQUARES], _STARTS[SQUARES])
    return cells


@inlined
def gap_cells(board: Board) -> tuple[int, int]:
    """Return the empty cells that would complete a line, in each plane of `has` and of `lacks`."""
    empty = (ALL ^ board.occupied) * EACH_PLANE
    return _completing(board.has, board.squares) & empty, _completing(board.lacks, board.squares) & empty


@inlined
def _planes_in_use(planes: int) -> int:
    """Return a bit for each plane that is not empty. The sum carries any cell of a plane into its last one."""
    return planes_to_piece(((planes & _BELOW_LAST_CELL) + _BELOW_LAST_CELL | planes) >> 15)


@inlined
def safe_pieces(board: Board, available: int) -> int:
    """Return the available pieces that win nowhere."""
    with_set, with_clear = gap_cells(board)
    winning_values = _planes_in_use(with_set) | _planes_in_use(with_clear) << 4
    return available & WITHOUT[winning_values]  # type: ignore[no-any-return]


@inlined
def winning_cells(board: Board, piece: int) -> int:
    set_attributes = piece_to_planes(piece) * ALL
    alike = board.has & set_attributes | board.lacks & ~set_attributes
    cells, _ = gap_cells(Board(has=alike, lacks=0, occupied=board.occupied, squares=board.squares))
    return (cells | cells >> 16 | cells >> 32 | cells >> 48) & ALL


@unchecked
def greedy_actions(state: State) -> tuple[int, int]:
    """Return the actions that `greedy` picks from, and +1 or -1 if they win or lose for certain, else 0."""
    board = board_of(state)
    if state.hand == NO_PIECE:
        safe = safe_pieces(board, state.available)
        return (safe << GIVE, 0) if safe else (state.legal, -1)
    cells = winning_cells(board, state.hand)
    return (cells, 1) if cells else (state.legal, 0)


@unchecked
def _give_wins_in_one(board: Board, available: int, piece: int) -> bool:
    """Tell whether the receiver of a safe piece has none to give back, wherever they place it."""
    available &= ~(1 << piece)
    for cell in each_bit(ALL ^ board.occupied):
        if safe_pieces(placed(board, piece, cell), available):
            return False
    return available != 0  # The last piece draws.


@inlined
def _may_win_in_one(board: Board, available: int) -> int:
    """Return the safe pieces, or none if one look shows that no give can win in one.

    Imagine a piece with all eight values. Whatever is safe after its placement is safe after any real piece's.
    If two pieces are, the receiver has one of them to give back, whichever piece they were given.
    """
    pieces = safe_pieces(board, available)
    if count_bits(pieces) >= 2:
        for cell in each_bit(ALL ^ board.occupied):
            after = Board(
                has=board.has | EACH_PLANE << cell,
                lacks=board.lacks | EACH_PLANE << cell,
                occupied=board.occupied | 1 << cell,
                squares=board.squares,
            )
            if count_bits(safe_pieces(after, available)) >= 2:
                return 0
    return pieces


@unchecked
def _give_holds(board: Board, available: int, piece: int) -> bool:
    """Tell whether the receiver of a safe piece has no placement and give that win in one."""
    available &= ~(1 << piece)
    for cell in each_bit(ALL ^ board.occupied):
        after = placed(board, piece, cell)
        for reply in each_bit(_may_win_in_one(after, available)):
            if _give_wins_in_one(after, available, reply):
                return False
    return True


@unchecked
def _give_wins_in_two(board: Board, available: int, piece: int) -> bool:
    """Tell whether the receiver of a safe piece has no placement and give that hold."""
    available &= ~(1 << piece)
    for cell in each_bit(ALL ^ board.occupied):
        after = placed(board, piece, cell)
        for reply in each_bit(safe_pieces(after, available)):
            if _give_holds(after, available, reply):
                return False
    return available != 0  # The last piece draws.


@unchecked
def rank_gives(board: Board, available: int, pieces: int, rank: int) -> int:
    """Return the best rank among giving any of `pieces`, or `rank` if none is better."""
    if not available:
        return max(rank, HOLDS)
    rank = max(rank, LOSES_AT_ONCE)
    for piece in each_bit(pieces & safe_pieces(board, available)):
        if _give_wins_in_one(board, available, piece):
            return WINS_IN_ONE
        if rank < WINS_IN_TWO and _give_wins_in_two(board, available, piece):
            rank = WINS_IN_TWO
        elif rank < HOLDS:
            rank = HOLDS if _give_holds(board, available, piece) else LOSES_NEXT
    return rank


@unchecked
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


@inlined
def _threat(board: Board, available: int, piece: int) -> float:
    """Return the share of the placements of a safe piece that leave no safe piece to give back."""
    left = available & ~(1 << piece)
    empty = ALL ^ board.occupied
    traps = 0
    for cell in each_bit(empty if left else 0):  # The last piece draws, so it sets no trap.
        traps += safe_pieces(placed(board, piece, cell), left) == 0
    return traps / count_bits(empty)


@unchecked
def lookahead(state: State, out: Array) -> None:
    """Write each legal action's outcome and threat."""
    board = board_of(state)
    available = state.available
    for action in each_bit(state.legal):
        after = board if action >= GIVE else placed(board, state.hand, action)
        gives = safe_pieces(after, 1 << action - GIVE if action >= GIVE else available)
        if action < GIVE and winning_cells(board, state.hand) >> action & 1:
            out[2 * action] = 1
        elif available and not gives:
            out[2 * action] = -1
        elif count_bits(after.occupied) >= 4:  # With fewer than five pieces on the board, some piece is always safe.
            for piece in each_bit(gives):
                out[2 * action + 1] = max(out[2 * action + 1], _threat(after, available, piece))


TACTICS = Tactics(greedy_actions=greedy_actions, careful_action=careful_action)
