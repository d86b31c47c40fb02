"""The solver's search, which answers one question: can a win be forced by placement number `horizon`?

The player who would make that placement is the attacker, the other the defender. Horizons 15 and 16 between them
give the exact value. A node is a board with a give due. Its giver succeeds if some piece leaves the receiver no
cell on which to succeed in turn; a piece that wins at once is never tried.

A board is held as one lane a line: the attribute values that can still complete that line. Moves that leave the
opponent the fewest safe replies come first. The stack is explicit, so a search can stop anywhere and go on.
"""

import numpy as np

from fourfold.arrays import Array, State
from fourfold.games.quarto.layout import ALL, NO_PIECE, lines_of
from fourfold.games.quarto.rules import piece_at
from fourfold.games.quarto.solver.table import UNKNOWN, recall, remember, row_of
from fourfold.games.quarto.symmetry import canonical, with_piece
from fourfold.jit.bits import count_bits, lowest_bit
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.lanes import (
    Lanes,
    bit_counts,
    equal,
    lane,
    least,
    load,
    low_bytes,
    nonzero,
    shuffler,
    store,
)

#: The state of a search. `refuted` says that the piece being tried has failed, so that the next one is due.
TASK = np.dtype([(name, "i8") for name in ("horizon", "root", "level", "refuted", "nodes", "table_rows")])
#: One node for each number of pieces placed. `cells` are those worth trying; `first` and `second` are its key.
FRAME = np.dtype([(name, "i8") for name in ("has", "empty", "available", "piece", "cells", "first", "second")])
#: A frame's vectors, in rows of a work array. The last two have a row for each cell.
_LINES, _SCARCE, _GIVES, _PLACES, _CHILD_LINES, _CHILD_GIVES, ROWS_A_FRAME = 0, 1, 2, 3, 4, 20, 36

#: With fewer placements left than this, searching again is quicker than a cache miss.
_STORED_DEPTH = 7
#: With this many empty cells or more, positions are keyed by their canonical form; after that, by their lines.
_CANONICAL_EMPTY = 9

# A ranking has `replies << 4 | move` in each move's lane, and ALL where there is no move.
_NO_REPLY = 15

LINES = lines_of(False)
_BITS = 1 << np.arange(16)
_VALUES = np.array([piece | (piece ^ 15) << 4 for piece in range(16)])
#: For a set of attribute values, the pieces that have none of them.
_SAFE = ((np.arange(256)[:, None] & _VALUES == 0) @ _BITS).astype(np.int32)
#: For the values of a line of two, and for each third piece, the other pieces that would not complete the line.
_SAFE_AFTER = (_SAFE[np.arange(256)[:, None] & _VALUES] & ~_BITS).astype(np.uint16)
_LINE_CELLS = [sum(1 << cell for cell in line) for line in LINES] + [0] * 6
#: For each cell, all ones (which is -1) in the lanes of its lines.
_THROUGH = np.array([[ALL * (cells >> cell & 1) for cells in _LINE_CELLS] for cell in range(16)], np.uint16)
_VECTORS = np.array([range(16), _BITS, _LINE_CELLS, [*(ALL ^ _SAFE[_BITS[:8]]), *[0] * 8]], np.uint16)
_INDEX, _BIT, _CELLS_OF_LINE, _PIECES_WITH_VALUE = range(4)

_of_row = shuffler(cell // 4 for cell in range(16))
_of_column = shuffler(4 + cell % 4 for cell in range(16))
_of_diagonal = shuffler(8 if cell in LINES[8] else 9 if cell in LINES[9] else 16 for cell in range(16))
_swap1, _swap2, _swap4, _swap8 = (shuffler(cell ^ step for cell in range(16)) for step in (1, 2, 4, 8))


@inlined
def _outside(members: int) -> Lanes:
    """Return all ones in the lanes that are not in a set."""
    return equal(load(_VECTORS, _BIT) & members, 0)


@inlined
def _gaps(empty: int) -> Lanes:
    return bit_counts(load(_VECTORS, _CELLS_OF_LINE) & empty)


@inlined
def _by_cell(lines: Lanes) -> Lanes:
    return _of_row(lines) | _of_column(lines) | _of_diagonal(lines)


@inlined
def _rank_gives(lines: Lanes, gaps: Lanes, empty: int, available: int) -> Lanes:
    """Rank the safe gives by how many pairs of a cell and a safe give each leaves to its receiver."""
    threats = _by_cell(lines & equal(gaps, 1)) & _outside(ALL ^ empty)
    elsewhere = _swap1(threats)  # For each cell, the threats that a piece placed there does not block.
    elsewhere = elsewhere | _swap2(threats | elsewhere)
    elsewhere = elsewhere | _swap4(threats | elsewhere)
    elsewhere = elsewhere | _swap8(threats | elsewhere)
    safe = _SAFE[lane(threats | elsewhere, 0)] & available
    dangers = _by_cell(lines & equal(gaps, 2)) | elsewhere << 8
    replies = gaps & 0
    while empty:
        danger = lane(dangers, lowest_bit(empty))
        replies = replies + bit_counts(load(_SAFE_AFTER, danger & 255) & (_SAFE[danger >> 8] & available))
        empty &= empty - 1
    return replies << 4 | load(_VECTORS, _INDEX) | _outside(safe)


@inlined
def _defends_last_three(task: State, lines: Lanes, gaps: Lanes, empty: int, available: int, gives: Lanes) -> bool:
    """Settle a defender's node that is three placements from the horizon, without the stack."""
    for _ in range(16):
        best = least(gives)
        if best == ALL:
            break
        gives = gives | equal(gives, best)
        lacking, rest, cells = _VALUES[best & 15] ^ 255, available ^ 1 << (best & 15), empty
        while cells:
            cell = lowest_bit(cells)
            through = load(_THROUGH, cell)
            child = lines & (through & lacking ^ ALL)
            task.nodes += 1
            if least(_rank_gives(child, gaps + through, empty ^ 1 << cell, rest)) <= _NO_REPLY:
                break
            cells &= cells - 1
        if not cells:
            return True
    return False


@inlined
def _become_child(child: State, frame: State, cell: int, lines: Lanes, horizon: int) -> None:
    """Make `child` the board on which the frame's piece stands on `cell`."""
    child.has = with_piece(frame.has, frame.piece, cell)
    child.empty, child.available = frame.empty ^ 1 << cell, frame.available ^ 1 << frame.piece
    if count_bits(child.empty) >= _CANONICAL_EMPTY:
        child.first, rest = canonical(child.has, ALL ^ child.empty, NO_PIECE)
    else:
        child.first = low_bytes(lines, 0)
        rest = low_bytes(lines, 1) | (child.empty & nonzero(_by_cell(lines))) << 16 | child.available << 32
    child.second = rest | horizon << 48


@inlined
def _known(task: State, frame: State, table: Array) -> int:
    return recall(table, row_of(frame.first, frame.second, task.table_rows), frame.first, frame.second)


@inlined
def _enter(frame: State, work: Array, at: int, lines: Lanes, gives: Lanes) -> None:
    gaps, stock = _gaps(frame.empty), bit_counts(load(_VECTORS, _PIECES_WITH_VALUE) & frame.available)
    scarce = gaps & 0  # The values for which a line needs every piece that is left.
    for count in range(1, 5):
        scarce = scarce | equal(gaps, count) & nonzero(equal(stock, count))
    store(work, at + _LINES, lines)
    store(work, at + _SCARCE, scarce)
    store(work, at + _GIVES, gives)
    dead = frame.empty & ~nonzero(_by_cell(lines))
    frame.cells = frame.empty ^ dead & dead - 1  # Cells on no open line are alike, so one stands for all.


@inlined
def _refutes_at_sight(task: State, frames: Array, work: Array, table: Array, level: int) -> bool:
    """Look at each placement of the frame's piece. Unless one is seen to succeed, rank those that need a search."""
    frame, at, depth = frames[level], level * ROWS_A_FRAME, task.horizon - level
    values, available = _VALUES[frame.piece], frame.available ^ 1 << frame.piece
    lines, gaps = load(work, at + _LINES), _gaps(frame.empty)
    apart = lines & (load(work, at + _SCARCE) & values ^ ALL)
    change = apart ^ lines & values
    defender_places = depth % 2 == 0
    places, cells = gaps | ALL, frame.cells
    while cells:
        cell = lowest_bit(cells)
        cells &= cells - 1
        task.nodes += 1
        through = load(_THROUGH, cell)
        child, empty = apart ^ change & through, frame.empty ^ 1 << cell
        if not nonzero(child):  # No line can be completed any more.
            if defender_places:
                return True
            continue
        gives = _rank_gives(child, gaps + through, empty, available)
        best = least(gives)
        if best <= _NO_REPLY:
            return True
        if best == ALL:
            continue
        if depth == 4:
            if _defends_last_three(task, child, gaps + through, empty, available, gives):
                return True
            continue
        if defender_places and depth > _STORED_DEPTH:
            _become_child(frames[level + 1], frame, cell, child, task.horizon)
            if _known(task, frames[level + 1], table) == 1:
                return True
        store(work, at + _CHILD_LINES + cell, child)
        store(work, at + _CHILD_GIVES + cell, gives)
        places = places & (_outside(1 << cell) | (best & ~15 | cell))
    store(work, at + _PLACES, places)
    return False


@compiled
def begin(tasks: Array, frames: Array, work: Array, state: State, horizon: int) -> int:
    """Set up the search of a live state. Return 1 if its giver succeeds, 0 if not, or UNKNOWN if `advance` is due.

    A piece in hand is searched as the only piece that the other player could give.
    """
    task, level = tasks[0], count_bits(state.occupied)
    task.horizon, task.root, task.level, task.refuted = horizon, level, level, True
    task.nodes += 1
    frame = frames[level]
    frame.has, frame.empty = state.has, ALL ^ state.occupied
    choices = state.available if state.hand == NO_PIECE else 1 << state.hand
    frame.available = state.available | choices
    lines, gaps = (equal(load(_VECTORS, _CELLS_OF_LINE), 0) ^ ALL) & 255, _gaps(frame.empty)
    for cell in range(16):
        if state.occupied >> cell & 1:
            lines = lines & (load(_THROUGH, cell) ^ ALL | _VALUES[piece_at(state, cell)])
    gives = _rank_gives(lines, gaps, frame.empty, frame.available) | _outside(choices)
    if horizon - level == 1:
        return int(least(gives) != ALL)
    if horizon - level == 2:
        return int(least(gives) <= _NO_REPLY)
    if horizon - level == 3:
        return int(_defends_last_three(task, lines, gaps, frame.empty, frame.available, gives))
    _enter(frame, work, level * ROWS_A_FRAME, lines, gives)
    return UNKNOWN


@compiled
def advance(tasks: Array, frames: Array, work: Array, table: Array, node_limit: int) -> int:
    """Go on with the search until it has an answer, as from `begin`, or the task's count of nodes is reached."""
    task = tasks[0]
    level, refuted = task.level, task.refuted != 0
    while task.nodes < node_limit:
        frame, at, depth = frames[level], level * ROWS_A_FRAME, task.horizon - level
        ranking = at + (_GIVES if refuted else _PLACES)
        moves = load(work, ranking)
        best = least(moves)
        if best == ALL:  # Either every piece was refuted, or this piece was refuted by no cell.
            succeeded = not refuted
            if level == task.root:
                return int(succeeded)
            if depth >= _STORED_DEPTH:
                row = row_of(frame.first, frame.second, task.table_rows)
                remember(table, row, frame.first, frame.second, succeeded, depth)
            level, refuted = level - 1, succeeded
            continue
        store(work, ranking, moves | equal(moves, best))
        if refuted:
            frame.piece = best & 15
            refuted = _refutes_at_sight(task, frames, work, table, level)
            continue
        cell, child = best & 15, frames[level + 1]
        lines = load(work, at + _CHILD_LINES + cell)
        _become_child(child, frame, cell, lines, task.horizon)
        known = _known(task, child, table) if depth > _STORED_DEPTH else UNKNOWN
        if known == UNKNOWN:
            _enter(child, work, at + ROWS_A_FRAME, lines, load(work, at + _CHILD_GIVES + cell))
            level += 1
        refuted = known != 0
    task.level, task.refuted = level, refuted
    return UNKNOWN
