"""Which Quarto pieces win at once."""

from typing import TypeAlias

import numpy as np

from fourfold.arrays import State
from fourfold.games.quarto.layout import ALL, EACH_PLANE, SQUARES
from fourfold.games.quarto.rules import SHAPE_BITS, piece_to_planes, planes_to_piece
from fourfold.jit.bits import completing
from fourfold.jit.decorators import inlined

#: A state's (has, lacks, occupied, squares), which a search can copy for free. Without the last, it is a board of
#: the standard game, for which code compiles with no test for squares.
Board: TypeAlias = tuple[int, ...]

#: For each set of attribute values, as in `values_of`, the pieces that have none of them.
WITHOUT = np.array(
    [sum(1 << piece for piece in range(16) if not values & (piece | (piece ^ 15) << 4)) for values in range(256)]
)
_BELOW_LAST_CELL = 0x7FFF * EACH_PLANE


@inlined
def board_of(state: State) -> Board:
    return state.has, state.lacks, state.occupied, state.squares


@inlined
def placed(board: Board, piece: int, cell: int) -> Board:
    planes = piece_to_planes(piece)
    return (board[0] | planes << cell, board[1] | (planes ^ EACH_PLANE) << cell, board[2] | 1 << cell) + board[3:]  # noqa: RUF005


@inlined
def _completing(planes: int, shape: int) -> int:
    return completing(planes, SHAPE_BITS[shape, 0], SHAPE_BITS[shape, 1], SHAPE_BITS[shape, 2])


@inlined
def _gaps(board: Board) -> tuple[int, int]:
    """Return the empty cells that would complete a line, in each plane of `has` and of `lacks`."""
    has, lacks, occupied = board[:3]
    with_set = with_clear = 0
    for shape in range(SQUARES):
        with_set |= _completing(has, shape)
        with_clear |= _completing(lacks, shape)
    if len(board) > 3 and board[-1]:
        with_set |= _completing(has, SQUARES)
        with_clear |= _completing(lacks, SQUARES)
    empty = (ALL ^ occupied) * EACH_PLANE
    return with_set & empty, with_clear & empty


@inlined
def _planes_in_use(planes: int) -> int:
    """Return a bit for each plane that is not empty. The sum carries any cell of a plane into its last one."""
    return planes_to_piece(((planes & _BELOW_LAST_CELL) + _BELOW_LAST_CELL | planes) >> 15)


@inlined
def safe_pieces(board: Board, available: int) -> int:
    """Return the available pieces that win nowhere."""
    with_set, with_clear = _gaps(board)
    winning_values = _planes_in_use(with_set) | _planes_in_use(with_clear) << 4
    return available & WITHOUT[winning_values]  # type: ignore[no-any-return]


@inlined
def winning_cells(board: Board, piece: int) -> int:
    set_attributes = piece_to_planes(piece) * ALL
    alike = board[0] & set_attributes | board[1] & ~set_attributes
    cells = _gaps((alike, 0) + board[2:])[0]  # noqa: RUF005
    return (cells | cells >> 16 | cells >> 32 | cells >> 48) & ALL
