"""The rules of Quarto, on the bit planes that `layout` draws."""

import numpy as np

from fourfold.core import State
from fourfold.core.status import DRAWN, FORFEITED, LIVE, WON
from fourfold.games.quarto.layout import ALL, EACH_PLANE, GIVE, NO_PIECE, SHAPES, SQUARES
from fourfold.jit.decorators import inlined, unchecked

#: The shapes for compiled code, with their first cells as bits in every plane.
SHAPE_BITS = np.array([(near, far, sum(EACH_PLANE << cell for cell in firsts)) for near, far, firsts in SHAPES])
#: Multiplying by this lays four copies of a piece 15 bits apart, so that the piece's bit a lands on bit 16a.
_FOUR_COPIES = 1 | 1 << 15 | 1 << 30 | 1 << 45


@unchecked
def start(state: State) -> None:
    state.has = state.lacks = state.occupied = 0
    state.available = ALL
    state.hand = NO_PIECE
    state.seat = 0
    state.status = LIVE
    state.legal = ALL << GIVE


@inlined
def _full_lines(planes: int, shape: int) -> int:
    pairs = planes & planes >> SHAPE_BITS[shape, 0]
    return int(pairs & pairs >> SHAPE_BITS[shape, 1] & SHAPE_BITS[shape, 2])


@inlined
def has_line(state: State) -> bool:
    found = 0
    for shape in range(SQUARES):
        found |= _full_lines(state.has, shape) | _full_lines(state.lacks, shape)
    if state.squares:
        found |= _full_lines(state.has, SQUARES) | _full_lines(state.lacks, SQUARES)
    return found != 0


@inlined
def piece_to_planes(piece: int) -> int:
    """Return the `has` of a board with this piece on cell 0."""
    return piece * _FOUR_COPIES & EACH_PLANE


@inlined
def planes_to_piece(planes: int) -> int:
    """Return the piece on cell 0 of a `has`."""
    bits = planes & EACH_PLANE
    return (bits | bits >> 15 | bits >> 30 | bits >> 45) & 15


@inlined
def put(state: State, piece: int, cell: int) -> None:
    planes = piece_to_planes(piece)
    state.has |= planes << cell
    state.lacks |= (planes ^ EACH_PLANE) << cell
    state.occupied |= 1 << cell


@inlined
def piece_at(state: State, cell: int) -> int:
    """Return the piece on an occupied cell."""
    return planes_to_piece(state.has >> cell)


@inlined
def _status_and_legal(state: State) -> tuple[int, int]:
    won = has_line(state)
    open_actions = state.available << GIVE if state.hand == NO_PIECE else ALL & ~state.occupied
    unless_won = DRAWN if state.occupied == ALL else LIVE
    status = WON if won else unless_won
    legal = 0 if won else open_actions
    return status, legal


@inlined
def settle(state: State) -> None:
    """Work out the status and the legal actions from the board and the hand."""
    state.status, state.legal = _status_and_legal(state)


@inlined
def apply(state: State, action: int) -> None:
    if action >= GIVE:
        state.hand = action - GIVE
        state.available &= ~(1 << (action - GIVE))
        state.seat ^= 1
        state.legal = ALL & ~state.occupied
    else:
        put(state, state.hand, action)
        state.hand = NO_PIECE
        settle(state)


@unchecked
def is_valid(state: State, new: State) -> bool:
    if state.squares != new.squares or not (0 <= state.squares <= 1 and NO_PIECE <= state.hand < 16):
        return False
    if state.occupied & ~ALL or state.has & state.lacks or state.has | state.lacks != state.occupied * EACH_PLANE:
        return False
    taken = 0 if state.hand == NO_PIECE else 1 << state.hand
    twice = 0
    for cell in range(16):
        piece = (state.occupied >> cell & 1) << piece_at(state, cell)
        twice |= taken & piece
        taken |= piece
    if twice or state.available != ALL ^ taken:
        return False
    status, legal = _status_and_legal(state)
    if state.status == FORFEITED:  # Only a live game can be given up.
        return status == LIVE
    return bool(state.status == status and state.legal == legal)
