"""The rules of UNO Quatro, on bitboards."""

from fourfold.arrays import State
from fourfold.core.status import DRAWN, LIVE, TRUNCATED, WON
from fourfold.games.uno_quatro.board import around, landings, line_starts, pushed, swapped, trays_of
from fourfold.games.uno_quatro.layout import (
    BOTTOM,
    COLOUR_PLANE,
    DISCARD,
    DRAW,
    HAND,
    HEIGHT,
    IN_DISCARD,
    IN_DRAW,
    IN_DRAWN,
    IN_PLACE,
    IN_PUSH,
    IN_SWAP,
    KINDS,
    MAX_PLAYERS,
    MAX_TILES,
    MINUS,
    NUMBER_PLANE,
    PASS,
    PLANES,
    PUSH_OUT,
    PUSHES,
    SWAP,
    SWAP_COUNT,
    SWAPS,
    TILE_PLANES,
    TRAITS,
    TRAY,
    TRAYS,
)
from fourfold.jit.bits import lowest_bit, random_below
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.vectors import load, loader, nonzero, or_into, store

trait_planes = loader(TRAITS)


# `& 127` changes no tile. It spares the test for a negative index that numba would otherwise compile in.
@inlined
def colour_plane(tile: int) -> int:
    return COLOUR_PLANE[tile & 127]  # type: ignore[no-any-return]


@inlined
def number_plane(tile: int) -> int:
    return NUMBER_PLANE[tile & 127]  # type: ignore[no-any-return]


@inlined
def next_seat(state: State) -> int:
    return 0 if state.seat + 1 == state.players else state.seat + 1


@inlined
def fitting_cells(state: State, tile: int) -> int:
    alike = state.planes[colour_plane(tile)] | state.planes[number_plane(tile)]
    return landings(state.occupied) & (around(alike) | ~around(state.occupied))


@inlined
def has_line(state: State) -> bool:
    return nonzero(line_starts(trait_planes(state.planes))) != 0


@compiled
def any_tile_fits(state: State) -> bool:
    for tile in range(KINDS):
        if state.off_board[tile] and fitting_cells(state, tile):
            return True
    return False


@inlined
def tile_of(planes: int) -> int:
    """Return the tile that is in a set of planes; `KINDS` or more if the set lacks a colour or a number."""
    effect = lowest_bit(planes >> TRAITS & 7 | 8) + 1 & 3
    return 24 * lowest_bit(planes & 15) + 4 * lowest_bit(planes >> 4 & 63) + effect


@inlined
def tile_at(state: State, cell: int) -> int:
    return tile_of(nonzero(load(state.planes) & 1 << cell))


@inlined
def drop(state: State, tile: int, tray: int) -> int:
    """Put a tile into a tray that is not full, and return its cell as a bitboard."""
    cell = landings(state.occupied) & TRAY << HEIGHT * tray
    state.occupied |= cell
    store(state.planes, 0, or_into(load(state.planes), TILE_PLANES[tile & 127], cell))
    state.off_board[tile] -= 1
    return cell


@inlined
def swap_trays(state: State, swap: int) -> None:
    store(state.planes, 0, swapped(load(state.planes), swap))
    state.occupied = swapped(state.occupied, swap)


@compiled
def push_out(state: State, tray: int) -> None:
    """Move a tray's bottom tile to the bag."""
    tile = tile_at(state, HEIGHT * tray)
    store(state.planes, 0, pushed(load(state.planes), tray))
    state.occupied = pushed(state.occupied, tray)
    state.off_board[tile] += 1
    put_in_bag(state, tile)


@inlined
def put_in_bag(state: State, tile: int) -> None:
    state.bag[state.bag_size] = tile
    state.bag_size += 1


@inlined
def take_from_hand(state: State, seat: int, slot: int) -> int:
    hand = state.hands[seat]
    tile: int = hand[slot]
    # Close the gap without a branch: each slot from `slot` on takes the tile after it.
    hand[0], hand[1] = hand[int(slot == 0)], hand[1 + (slot <= 1)]
    state.hand_sizes[seat] -= 1
    return tile


@inlined
def draw_tile(state: State, seat: int) -> int:
    """Move a random tile from the bag into a hand, and return the first slot that holds its kind."""
    index = random_below(state, state.bag_size)
    tile = state.bag[index]
    state.bag_size -= 1
    state.bag[index] = state.bag[state.bag_size]
    hand, size = state.hands[seat], state.hand_sizes[seat]
    # Insert it in order without a branch. An empty slot counts as 127, which sorts after every tile.
    first, second = hand[0] | (size < 1) * 127, hand[1] | (size < 2) * 127
    hand[0], hand[1], hand[2] = min(first, tile), min(second, max(first, tile)), max(second, tile)
    state.hand_sizes[seat] += 1
    return int(first < tile) + int(second < tile)


@compiled
def refill(state: State, seat: int) -> None:
    for _ in range(min(HAND - state.hand_sizes[seat], state.bag_size)):
        draw_tile(state, seat)


@compiled
def begin_turn(state: State) -> None:
    size = state.hand_sizes[state.seat]
    placements = 0
    for slot in range(HAND):  # Empty slots too, since a branch on the size is often mispredicted.
        tile = state.hands[state.seat, slot] * (slot < size)
        placements |= trays_of(fitting_cells(state, tile)) << TRAYS * slot
    placements &= (1 << TRAYS * size) - 1
    state.phase = IN_PLACE if placements else IN_DISCARD
    state.legal = placements if placements else (1 << size) - 1 << DISCARD | 1 << PASS


@compiled
def enter(state: State, phase: int, focus: int) -> None:
    """Go to a phase and work out its legal actions. `place` and `discard` follow from the hand."""
    state.phase, state.focus = phase, focus
    if phase == IN_DRAW:
        state.legal = 1 << DRAW
    elif phase == IN_DRAWN:
        state.legal = trays_of(fitting_cells(state, state.hands[state.seat, focus])) << TRAYS * focus | 1 << PASS
    elif phase == IN_SWAP:
        state.legal = (1 << SWAP_COUNT) - 1 << SWAP
    elif phase == IN_PUSH:
        state.legal = 1 << PUSH_OUT | 1 << PASS
    else:
        begin_turn(state)


@compiled
def clear(state: State) -> None:
    """Put every tile into the bag."""
    for plane in range(PLANES):
        state.planes[plane] = 0
    for tile in range(KINDS):
        state.off_board[tile] = 0
    for index in range(MAX_TILES):
        state.bag[index] = state.box[index]
    for index in range(state.box_size):
        state.off_board[state.box[index]] += 1
    for seat in range(MAX_PLAYERS):
        state.hand_sizes[seat] = 0
    state.bag_size = state.box_size
    state.occupied = state.seat = state.turns = state.focus = 0
    state.status = LIVE


@compiled
def start(state: State) -> None:
    clear(state)
    for seat in range(state.players):
        refill(state, seat)
    begin_turn(state)


@inlined
def _finish(state: State, status: int) -> None:
    state.status, state.legal = status, 0


@compiled
def _end_turn(state: State) -> None:
    if has_line(state):
        _finish(state, WON)
        return
    seat = state.seat
    refill(state, seat)
    state.turns += 1
    state.seat = next_seat(state)
    begin_turn(state)
    stuck = state.phase == IN_DISCARD and not any_tile_fits(state)
    if stuck or state.turns >= state.max_turns:
        state.seat = seat
        _finish(state, DRAWN if stuck else TRUNCATED)


@inlined
def _place(state: State, slot: int, tray: int) -> bool:
    """Drop a tile and do its effect. Return whether that ends the turn."""
    tile = take_from_hand(state, state.seat, slot)
    cell = drop(state, tile, tray)
    effect = tile & 3
    if (state.win_before_action or effect == MINUS) and has_line(state):
        return True
    if effect == SWAPS or (effect == PUSHES and cell & BOTTOM):
        enter(state, IN_SWAP if effect == SWAPS else IN_PUSH, tray)
        return False
    if effect == PUSHES:
        push_out(state, tray)
    elif effect == MINUS:
        victim = next_seat(state)
        for size in range(state.hand_sizes[victim], 1, -1):
            put_in_bag(state, take_from_hand(state, victim, random_below(state, size)))
    return True


@compiled
def apply(state: State, action: int) -> None:
    if action < DISCARD:
        if not _place(state, action // TRAYS, action % TRAYS):
            return
    elif action < DRAW:
        put_in_bag(state, take_from_hand(state, state.seat, action - DISCARD))
        enter(state, IN_DRAW, 0)
        return
    elif action == DRAW:
        enter(state, IN_DRAWN, draw_tile(state, state.seat))
        return
    elif action == PUSH_OUT:
        push_out(state, state.focus)
    elif action != PASS:
        swap_trays(state, action - SWAP)
    _end_turn(state)
