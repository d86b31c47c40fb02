"""Quarto's numbers: pieces, cells, lines, actions, the state record and the observation's fields.

A set of cells is a 16-bit plane. One word holds four planes, one for each attribute, so that a shift moves all four:

    cell = bit of a plane      bits    63..48    47..32    31..16    15..0
       0  1  2  3              has     hollow    square    dark      tall
       4  5  6  7              lacks   solid     round     light     short
       8  9 10 11
      12 13 14 15
"""

import numpy as np

from fourfold.core import Field, field_offsets
from fourfold.core.status import COMMON_FIELDS

GIVE = 16
NO_PIECE = -1
#: Every cell, or every piece.
ALL = 0xFFFF
#: Cell 0 of every plane. Multiplying a plane by it copies that plane into all four.
EACH_PLANE = 0x0001_0001_0001_0001
#: The words for each bit of a piece: (set, clear).
ATTRIBUTES = (("tall", "short"), ("dark", "light"), ("square", "round"), ("hollow", "solid"))
#: Each piece's four values as bits: tall, dark, square, hollow, short, light, round, solid.
VALUES = np.array([piece | (piece ^ 15) << 4 for piece in range(16)])

#: The one definition of the lines. Each is the cells `first`, `first + near`, `first + far` and `first + near + far`.
#: A shape is (near, far, the first cells of its lines). The last shape counts only with the option `squares`.
SHAPES = (
    (1, 2, (0, 4, 8, 12)),  # rows
    (4, 8, (0, 1, 2, 3)),  # columns
    (5, 10, (0,)),  # the falling diagonal
    (3, 6, (3,)),  # the rising diagonal
    (1, 4, (0, 1, 2, 4, 5, 6, 8, 9, 10)),  # 2x2 squares
)
SQUARES = len(SHAPES) - 1

Lines = tuple[tuple[int, ...], ...]


def lines_of(squares: bool) -> Lines:
    """Return the cells of each line. The ten standard lines come first."""
    shapes = SHAPES if squares else SHAPES[:SQUARES]
    return tuple((at, at + near, at + far, at + near + far) for near, far, firsts in shapes for at in firsts)


#: `available` is the set of pieces that can still be given.
STATE = np.dtype(
    [
        ("has", "i8"),
        ("lacks", "i8"),
        *COMMON_FIELDS,
        ("hand", "i1"),
        ("squares", "i1"),
        ("occupied", "i4"),
        ("available", "i4"),
    ],
    align=True,
)

FIELDS = (
    Field("board", (8, 4, 4)),
    Field("hand", (8,)),
    Field("available", (16,)),
    Field("phase", (2,)),
    Field("to_act", (1,)),
)
BOARD_AT, HAND_AT, AVAILABLE_AT, PHASE_AT, TO_ACT_AT, _ = field_offsets(FIELDS)


def pieces_of(has: int, occupied: int) -> dict[int, int]:
    """Return the piece on each occupied cell."""
    pieces = {}
    for cell in range(16):
        if occupied >> cell & 1:
            attributes = [has >> (16 * plane + cell) & 1 for plane in range(4)]
            pieces[cell] = sum(value << bit for bit, value in enumerate(attributes))
    return pieces
