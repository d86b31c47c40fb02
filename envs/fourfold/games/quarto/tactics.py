"""Which Quarto pieces win at once. A board here is the tuple (has, lacks, occupied) of the state's bitboards."""

from typing import TypeAlias

import numpy as np

from fourfold.games.quarto.layout import ALL
from fourfold.games.quarto.rules import LANES, lanes_of
from fourfold.jit.bits import completing
from fourfold.jit.decorators import inlined

Board: TypeAlias = tuple[int, int, int]

#: For each set of attribute values, as in `values_of`, the pieces that have none of them.
WITHOUT = np.array(
    [sum(1 << piece for piece in range(16) if not values & (piece | (piece ^ 15) << 4)) for values in range(256)]
)


@inlined
def placed(board: Board, piece: int, cell: int) -> Board:
    lanes = lanes_of(piece)
    return board[0] | lanes << cell, board[1] | (lanes ^ LANES) << cell, board[2] | 1 << cell


@inlined
def gaps(lanes: int, occupied: int) -> int:
    """Return, in each of a word's four bitboards, the empty cells that would complete a line."""
    cells = completing(lanes, 1, 0x1111 * LANES) | completing(lanes, 4, 0x000F * LANES)
    cells |= completing(lanes, 5, LANES) | completing(lanes, 3, 0x0008 * LANES)
    return cells & (ALL ^ occupied) * LANES


@inlined
def merged(lanes: int) -> int:
    """Return the union of a word's four bitboards."""
    return (lanes | lanes >> 16 | lanes >> 32 | lanes >> 48) & ALL


@inlined
def _used_lanes(lanes: int) -> int:
    marks = ((lanes & 0x7FFF * LANES) + 0x7FFF * LANES | lanes) >> 15 & LANES
    return (marks | marks >> 15 | marks >> 30 | marks >> 45) & 15


@inlined
def hot_values(board: Board) -> int:
    """Return the attribute values of which three stand in a line with a gap."""
    return _used_lanes(gaps(board[0], board[2])) | _used_lanes(gaps(board[1], board[2])) << 4


@inlined
def safe_pieces(board: Board, available: int) -> int:
    """Return the available pieces that win nowhere."""
    return available & WITHOUT[hot_values(board)]  # type: ignore[no-any-return]


@inlined
def winning_cells(board: Board, piece: int) -> int:
    own = lanes_of(piece) * ALL
    return merged(gaps(board[0] & own | board[1] & ~own, board[2]))
