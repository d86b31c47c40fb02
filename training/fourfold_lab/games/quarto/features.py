"""Quarto's computed features. All are counts that the game's 12,288 symmetries leave unchanged.

They describe the board and the pool after an action, and the opponent's next placement. Once half the board is full
they also hold `careful`'s lookahead, of two more turns each. Version 2 appends those of `exchanges`.
A value is one of the eight such as tall or short. It is hot if three in a line with a gap share it, and a piece is
safe if it has no hot value.
"""

import numpy as np

from fourfold.core import Array, Field, State, field_offsets
from fourfold.games.quarto.layout import ALL, EACH_PLANE, GIVE, VALUES, lines_of
from fourfold.games.quarto.rules import planes_to_piece
from fourfold.games.quarto.tactics import LOSES_AT_ONCE, LOSES_NEXT, WITHOUT, Board, board_of, placed, rank_gives
from fourfold.jit.bits import count_bits, each_bit
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import bit_counts, equal, nonzero
from fourfold_lab.games.quarto import exchanges
from fourfold_lab.games.quarto.exchanges import Outlook, describe_exchanges, outlook_of, safe_by_cell
from fourfold_lab.models.symmetric import EACH, UNIT, add

FIELDS = (
    Field("action", (1,)),
    # Is a give; wins at once; loses at once.
    Field("kind", (3,)),
    # Empty cells, and whether they are odd; hot values; cells that would win; values that can still make a line.
    Field("board", (5,)),
    # How many pieces are safe: one of 0 to 6 or more; the number; whether it is odd while a value is hot.
    Field("safe", (9,)),
    # Pairs (line, value) by the 1 to 3 pieces in the line, and by the 0 to 3 or more pieces to spare for it.
    Field("line_values", (3, 4)),
    # Lines that are empty; dead; of two pieces that share 1, 2 or 3 values.
    Field("lines", (5,)),
    # Values shared by two in a line: how many; opposite to a hot one; opposite to each other; and how many would,
    # once hot, leave no safe piece, an odd number, or an even one.
    Field("warm", (6,)),
    # For a give: the piece's values that lines of one and of two share; how common its values are in the pool.
    Field("piece", (5,)),
    # For a give: the opponent's placements, by what they leave (see `_replies`).
    Field("replies", (10,)),
    # For a placement, over its safe gives and for each kind of reply: how many gives allow none, and the least.
    Field("gives_without", (10,)),
    Field("fewest", (10,)),
    # The give, or a placement's safe gives, by `careful`'s ranks: loses next turn; holds; wins in two; wins in one.
    Field("lookahead", (4,)),
)
_, KIND, BOARD, SAFE, LINE_VALUES, LINE_KINDS, WARM, PIECE, REPLIES, GIVES_WITHOUT, FEWEST, LOOKAHEAD, ROW_SIZE = (
    field_offsets(FIELDS)
)

#: By version.
ROW_SIZES = {1: ROW_SIZE, 2: ROW_SIZE + exchanges.SIZE}

#: With fewer pieces placed, the lookahead and the exchanges cost much and find little.
_LOOKAHEAD_FROM, _EXCHANGES_FROM = 8, 6
_LINES = np.array(lines_of(True))
_LINE_CELLS = (1 << _LINES).sum(axis=1)
#: How many of those lines count, without and with `squares`.
_LINE_COUNTS = (len(lines_of(False)), len(_LINES))


@inlined
def _opposite(values: int) -> int:
    return values >> 4 | (values & 15) << 4


@inlined
def _line(board: Board, line: int) -> tuple[int, int]:
    """Return how many pieces a line holds, and the values that they share."""
    empty, has, lacks = (ALL ^ board.occupied) * EACH_PLANE, EACH_PLANE, EACH_PLANE
    for step in range(4):
        has &= (board.has | empty) >> _LINES[line, step]
        lacks &= (board.lacks | empty) >> _LINES[line, step]
    return count_bits(board.occupied & _LINE_CELLS[line]), planes_to_piece(has) | planes_to_piece(lacks) << 4


@unchecked
def _survey(board: Board, pool: int, row: Array) -> int:
    """Describe a board and its pool, and return the safe pieces."""
    hot = hot_cells = warm = alive = 0
    for line in range(_LINE_COUNTS[board.squares]):
        count, shared = _line(board, line)
        if count == 4 and shared:
            row[KIND + 1] = UNIT
        elif count == 3 and shared:
            hot |= shared
            hot_cells |= _LINE_CELLS[line] & ~board.occupied
        feasible = 0
        for value in each_bit(shared if 0 < count < 4 else 0):
            spare = count_bits(pool & ~WITHOUT[1 << value]) - (4 - count)
            if spare >= 0:
                feasible |= 1 << value
                add(row, LINE_VALUES + 4 * (count - 1) + min(spare, 3), EACH << count >> 2)
        alive |= feasible
        if count == 0 or not feasible:
            row[LINE_KINDS + (count > 0)] += EACH
        elif count == 2:
            warm |= feasible
            add(row, LINE_KINDS + 1 + count_bits(feasible), 2 * EACH)
    empty = count_bits(ALL ^ board.occupied)
    safe: int = pool & WITHOUT[hot]
    row[BOARD], row[BOARD + 1] = EACH * empty, UNIT * (empty & 1)
    row[BOARD + 2], row[BOARD + 3] = 2 * EACH * count_bits(hot), 2 * EACH * count_bits(hot_cells)
    row[BOARD + 4] = EACH * count_bits(alive)
    row[SAFE + min(count_bits(safe), 6)] = UNIT
    row[SAFE + 7], row[SAFE + 8] = EACH * count_bits(safe), UNIT * (count_bits(safe) & 1 if hot else 0)
    warm &= ~hot
    row[WARM], row[WARM + 1] = EACH * count_bits(warm), 2 * EACH * count_bits(warm & _opposite(hot))
    row[WARM + 2] = EACH * count_bits(warm & _opposite(warm))
    for value in each_bit(warm):
        left = count_bits(safe & WITHOUT[1 << value])
        row[WARM + (3 if left == 0 else 5 - (left & 1))] += 2 * EACH
    return safe


@inlined
def _replies(outlook: Outlook, empty: int, pool: int, piece: int) -> tuple[int, ...]:
    """Return the cells where placing a safe piece is a reply of each kind.

    The kinds: it leaves any safe piece; nothing is hot; something is, and the safe pieces are odd, even, or just 0, 1,
    2, 3, 4, or 5 or more.
    """
    harmless = safe_by_cell(outlook, empty, ALL, piece)
    hot, sizes = empty & nonzero(harmless ^ ALL), bit_counts(harmless & pool)
    some, odd = nonzero(sizes), hot & nonzero(sizes & 1)
    one, two = hot & nonzero(equal(sizes, 1)), hot & nonzero(equal(sizes, 2))
    three, four = hot & nonzero(equal(sizes, 3)), hot & nonzero(equal(sizes, 4))
    more = hot & some & ~(one | two | three | four)
    return some, empty & ~hot, odd, hot & some & ~odd, hot & ~some, one, two, three, four, more


@unchecked
def _describe_give(state: State, piece: int, row: Array) -> None:
    board, pool, values = board_of(state), state.available & ~(1 << piece), VALUES[piece]
    _survey(board, pool, row)
    row[KIND] = UNIT
    for line in range(_LINE_COUNTS[state.squares]):
        count, shared = _line(board, line)
        if count == 3 and shared & values:
            row[KIND + 2] = UNIT
        elif count == 1 or count == 2:
            add(row, PIECE + count - 1, EACH // 2 * count_bits(shared & values))
            row[PIECE + 2] += EACH if count == 2 and shared and not shared & values else 0
    rarest, commonest = 8, 0
    for attribute in range(4):
        alike = count_bits(pool & ~WITHOUT[values & 0x11 << attribute])
        rarest, commonest = min(rarest, alike), max(commonest, alike)
    row[PIECE + 3], row[PIECE + 4] = EACH * rarest, EACH * commonest
    if not row[KIND + 2]:
        for kind, replies in enumerate(_replies(outlook_of(board), ALL ^ board.occupied, pool, piece)):
            row[REPLIES + kind] = _scaled(count_bits(replies))
        _look_ahead(board, state.available, 1 << piece, row)


@unchecked
def _look_ahead(board: Board, available: int, safe: int, row: Array) -> None:
    if len(row) > ROW_SIZE:
        describe_exchanges(board, available, safe, row[ROW_SIZE:])
    for piece in each_bit(safe if count_bits(board.occupied) >= _LOOKAHEAD_FROM else 0):
        feature = LOOKAHEAD + rank_gives(board, available, 1 << piece, LOSES_AT_ONCE) - LOSES_NEXT
        row[feature] += EACH if row[feature] else 2 * UNIT


@inlined
def _scaled(count: int) -> int:
    """Scale a count so that none stands well apart from one."""
    return UNIT - EACH // 2 + EACH // 2 * count if count else 0


@unchecked
def _describe_placement(state: State, cell: int, row: Array) -> None:
    board = placed(board_of(state), state.hand, cell)
    safe = _survey(board, state.available, row)
    if row[KIND + 1] or not safe:
        row[KIND + 2] = UNIT if state.available and not row[KIND + 1] else 0
        return
    _look_ahead(board, state.available, safe, row)
    outlook = outlook_of(board)
    row[FEWEST:LOOKAHEAD] = 255
    for piece in each_bit(safe):
        for kind, replies in enumerate(_replies(outlook, ALL ^ board.occupied, state.available ^ 1 << piece, piece)):
            row[GIVES_WITHOUT + kind] += replies == 0
            row[FEWEST + kind] = min(row[FEWEST + kind], EACH * count_bits(replies))
    for feature in range(GIVES_WITHOUT, FEWEST):
        row[feature] = _scaled(row[feature])


@unchecked
def describe_actions(state: State, rows: Array) -> None:
    """Fill zeroed rows whose first byte names an action. Their length tells the version."""
    for index in range(len(rows)):
        row = rows[index] if count_bits(state.occupied) >= _EXCHANGES_FROM else rows[index, :ROW_SIZE]
        action: int = row[0] - 1
        if action >= GIVE:
            _describe_give(state, action - GIVE, row)
        else:
            _describe_placement(state, action, row)
