"""The solver's search, which answers one question: can a win be forced by placement number `horizon`?

The player who would make that placement is the attacker, the other the defender. Horizons 15 and 16 between them
give the exact value. A node is a board with a give due. Its giver succeeds if some piece leaves the receiver no
cell on which to succeed in turn; a piece that wins at once is never tried.

A board is held as a vector with a lane for each line: the attribute values that can still complete that line. The
ten standard lines are in lanes 0-15 and the squares in lanes 16-31. The standard game uses only the first half, and
gets machine code of its own, because its frames have another type.

Moves that leave the opponent the fewest safe replies come first. The stack is explicit, so a search can stop anywhere
and go on.

The transposition table stores whole keys, so two positions are never taken for each other. A row is one cache line:
four entries of two words. The second word holds the rest of the key in its low 56 bits, then the answer, then the
number of placements that the search covered, which decides what is replaced.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fourfold.core import Array, State
from fourfold.games.quarto.layout import ALL, NO_PIECE, VALUES, lines_of
from fourfold.games.quarto.rules import is_valid, piece_at, piece_to_planes
from fourfold.games.quarto.symmetry import canonical
from fourfold.games.quarto.tactics import WITHOUT
from fourfold.jit import vectors
from fourfold.jit.bits import count_bits, each_bit, mix
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import Vector, bit_counts, equal, least, load, load_like, nonzero, store

#: The state of a search.
TASK = np.dtype(
    [
        ("horizon", "i8"),
        ("squares", "i8"),
        ("root", "i8"),  # How many pieces were placed when it began.
        ("level", "i8"),  # How many are placed where it has got to.
        ("refuted", "i8"),  # Whether the piece being tried has failed, so that the next one is due.
        ("nodes", "i8"),  # How many boards the solver has looked at.
        ("table_rows", "i8"),  # How many rows of the table are in use.
    ]
)
#: A search has one frame for each number of pieces placed. This is its type, without and with squares.
FRAMES = tuple(
    np.dtype(
        [
            ("lines", "u2", (lanes,)),
            # By line, the values for which it needs every piece that is left.
            ("scarce", "u2", (lanes,)),
            # Rankings of the moves not yet tried: `replies << 4 | move` in each move's lane, and ALL in the others.
            ("gives", "u2", (16,)),
            ("places", "u2", (16,)),
            # By cell, the `lines` and `gives` after `piece` is placed there.
            ("child_lines", "u2", (16, lanes)),
            ("child_gives", "u2", (16, 16)),
            ("has", "i8"),
            ("empty", "i8"),
            ("available", "i8"),
            ("piece", "i8"),  # The give that is being tried.
            ("cells", "i8"),  # Those worth trying.
            # The two words of the key in the table.
            ("first", "i8"),
            ("second", "i8"),
            ("padding", "i8"),  # To whole cache lines.
        ]
    )
    for lanes in (16, 32)
)
#: What `begin` answers for a state that no game can be in.
INVALID = -2
ROW_BYTES = 64
UNKNOWN = -1
_ANSWER_AT = 56
_DEPTH_AT = 57
_KEY = (1 << _ANSWER_AT) - 1

#: With fewer placements left than this, searching again is quicker than a cache miss.
_STORED_DEPTH = 7
#: With this many empty cells or more, positions are keyed by their canonical form.
_CANONICAL_EMPTY = 9
#: A rank up to this belongs to a move that leaves no reply.
_NO_REPLY = 15

_STRAIGHT = lines_of(False)
_SQUARES = lines_of(True)[len(_STRAIGHT) :]
_LANES = [line for half in (_STRAIGHT, _SQUARES) for line in (*half, *[()] * (16 - len(half)))]
_BITS = 1 << np.arange(16)
_SAFE = WITHOUT.astype(np.int32)
#: For the values of a line of two, and for each third piece, the other pieces that would not complete the line.
_SAFE_AFTER = (_SAFE[np.arange(256)[:, None] & VALUES] & ~_BITS).astype(np.uint16)
_CELLS_OF_LINE = np.array([sum(1 << cell for cell in line) for line in _LANES], np.uint16)
#: For each cell, all ones (which is -1) in the lanes of its lines.
_THROUGH = np.array([[ALL * (cell in line) for line in _LANES] for cell in range(16)], np.uint16)
_INDEX = np.arange(16, dtype=np.uint16)
_BIT = _BITS.astype(np.uint16)
_PIECES_WITH_VALUE = (ALL ^ _SAFE[_BITS & 255]).astype(np.uint16)

_sixteen = vectors.loader(16)
#: From a lane for each line to a lane for each cell.
_by_cell = vectors.merger([[index for index, line in enumerate(_LANES) if cell in line] for cell in range(16)])
_swap1, _swap2, _swap4, _swap8 = (vectors.merger([[cell ^ step] for cell in range(16)]) for step in (1, 2, 4, 8))


def aligned(count: int, dtype: np.dtype[Any], allocate: Callable[..., Array]) -> Array:
    """Allocate an array that starts on a cache line."""
    memory = allocate(count * dtype.itemsize + ROW_BYTES, np.uint8)
    return np.frombuffer(memory, dtype, count, -memory.ctypes.data % ROW_BYTES)


def new_table(rows: int) -> Array:
    """Reserve a table. The system commits its memory only as rows are written."""
    return aligned(8 * rows, np.dtype(np.int64), np.zeros).reshape(rows, 8)


@inlined
def _row_of(first: int, second: int, rows: int) -> int:
    """Return a key's row among the first `rows`, a power of two."""
    return int(np.int64(mix(first + second * 0x2545_F491_4F6C_DD1D))) & rows - 1


@inlined
def recall(table: Array, rows: int, first: int, second: int) -> int:
    """Return the stored answer, 0 or 1, or UNKNOWN."""
    row = _row_of(first, second, rows)
    answer = UNKNOWN
    for slot in range(0, 8, 2):
        if (table[row, slot] ^ first) | (table[row, slot + 1] & _KEY ^ second) == 0:
            answer = table[row, slot + 1] >> _ANSWER_AT & 1
    return answer


@inlined
def remember(table: Array, rows: int, first: int, second: int, answer: bool, depth: int) -> None:
    """Put an entry first in its row. The cheapest of the others, or else the oldest, makes room."""
    row = _row_of(first, second, rows)
    cheapest = 0
    for slot in range(2, 8, 2):
        if table[row, slot + 1] >> _DEPTH_AT <= table[row, cheapest + 1] >> _DEPTH_AT:
            cheapest = slot
    table[row, cheapest] = table[row, 0]
    table[row, cheapest + 1] = table[row, 1]
    table[row, 0] = first
    table[row, 1] = second | answer << _ANSWER_AT | depth << _DEPTH_AT


@unchecked
def double(table: Array, rows: int) -> None:
    """Spread the entries of the first `rows` rows over twice as many, in place."""
    for row in range(rows):
        for slot in range(0, 8, 2):
            first, second = table[row, slot], table[row, slot + 1]
            if _row_of(first, second & _KEY, 2 * rows) != row:
                table[row + rows, slot] = first
                table[row + rows, slot + 1] = second
                table[row, slot] = table[row, slot + 1] = 0


@inlined
def _outside(members: int) -> Vector:
    """Return all ones in the lanes that are not in a set."""
    return equal(_sixteen(_BIT) & members, 0)


@inlined
def _gaps(lines: Vector, empty: int) -> Vector:
    return bit_counts(load_like(_CELLS_OF_LINE, 0, lines) & empty)


@inlined
def _rank_gives(lines: Vector, gaps: Vector, empty: int, available: int) -> Vector:
    """Rank the safe gives by how many pairs of a cell and a safe give each leaves to its receiver."""
    threats = _by_cell(lines & equal(gaps, 1)) & _outside(ALL ^ empty)
    elsewhere = _swap1(threats)  # For each cell, the threats that a piece placed there does not block.
    elsewhere = elsewhere | _swap2(threats | elsewhere)
    elsewhere = elsewhere | _swap4(threats | elsewhere)
    elsewhere = elsewhere | _swap8(threats | elsewhere)
    safe = _SAFE[vectors.lane(threats | elsewhere, 0)] & available
    dangers = _by_cell(lines & equal(gaps, 2)) | elsewhere << 8
    replies = threats & 0
    for cell in each_bit(empty):
        danger = vectors.lane(dangers, cell)
        replies = replies + bit_counts(_sixteen(_SAFE_AFTER, danger & 255) & (_SAFE[danger >> 8] & available))
    return replies << 4 | _sixteen(_INDEX) | _outside(safe)


@inlined
def _defends_last_three(task: State, lines: Vector, gaps: Vector, empty: int, available: int, gives: Vector) -> bool:
    """Settle a defender's node that is three placements from the horizon, without the stack."""
    for _ in range(16):
        best = least(gives)
        if best == ALL:
            break
        gives = gives | equal(gives, best)
        lacking = VALUES[best & 15] ^ 255
        rest = available ^ 1 << (best & 15)
        for cell in each_bit(empty):
            through = load_like(_THROUGH, cell, lines)
            child = lines & (through & lacking ^ ALL)
            task.nodes += 1
            if least(_rank_gives(child, gaps + through, empty ^ 1 << cell, rest)) <= _NO_REPLY:
                break
        else:
            return True
    return False


@inlined
def _become_child(task: State, child: State, frame: State, cell: int, lines: Vector) -> None:
    """Make `child` the board on which the frame's piece stands on `cell`."""
    child.has = frame.has | piece_to_planes(frame.piece) << cell
    child.empty = frame.empty ^ 1 << cell
    child.available = frame.available ^ 1 << frame.piece
    if count_bits(child.empty) >= _CANONICAL_EMPTY:
        child.first, rest = canonical(child.has, ALL ^ child.empty, NO_PIECE, task.squares)
    elif task.squares:  # Nineteen lines do not fit a key, so the board itself is the key.
        child.first = child.has
        rest = ALL ^ child.empty
    else:  # Many boards leave the same lines open.
        child.first = vectors.low_bytes(lines, 0)
        rest = vectors.low_bytes(lines, 1) | (child.empty & nonzero(_by_cell(lines))) << 16 | child.available << 32
    child.second = rest | task.horizon << 48 | task.squares << 53


@inlined
def _enter(frame: State, lines: Vector, gives: Vector) -> None:
    gaps = _gaps(lines, frame.empty)
    stock = bit_counts(_sixteen(_PIECES_WITH_VALUE) & frame.available)
    scarce = gaps & 0
    for count in range(1, 5):
        scarce = scarce | equal(gaps, count) & nonzero(equal(stock, count))
    store(frame.lines, 0, lines)
    store(frame.scarce, 0, scarce)
    store(frame.gives, 0, gives)
    dead = frame.empty & ~nonzero(_by_cell(lines))
    frame.cells = frame.empty ^ dead & dead - 1  # Cells on no open line are alike, so one stands for all.


@inlined
def _refutes_at_sight(task: State, frames: Array, table: Array, level: int) -> bool:
    """Look at each placement of the frame's piece. Unless one is seen to succeed, rank those that need a search."""
    frame = frames[level]
    depth = task.horizon - level
    values = VALUES[frame.piece]
    available = frame.available ^ 1 << frame.piece
    lines = load(frame.lines)
    gaps = _gaps(lines, frame.empty)
    # A line that misses the piece loses its scarce values. A line that gets the piece keeps only the piece's values.
    apart = lines & (load(frame.scarce) & values ^ ALL)
    change = apart ^ lines & values
    defender_places = depth % 2 == 0
    places = _outside(0)
    for cell in each_bit(frame.cells):
        task.nodes += 1
        through = load_like(_THROUGH, cell, lines)
        child = apart ^ change & through
        empty = frame.empty ^ 1 << cell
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
            _become_child(task, frames[level + 1], frame, cell, child)
            if recall(table, task.table_rows, frames[level + 1].first, frames[level + 1].second) == 1:
                return True
        store(frame.child_lines, cell, child)
        store(frame.child_gives, cell, gives)
        places = places & (_outside(1 << cell) | (best & ~15 | cell))
    store(frame.places, 0, places)
    return False


@unchecked
def begin(tasks: Array, frames: Array, state: State, horizon: int) -> int:
    """Set up the search of a live state. Return 1 if its giver succeeds, 0 if not, or UNKNOWN if `advance` is due.

    A piece in hand is searched as the only piece that the other player could give.
    """
    if not is_valid(state, state):
        return INVALID
    task = tasks[0]
    level = count_bits(state.occupied)
    task.horizon = horizon
    task.squares = state.squares
    task.root = level
    task.level = level
    task.refuted = True
    task.nodes += 1
    frame = frames[level]
    frame.has = state.has
    frame.empty = ALL ^ state.occupied
    choices = state.available if state.hand == NO_PIECE else 1 << state.hand
    frame.available = state.available | choices
    lines = (equal(_gaps(load(frame.lines), ALL), 0) ^ ALL) & 255
    for cell in each_bit(state.occupied):
        lines = lines & (load_like(_THROUGH, cell, lines) ^ ALL | VALUES[piece_at(state, cell)])
    gaps = _gaps(lines, frame.empty)
    gives = _rank_gives(lines, gaps, frame.empty, frame.available) | _outside(choices)
    if horizon - level == 1:
        return int(least(gives) != ALL)
    if horizon - level == 2:
        return int(least(gives) <= _NO_REPLY)
    if horizon - level == 3:
        return int(_defends_last_three(task, lines, gaps, frame.empty, frame.available, gives))
    _enter(frame, lines, gives)
    return UNKNOWN


@unchecked
def advance(tasks: Array, frames: Array, table: Array, node_limit: int) -> int:
    """Go on with the search until it has an answer, as from `begin`, or the task's count of nodes is reached."""
    task = tasks[0]
    level = task.level
    refuted = task.refuted != 0
    while task.nodes < node_limit:
        frame = frames[level]
        depth = task.horizon - level
        moves = load(frame.gives) if refuted else load(frame.places)
        best = least(moves)
        if best == ALL:  # Either every piece was refuted, or this piece was refuted by no cell.
            succeeded = not refuted
            if level == task.root:
                return int(succeeded)
            if depth >= _STORED_DEPTH:
                remember(table, task.table_rows, frame.first, frame.second, succeeded, depth)
            level = level - 1
            refuted = succeeded
            continue
        if refuted:
            store(frame.gives, 0, moves | equal(moves, best))
            frame.piece = best & 15
            refuted = _refutes_at_sight(task, frames, table, level)
            continue
        store(frame.places, 0, moves | equal(moves, best))
        cell = best & 15
        child = frames[level + 1]
        lines = load(frame.child_lines, cell)
        _become_child(task, child, frame, cell, lines)
        known = recall(table, task.table_rows, child.first, child.second) if depth > _STORED_DEPTH else UNKNOWN
        if known == UNKNOWN:
            _enter(child, lines, load(frame.child_gives, cell))
            level += 1
        refuted = known != 0
    task.level = level
    task.refuted = refuted
    return UNKNOWN
