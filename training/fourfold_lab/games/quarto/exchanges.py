"""What version 2 of Quarto's features adds: counts of the opponent's answers to a give, by what they leave.

An answer is a placement and a safe give. It holds unless it allows a forcing win: a placement that leaves one or two
safe pieces, and a give after which every placement leaves none. That is no further than `careful` looks.
"""

import math

import numpy as np

from fourfold.core import Array, Field, field_offsets
from fourfold.games.quarto.layout import ALL, EACH_PLANE, SQUARES
from fourfold.games.quarto.rules import SHAPE_BITS
from fourfold.games.quarto.tactics import WITHOUT, Board, gap_cells, placed
from fourfold.jit.bits import count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import Vector, bit_counts, equal, lane, loader, nonzero, or_into, total
from fourfold_lab.models.symmetric import UNIT

FIELDS = (
    # Answers; those that hold; cells with one that holds.
    Field("answers", (3,)),
    # Answers that hold, by the safe pieces that the opponent chose from: 1, 2, 3, an odd number, the whole pool.
    Field("choices", (5,)),
    # Answers that hold, after which no placement leaves as safe: 0, 1, 2 or 3 pieces, more, an odd number, all.
    Field("without", (7,)),
    # Over answers that hold, the fewest own turns (placement and safe give) left, and the fewest placements that leave
    # an odd number of safe pieces.
    Field("fewest", (2,)),
)
ANSWERS, CHOICES, LACKING, FEWEST, _COUNTS = field_offsets(FIELDS)
#: Whether anything was counted, then each count's least and most over the gives.
SIZE = 1 + 2 * _COUNTS

#: For each cell, the pieces that still win once it is filled. Then, in the planes of `has` and of `lacks`, the cells
#: where a piece with that value would be the third in a line to have it.
Outlook = tuple[Vector, int, int]

_new_counts = stack_words(_COUNTS, zeroed=True)
_new_cells, _each_cell = stack_words(16, np.int16, zeroed=True), loader(16)


@unchecked
def outlook_of(board: Board) -> Outlook:
    empty, has, lacks = (ALL ^ board.occupied) * EACH_PLANE, 0, 0
    for shape in range(SQUARES + 1):
        near, far, starts = SHAPE_BITS[shape, 0], SHAPE_BITS[shape, 1], SHAPE_BITS[shape, 2]
        for side in range(2 if shape < SQUARES or board.squares else 0):
            own = board[side]
            both, either, room = own & own >> near, own | own >> near, (own | empty) & (own | empty) >> near
            # These lines hold a value at least twice, and no piece without it.
            lines = (both | both >> far | either & either >> far) & room & room >> far & starts
            cells = lines | lines << near | lines << far | lines << near + far
            has, lacks = (has, lacks | cells) if side else (has | cells, lacks)
    hot, winning = gap_cells(board), _each_cell(_new_cells())
    for value in range(8):
        gaps = hot[value >> 2] >> 16 * (value & 3) & ALL
        # A value that wins in just one cell stops winning when that cell is filled.
        winning = or_into(winning, ALL if gaps & gaps - 1 else ~gaps if gaps else 0, ~WITHOUT[1 << value])
    return winning, has, lacks


@inlined
def safe_by_cell(outlook: Outlook, empty: int, pool: int, piece: int) -> Vector:
    """Return the safe pieces that placing a safe piece leaves, for all cells at once. A full cell has none."""
    winning, has, lacks = outlook
    for bit in range(4):
        pairs, alike = (has, ~WITHOUT[1 << bit]) if piece >> bit & 1 else (lacks, WITHOUT[1 << bit])
        winning = or_into(winning, pairs >> 16 * bit, alike)
    return or_into(winning, ~empty, ALL) & pool ^ pool


@inlined
def _count_answer(board: Board, outlook: Outlook, pool: int, piece: int, counts: Array) -> bool:
    """Tell whether an answer holds, and if so count it by the placements of the piece that it gave."""
    empty = ALL ^ board.occupied
    safe = safe_by_cell(outlook, empty, pool, piece)
    sizes = bit_counts(safe)
    # Giving the last piece forces no win, so the pool must hold two.
    for cell in each_bit(nonzero(equal(sizes, 1) | equal(sizes, 2)) if pool & pool - 1 else 0):
        later = outlook_of(placed(board, piece, cell))
        for give in each_bit(lane(safe, cell)):
            if not nonzero(safe_by_cell(later, empty ^ 1 << cell, pool ^ 1 << give, give)):
                return False
    partial = empty & nonzero(safe ^ pool)  # The placements after which some of the pool is unsafe.
    odd = partial & nonzero(sizes & 1)
    for size in range(5):
        counts[LACKING + size] += partial & nonzero(equal(sizes, size) if size < 4 else sizes >> 2) == 0
    counts[LACKING + 5] += odd == 0
    counts[LACKING + 6] += partial == empty
    counts[FEWEST], counts[FEWEST + 1] = min(counts[FEWEST], total(sizes)), min(counts[FEWEST + 1], count_bits(odd))
    return True


@unchecked
def _count_answers(board: Board, pool: int, piece: int, counts: Array) -> None:
    counts[FEWEST], counts[FEWEST + 1] = 80, 10  # The most that these two tell apart.
    by_cell = safe_by_cell(outlook_of(board), ALL ^ board.occupied, pool, piece)
    for cell in each_bit(nonzero(by_cell)):
        after, safe = placed(board, piece, cell), lane(by_cell, cell)
        outlook, count, holding = outlook_of(after), count_bits(safe), 0
        for give in each_bit(safe):
            holding += _count_answer(after, outlook, pool ^ 1 << give, give, counts)
        counts[ANSWERS] += count
        counts[ANSWERS + 1] += holding
        counts[ANSWERS + 2] += holding > 0
        counts[CHOICES + min(count, 3) - 1] += holding if count <= 3 else 0
        counts[CHOICES + 3] += holding if count & 1 and safe != pool else 0
        counts[CHOICES + 4] += holding if safe == pool else 0


@unchecked
def describe_exchanges(board: Board, available: int, safe: int, row: Array) -> None:
    """Fill a zeroed row of `SIZE`, for the giving of any of some safe pieces."""
    for piece in each_bit(safe):
        counts = _new_counts()
        _count_answers(board, available ^ 1 << piece, piece, counts)
        for index in range(_COUNTS):
            scaled = int(UNIT / 2 * math.sqrt(counts[index]))
            row[1 + index] = min(row[1 + index], scaled) if row[0] else scaled
            row[1 + _COUNTS + index] = max(row[1 + _COUNTS + index], scaled)
        row[0] = UNIT
