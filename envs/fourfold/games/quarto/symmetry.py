"""Quarto's symmetries: 32 of the board, or 8 with squares, times 384 that reorder and negate the four attributes."""

import itertools

import numpy as np

from fourfold.core import Array
from fourfold.games.quarto import layout
from fourfold.games.quarto.layout import ALL, AVAILABLE_AT, EACH_PLANE, GIVE, HAND_AT, NO_PIECE, PHASE_AT
from fourfold.games.quarto.rules import piece_to_planes
from fourfold.jit.bits import lowest_bit
from fourfold.jit.decorators import inlined, unchecked


def board_symmetries(squares: bool) -> Array:
    """Return where each cell goes, `[n, 16]`, under every map that takes lines to lines."""
    orders = list(itertools.permutations(range(4)))
    # Every such map reorders the rows, and the columns follow or mirror them. It may also exchange rows and columns.
    grids = [4 * np.array(rows)[:, None] + columns for rows in orders for columns in (rows, rows[::-1])]
    maps = [turned.ravel().tolist() for grid in grids for turned in (grid, grid.T)]
    lines = set(map(frozenset, layout.lines_of(squares)))
    return np.array([to for to in maps if all(frozenset(to[cell] for cell in line) in lines for line in lines)])


def _images(symmetries: Array) -> Array:
    """Return the images of a set of cells, by its low byte and by its high byte: `[2, 256, n]`."""
    byte_bits = np.arange(256)[:, None] >> np.arange(8) & 1
    return np.ascontiguousarray(byte_bits @ (1 << symmetries.T).reshape(2, 8, -1), np.int32)


BOARD_SYMMETRIES = board_symmetries(squares=False)
_SQUARE_SYMMETRIES = board_symmetries(squares=True)
_IMAGES = _images(BOARD_SYMMETRIES)
_SQUARE_IMAGES = _images(_SQUARE_SYMMETRIES)


def random_images(observations: Array, squares: bool, random: np.random.Generator) -> tuple[Array, Array]:
    """Map each observation by a symmetry of its own, drawn uniformly. Also return where each action goes."""
    count = len(observations)
    cells = random.choice(_SQUARE_SYMMETRIES if squares else BOARD_SYMMETRIES, count)
    attributes = random.permuted(np.tile(np.arange(4), (count, 1)), axis=1)
    negated = random.integers(2, size=(count, 4))
    # Where each of the eight attribute values goes, then each piece, then each value on each cell.
    values = np.hstack([attributes + 4 * negated, attributes + 4 * (1 - negated)])
    piece_bits = np.arange(16)[:, None] >> np.arange(4) & 1
    pieces = ((piece_bits ^ negated[:, None]) << attributes[:, None]).sum(axis=2)
    board = 16 * values.astype(np.uint8)[:, :, None] + cells.astype(np.uint8)[:, None]
    images = observations.copy()
    for start, stop, places in ((0, HAND_AT, board), (HAND_AT, AVAILABLE_AT, values), (AVAILABLE_AT, PHASE_AT, pieces)):
        np.put_along_axis(images[:, start:stop], places.reshape(count, stop - start), observations[:, start:stop], 1)
    return images, np.hstack([cells, GIVE + pieces])


@inlined
def _image(images: Array, cells: int, symmetry: int) -> int:
    return int(images[0, cells & 255, symmetry] | images[1, cells >> 8 & 255, symmetry])


@unchecked
def canonical(has: int, occupied: int, hand: int, squares: bool = False) -> tuple[int, int]:
    """Return `has` and `occupied` of the one form that all symmetric positions share. Its piece in hand is 0."""
    return _least_image(_SQUARE_IMAGES, has, occupied, hand) if squares else _least_image(_IMAGES, has, occupied, hand)


@inlined
def _least_image(images: Array, has: int, occupied: int, hand: int) -> tuple[int, int]:
    cells = ALL
    for symmetry in range(images.shape[2]):
        cells = min(cells, _image(images, occupied, symmetry))
    if hand != NO_PIECE:
        has ^= piece_to_planes(hand) * occupied
    best = 2**63 - 1
    for symmetry in range(images.shape[2]):
        if _image(images, occupied, symmetry) != cells:
            continue
        boards = 0
        for shift in range(0, 64, 16):
            boards |= _image(images, has >> shift, symmetry) << shift
        if hand == NO_PIECE and cells:  # The first piece on the board becomes piece 0 instead.
            boards ^= (boards >> lowest_bit(cells) & EACH_PLANE) * cells
        # Sorting the four planes undoes any reordering of the attributes.
        a, b, c, d = boards & ALL, boards >> 16 & ALL, boards >> 32 & ALL, boards >> 48 & ALL
        a, b, c, d = max(a, b), min(a, b), max(c, d), min(c, d)
        a, b, c, d = max(a, c), max(b, d), min(a, c), min(b, d)
        best = min(best, a | max(b, c) << 16 | min(b, c) << 32 | d << 48)
    return best, cells


def distinct_positions(placed: int, squares: bool = False) -> list[tuple[int, int]]:
    """List the canonical forms with `placed` pieces on the board and one in hand, those that hold a line included."""
    positions = {(0, 0)}
    for _ in range(placed):
        boards = {
            canonical(has, occupied | 1 << cell, NO_PIECE, squares)  # The hand is piece 0: it adds nothing to `has`.
            for has, occupied in positions
            for cell in range(16)
            if not occupied >> cell & 1
        }
        positions = {
            canonical(has, occupied, hand, squares)
            for has, occupied in boards
            for hand in set(range(16)).difference(layout.pieces_of(has, occupied).values())
        }
    return sorted(positions, key=lambda position: position[::-1])
