"""Quarto's 12,288 symmetries: 32 of the board, times 384 that reorder and negate the four attributes."""

import itertools

import numpy as np

from fourfold.arrays import Array
from fourfold.games.quarto.layout import ALL, EACH_PLANE, NO_PIECE
from fourfold.games.quarto.rules import piece_to_planes
from fourfold.jit.bits import lowest_bit
from fourfold.jit.decorators import compiled, inlined


def _board_symmetries() -> Array:
    """Return where each cell goes, `[32, 16]`, under every map that takes the ten lines to themselves."""
    # Rows may be reordered in any way that keeps opposite rows opposite, if the columns follow or mirror them.
    orders = [order for order in itertools.permutations(range(4)) if order[0] + order[3] == 3]
    grids = [4 * np.array(rows)[:, None] + columns for rows in orders for columns in (rows, rows[::-1])]
    return np.array([turned.ravel() for grid in grids for turned in (grid, grid.T)])


BOARD_SYMMETRIES = _board_symmetries()
_BYTE_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
#: The images of a set of cells, by its low byte and by its high byte: `[2, 256, 32]`.
_IMAGES = np.ascontiguousarray(_BYTE_BITS @ (1 << BOARD_SYMMETRIES.T).reshape(2, 8, 32), np.int32)


@inlined
def with_piece(has: int, piece: int, cell: int) -> int:
    """Add a piece to a state's `has`."""
    return has | piece_to_planes(piece) << cell


@inlined
def _image(cells: int, symmetry: int) -> int:
    return int(_IMAGES[0, cells & 255, symmetry] | _IMAGES[1, cells >> 8 & 255, symmetry])


@compiled
def canonical(has: int, occupied: int, hand: int) -> tuple[int, int]:
    """Return `has` and `occupied` of the one form that all symmetric positions share. Its piece in hand is 0."""
    cells = ALL
    for symmetry in range(32):
        cells = min(cells, _image(occupied, symmetry))
    if hand != NO_PIECE:
        has ^= with_piece(0, hand, 0) * occupied
    best = 2**63 - 1
    for symmetry in range(32):
        if _image(occupied, symmetry) != cells:
            continue
        boards = 0
        for shift in range(0, 64, 16):
            boards |= _image(has >> shift, symmetry) << shift
        if hand == NO_PIECE and cells:  # The first piece on the board becomes piece 0 instead.
            boards ^= (boards >> lowest_bit(cells) & EACH_PLANE) * cells
        a, b, c, d = boards & ALL, boards >> 16 & ALL, boards >> 32 & ALL, boards >> 48 & ALL
        a, b, c, d = max(a, b), min(a, b), max(c, d), min(c, d)
        a, b, c, d = max(a, c), max(b, d), min(a, c), min(b, d)
        best = min(best, a | max(b, c) << 16 | min(b, c) << 32 | d << 48)
    return best, cells


def distinct_positions(placed: int) -> list[tuple[int, int]]:
    """List the canonical forms with `placed` pieces on the board and one in hand, those that hold a line included."""
    positions = {(0, 0)}
    for _ in range(placed):
        boards = {
            canonical(has, occupied | 1 << cell, NO_PIECE)  # The hand is piece 0, which sets no bit of `has`.
            for has, occupied in positions
            for cell in range(16)
            if not occupied >> cell & 1
        }
        positions = {
            canonical(has, occupied, hand)
            for has, occupied in boards
            for hand in set(range(16)).difference(pieces_of(has, occupied).values())
        }
    return sorted(positions, key=lambda position: position[::-1])


def pieces_of(has: int, occupied: int) -> dict[int, int]:
    """Return the piece on each occupied cell."""
    return {
        cell: sum((has >> 16 * bit + cell & 1) << bit for bit in range(4)) for cell in range(16) if occupied >> cell & 1
    }
