"""Quarto's computed features. All are counts that the game's 12,288 symmetries leave unchanged.

They describe the board and the pool after an action, and the opponent's next placement. Once half the board is full
they also hold `careful`'s lookahead, of two more turns each. Version 2 appends those of `exchanges`.
A value is one of the eight such as tall or short. It is hot if three in a line with a gap share it, and a piece is
safe if it has no hot value.
"""

import numpy as np

from fourfold.core import Array, Field, State
from fourfold.core.game import field_offsets
from fourfold.games.quarto.layout import ALL, GIVE, VALUES, lines_of
from fourfold.games.quarto.rules import piece_at
from fourfold.games.quarto.tactics import LOSES_AT_ONCE, LOSES_NEXT, WITHOUT, Board, board_of, placed, rank_gives
from fourfold.jit.bits import count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold_lab.games.quarto import exchanges
from fourfold_lab.games.quarto.exchanges import describe_exchanges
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
    # For a give: the opponent's placements, by what they leave (see `_count_replies`).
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

_REPLY_KINDS = 10
#: With fewer pieces placed, the lookahead and the exchanges cost much and find little.
_LOOKAHEAD_FROM, _EXCHANGES_FROM = 8, 6
_LINES = np.array(lines_of(True))
#: How many of those lines count, without and with `squares`.
_LINE_COUNTS = (len(lines_of(False)), len(_LINES))
_EMPTY = 0xFF

_new_cells, _new_counts = stack_words(16, zeroed=True), stack_words(_REPLY_KINDS)


@inlined
def _opposite(values: int) -> int:
    return values >> 4 | (values & 15) << 4


@inlined
def _line(cells: Array, line: int) -> tuple[int, int]:
    """Return how many pieces a line holds, and the values that they share."""
    count, shared = 0, _EMPTY
    for step in range(4):
        values = cells[_LINES[line, step]]
        count += values != _EMPTY
        shared &= values
    return count, shared


@unchecked
def _survey(state: State, cells: Array, pool: int, row: Array, staying_hot: Array, warming: Array) -> int:
    """Describe a board and its pool, and return the safe pieces.

    For each empty cell, `staying_hot` gets the values that stay hot when it is filled, and `warming` those that
    turn hot if the piece has them. Both start zeroed.
    """
    hot = hot_twice = warm = alive = 0
    for line in range(_LINE_COUNTS[state.squares]):
        count, shared = _line(cells, line)
        if count == 4 and shared:
            row[KIND + 1] = UNIT
        for step in range(4 if count == 2 or count == 3 else 0):
            cell = _LINES[line, step]
            if cells[cell] == _EMPTY:
                (warming if count == 2 else staying_hot)[cell] |= shared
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
    empty = 0
    for cell in range(16):
        empty += cells[cell] == _EMPTY
        add(row, BOARD + 3, 2 * EACH if staying_hot[cell] else 0)
        hot_twice |= hot & staying_hot[cell]
        hot |= staying_hot[cell]
    for cell in range(16):
        staying_hot[cell] = hot & ~staying_hot[cell] | hot_twice
    safe: int = pool & WITHOUT[hot]
    row[BOARD], row[BOARD + 1] = EACH * empty, UNIT * (empty & 1)
    row[BOARD + 2], row[BOARD + 4] = 2 * EACH * count_bits(hot), EACH * count_bits(alive)
    row[SAFE + min(count_bits(safe), 6)] = UNIT
    row[SAFE + 7], row[SAFE + 8] = EACH * count_bits(safe), UNIT * (count_bits(safe) & 1 if hot else 0)
    warm &= ~hot
    row[WARM], row[WARM + 1] = EACH * count_bits(warm), 2 * EACH * count_bits(warm & _opposite(hot))
    row[WARM + 2] = EACH * count_bits(warm & _opposite(warm))
    for value in each_bit(warm):
        left = count_bits(safe & WITHOUT[1 << value])
        row[WARM + (3 if left == 0 else 5 - (left & 1))] += 2 * EACH
    return safe


#: A reply's kinds as packed 6-bit counters, by whether anything is hot after it and how many pieces are safe. The
#: kinds: it leaves any safe piece; nothing is hot; something is, and the safe pieces are odd, even, or just 0, 1, 2,
#: 3, 4, or 5 or more.
_REPLY_COUNTERS = np.array(
    [
        [(safe > 0) | 1 << 6 for safe in range(17)],
        [(safe > 0) | (safe > 0) << 18 - 6 * (safe & 1) | 1 << 24 + 6 * min(safe, 5) for safe in range(17)],
    ]
)


@inlined
def _count_replies(piece: int, pool: int, empty: int, staying_hot: Array, warming: Array) -> int:
    """Count the placements of a safe piece by their kinds, as packed counters."""
    counters, values = 0, VALUES[piece]
    for cell in each_bit(empty):
        hot = (staying_hot[cell] | warming[cell] & values) & 0xFF
        counters += _REPLY_COUNTERS[int(hot != 0), count_bits(pool & WITHOUT[hot])]
    return counters


@unchecked
def _describe_give(state: State, cells: Array, piece: int, row: Array) -> None:
    staying_hot, warming = _new_cells(), _new_cells()
    pool, values = state.available & ~(1 << piece), VALUES[piece]
    _survey(state, cells, pool, row, staying_hot, warming)
    row[KIND] = UNIT
    for line in range(_LINE_COUNTS[state.squares]):
        count, shared = _line(cells, line)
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
        counters = _count_replies(piece, pool, ALL ^ state.occupied, staying_hot, warming)
        for kind in range(_REPLY_KINDS):
            row[REPLIES + kind] = _scaled(counters >> 6 * kind & 63)
        _look_ahead(board_of(state), state.available, 1 << piece, row)


@unchecked
def _look_ahead(board: Board, available: int, safe: int, row: Array) -> None:
    if len(row) > ROW_SIZE:
        describe_exchanges(board, available, safe, row[ROW_SIZE:])
    for piece in each_bit(safe if count_bits(board[2]) >= _LOOKAHEAD_FROM else 0):
        feature = LOOKAHEAD + rank_gives(board, available, 1 << piece, LOSES_AT_ONCE) - LOSES_NEXT
        row[feature] += EACH if row[feature] else 2 * UNIT


@inlined
def _scaled(count: int) -> int:
    """Scale a count so that none stands well apart from one."""
    return UNIT - EACH // 2 + EACH // 2 * count if count else 0


@unchecked
def _describe_placement(state: State, cells: Array, cell: int, row: Array) -> None:
    staying_hot, warming, without, fewest = _new_cells(), _new_cells(), _new_counts(), _new_counts()
    cells[cell] = VALUES[state.hand]
    safe = _survey(state, cells, state.available, row, staying_hot, warming)
    cells[cell] = _EMPTY
    if row[KIND + 1] or not safe:
        row[KIND + 2] = UNIT if state.available and not row[KIND + 1] else 0
        return
    _look_ahead(placed(board_of(state), state.hand, cell), state.available, safe, row)
    for kind in range(_REPLY_KINDS):
        without[kind], fewest[kind] = 0, 16
    for piece in each_bit(safe):
        pool, empty = state.available ^ 1 << piece, ALL ^ state.occupied ^ 1 << cell
        counters = _count_replies(piece, pool, empty, staying_hot, warming)
        for kind in range(_REPLY_KINDS):
            count = counters >> 6 * kind & 63
            without[kind] += count == 0
            fewest[kind] = min(fewest[kind], count)
    for kind in range(_REPLY_KINDS):
        row[GIVES_WITHOUT + kind], row[FEWEST + kind] = _scaled(without[kind]), EACH * fewest[kind]


@unchecked
def describe_actions(state: State, rows: Array) -> None:
    """Fill zeroed rows whose first byte names an action. Their length tells the version."""
    cells = _new_cells()
    for cell in range(16):
        cells[cell] = VALUES[piece_at(state, cell)] if state.occupied >> cell & 1 else _EMPTY
    for index in range(len(rows)):
        row = rows[index] if count_bits(state.occupied) >= _EXCHANGES_FROM else rows[index, :ROW_SIZE]
        action: int = row[0] - 1
        if action >= GIVE:
            _describe_give(state, cells, action - GIVE, row)
        else:
            _describe_placement(state, cells, action, row)
