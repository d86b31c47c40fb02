"""What version 2 of Quarto's features adds: counts of the opponent's answers to a give, by what they leave.

An answer is a placement and a safe give. It holds unless it allows a forcing win: a placement that leaves one or two
safe pieces, and a give after which every placement leaves none. That is no further than `careful` looks.
"""

import math

from fourfold.core import Array, Field
from fourfold.core.game import field_offsets
from fourfold.games.quarto.layout import ALL
from fourfold.games.quarto.tactics import Board, placed, safe_pieces
from fourfold.jit.bits import count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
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
ANSWERS, CHOICES, WITHOUT, FEWEST, _COUNTS = field_offsets(FIELDS)
#: Whether anything was counted, then each count's least and most over the gives.
SIZE = 1 + 2 * _COUNTS

_new_counts = stack_words(_COUNTS)


@inlined
def _traps(board: Board, pool: int, piece: int) -> bool:
    """Tell whether every placement of a given piece leaves no safe piece to give back."""
    for cell in each_bit(ALL ^ board[2]):
        if safe_pieces(placed(board, piece, cell), pool):
            return False
    return pool != 0


@unchecked
def _count_answer(board: Board, pool: int, piece: int, counts: Array) -> bool:
    """Tell whether an answer holds, and if so count it by the placements of the piece that it gave."""
    kinds = turns = odd = 0
    for cell in each_bit(ALL ^ board[2]):
        after = placed(board, piece, cell)
        safe = safe_pieces(after, pool)
        count, is_odd = count_bits(safe), int(safe != pool) & count_bits(safe)
        kinds |= 1 << 6 if safe == pool else 1 << min(count, 4) | is_odd << 5
        turns, odd = turns + count, odd + is_odd
        for give in each_bit(safe if count <= 2 else 0):
            if _traps(after, pool ^ 1 << give, give):
                return False
    for kind in range(FEWEST - WITHOUT):
        counts[WITHOUT + kind] += ~kinds >> kind & 1
    counts[FEWEST], counts[FEWEST + 1] = min(counts[FEWEST], turns), min(counts[FEWEST + 1], odd)
    return True


@unchecked
def _count_answers(board: Board, pool: int, piece: int, counts: Array) -> None:
    counts[:FEWEST] = 0
    counts[FEWEST], counts[FEWEST + 1] = 80, 10
    for cell in each_bit(ALL ^ board[2]):
        after = placed(board, piece, cell)
        safe = safe_pieces(after, pool)
        count, holding = count_bits(safe), 0
        for give in each_bit(safe):
            holding += _count_answer(after, pool ^ 1 << give, give, counts)
        counts[ANSWERS] += count
        counts[ANSWERS + 1] += holding
        counts[ANSWERS + 2] += holding > 0
        if 0 < count <= 3:
            counts[CHOICES + count - 1] += holding
        counts[CHOICES + 3] += holding if count & 1 and safe != pool else 0
        counts[CHOICES + 4] += holding if safe == pool else 0


@unchecked
def describe_exchanges(board: Board, available: int, safe: int, row: Array) -> None:
    """Fill a zeroed row of `SIZE`, for the giving of any of some safe pieces."""
    counts = _new_counts()
    for piece in each_bit(safe):
        _count_answers(board, available ^ 1 << piece, piece, counts)
        for index in range(_COUNTS):
            scaled = int(UNIT / 2 * math.sqrt(counts[index]))
            row[1 + index] = min(row[1 + index], scaled) if row[0] else scaled
            row[1 + _COUNTS + index] = max(row[1 + _COUNTS + index], scaled)
        row[0] = UNIT
