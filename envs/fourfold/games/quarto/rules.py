"""The rules of Quarto, on bitboards."""

from fourfold.arrays import State
from fourfold.core.status import DRAWN, LIVE, WON
from fourfold.games.quarto.layout import ALL, GIVE, NO_PIECE
from fourfold.jit.decorators import compiled, inlined

#: Cell 0 of each of the four bitboards in a word.
LANES = 0x0001_0001_0001_0001


@compiled
def start(state: State) -> None:
    state.has = state.lacks = state.occupied = 0
    state.available = ALL
    state.hand = NO_PIECE
    state.seat = 0
    state.status = LIVE
    state.legal = ALL << GIVE


@inlined
def has_line(boards: int) -> bool:
    """Tell whether any of the four bitboards in a word fills a line."""
    across = boards & boards >> 1
    down = boards & boards >> 4
    falling = boards & boards >> 5
    rising = boards & boards >> 3
    return (
        across & across >> 2 & 0x1111 * LANES
        | down & down >> 8 & 0x000F * LANES
        | falling & falling >> 10 & LANES
        | rising & rising >> 6 & 0x0008 * LANES
    ) != 0


@inlined
def lanes_of(piece: int) -> int:
    """Move a piece's bit a to bit 16a."""
    return piece * 0x0000_2000_4000_8001 & LANES


@inlined
def put(state: State, piece: int, cell: int) -> None:
    lanes = lanes_of(piece)
    state.has |= lanes << cell
    state.lacks |= (lanes ^ LANES) << cell
    state.occupied |= 1 << cell


@inlined
def piece_at(state: State, cell: int) -> int:
    """Return the piece on an occupied cell."""
    lanes: int = state.has >> cell & LANES
    return (lanes | lanes >> 15 | lanes >> 30 | lanes >> 45) & 15


@inlined
def settle(state: State) -> None:
    """Work out the status and the legal actions from the board and the hand."""
    won = has_line(state.has) | has_line(state.lacks)
    state.status = WON if won else DRAWN if state.occupied == ALL else LIVE
    open_actions = state.available << GIVE if state.hand == NO_PIECE else ALL & ~state.occupied
    state.legal = 0 if won else open_actions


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
