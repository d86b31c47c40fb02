"""The rules of UNO Quatro on bitboards: first the geometry of the trays, then the steps of a turn."""

from fourfold.core import Array, State
from fourfold.core.status import DRAWN, LIVE, TRUNCATED, WON
from fourfold.games.uno_quatro import layout
from fourfold.games.uno_quatro.layout import BOARD, BOTTOM, HAND, HEIGHT, KINDS, TOP, TRAITS, TRAY, TRAYS
from fourfold.jit.bits import lowest_bit, random_below
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import load, loader, nonzero, or_into, store

_trait_planes = loader(TRAITS)
#: Multiplying by this moves the bottom cell of tray t to bit 25 + t. That works for six trays; a seventh would collide.
_GATHER_TRAYS = sum(1 << 5 * tray for tray in range(6))


@inlined
def _starts(cells: int, step: int) -> int:
    pairs = cells & cells >> step
    return pairs & pairs >> 2 * step


@inlined
def line_starts(cells: int) -> int:
    """Return the first cells of all lines of four; 0 if there is none."""
    return (
        _starts(cells, layout.UP) & layout.UP_STARTS
        | _starts(cells, layout.ACROSS)
        | _starts(cells, layout.RISING) & layout.RISING_STARTS
        | _starts(cells, layout.FALLING) & layout.FALLING_STARTS
    )


@inlined
def around(cells: int) -> int:
    """Return the cells together with their eight neighbours. Bits past the board may be set."""
    column = cells | (cells & ~TOP) << 1 | (cells & ~BOTTOM) >> 1
    return column | column << HEIGHT | column >> HEIGHT


@inlined
def landings(occupied: int) -> int:
    """Return the lowest free cell of every tray that is not full."""
    return ((occupied & ~TOP) << 1 | BOTTOM) & ~occupied & BOARD


@inlined
def trays_of(cells: int) -> int:
    """Return the set of trays that hold any of the cells."""
    # The sum carries any cell of a tray into its top one, and the shift brings that to the bottom.
    marks = ((cells & ~TOP) + (BOARD ^ TOP) | cells) >> HEIGHT - 1
    return (marks & BOTTOM >> HEIGHT) * _GATHER_TRAYS >> 25 & 63 | marks >> 30 & 64


@inlined
def exchanged(cells: int, left: int, gap: int) -> int:
    """Exchange the cells of the tray `left` with those `gap` bits above them."""
    difference = (cells ^ cells >> gap) & left
    return cells ^ difference ^ difference << gap


@inlined
def swapped(cells: int, swap: int) -> int:
    """Exchange the two trays of a swap, numbered from 0."""
    return exchanged(cells, layout.SWAP_LEFT[swap], layout.SWAP_GAP[swap])


@inlined
def pushed(cells: int, tray: int) -> int:
    """Drop a tray by one level, losing its bottom cell."""
    column = TRAY << HEIGHT * tray
    return cells & ~column | (cells & column) >> 1 & column


# `& 127` changes no tile. It spares the test for a negative index that numba would otherwise compile in.
@inlined
def colour_plane(tile: int) -> int:
    return layout.COLOUR_PLANE[tile & 127]  # type: ignore[no-any-return]


@inlined
def number_plane(tile: int) -> int:
    return layout.NUMBER_PLANE[tile & 127]  # type: ignore[no-any-return]


@inlined
def next_seat(state: State) -> int:
    return 0 if state.seat + 1 == state.players else state.seat + 1


@inlined
def fitting_cells(state: State, tile: int) -> int:
    alike = state.planes[colour_plane(tile)] | state.planes[number_plane(tile)]
    return landings(state.occupied) & (around(alike) | ~around(state.occupied))


@inlined
def has_line(planes: Array) -> bool:
    return nonzero(line_starts(_trait_planes(planes))) != 0


@unchecked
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
    store(state.planes, 0, or_into(load(state.planes), layout.TILE_PLANES[tile & 127], cell))
    state.off_board[tile] -= 1
    return cell


@unchecked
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
    hand = state.hands[seat]
    size = state.hand_sizes[seat]
    # Insert it in order without a branch. An empty slot counts as 127, which sorts after every tile.
    first = hand[0] | (size < 1) * 127
    second = hand[1] | (size < 2) * 127
    hand[0] = min(first, tile)
    hand[1] = min(second, max(first, tile))
    hand[2] = max(second, tile)
    state.hand_sizes[seat] += 1
    return int(first < tile) + int(second < tile)


@unchecked
def refill(state: State, seat: int) -> None:
    for _ in range(min(HAND - state.hand_sizes[seat], state.bag_size)):
        draw_tile(state, seat)


@unchecked
def begin_turn(state: State) -> None:
    size = state.hand_sizes[state.seat]
    placements = 0
    for slot in range(HAND):  # Empty slots too, since a branch on the size is often mispredicted.
        tile = state.hands[state.seat, slot] * (slot < size)
        placements |= trays_of(fitting_cells(state, tile)) << TRAYS * slot
    placements &= (1 << TRAYS * size) - 1
    state.phase = layout.IN_PLACE if placements else layout.IN_DISCARD
    state.legal = placements if placements else (1 << size) - 1 << layout.DISCARD | 1 << layout.PASS


@unchecked
def enter(state: State, phase: int, focus: int) -> None:
    """Go to a phase and work out its legal actions. `place` and `discard` follow from the hand."""
    state.phase = phase
    state.focus = focus
    if phase == layout.IN_DRAW:
        state.legal = 1 << layout.DRAW
    elif phase == layout.IN_DRAWN:
        state.legal = trays_of(fitting_cells(state, state.hands[state.seat, focus])) << TRAYS * focus | 1 << layout.PASS
    elif phase == layout.IN_SWAP:
        state.legal = (1 << layout.SWAP_COUNT) - 1 << layout.SWAP
    elif phase == layout.IN_PUSH:
        state.legal = 1 << layout.PUSH_OUT | 1 << layout.PASS
    else:
        begin_turn(state)


@unchecked
def clear(state: State) -> None:
    """Put every tile into the bag."""
    state.planes[:] = state.off_board[:] = state.hand_sizes[:] = 0
    store(state.bag, 0, load(state.box))
    for index in range(state.box_size):
        state.off_board[state.box[index]] += 1
    state.bag_size = state.box_size
    state.occupied = state.seat = state.turns = state.focus = 0
    state.status = LIVE


@unchecked
def start(state: State) -> None:
    clear(state)
    for seat in range(state.players):
        refill(state, seat)
    begin_turn(state)


@unchecked
def _end_turn(state: State) -> None:
    if has_line(state.planes):
        state.status = WON
        state.legal = 0
        return
    seat = state.seat
    refill(state, seat)
    state.turns += 1
    state.seat = next_seat(state)
    begin_turn(state)
    stuck = state.phase == layout.IN_DISCARD and not any_tile_fits(state)
    if stuck or state.turns >= state.max_turns:
        state.seat = seat
        state.status = DRAWN if stuck else TRUNCATED
        state.legal = 0


@inlined
def _place(state: State, slot: int, tray: int) -> bool:
    """Drop a tile and do its effect. Return whether that ends the turn."""
    tile = take_from_hand(state, state.seat, slot)
    cell = drop(state, tile, tray)
    effect = tile & 3
    if (state.win_before_action or effect == layout.MINUS) and has_line(state.planes):
        return True
    if effect == layout.SWAPS or (effect == layout.PUSHES and cell & BOTTOM):
        enter(state, layout.IN_SWAP if effect == layout.SWAPS else layout.IN_PUSH, tray)
        return False
    if effect == layout.PUSHES:
        push_out(state, tray)
    elif effect == layout.MINUS:
        victim = next_seat(state)
        for size in range(state.hand_sizes[victim], 1, -1):
            put_in_bag(state, take_from_hand(state, victim, random_below(state, size)))
    return True


@unchecked
def apply(state: State, action: int) -> None:
    if action < layout.DISCARD:
        if not _place(state, action // TRAYS, action % TRAYS):
            return
    elif action < layout.DRAW:
        put_in_bag(state, take_from_hand(state, state.seat, action - layout.DISCARD))
        enter(state, layout.IN_DRAW, 0)
        return
    elif action == layout.DRAW:
        enter(state, layout.IN_DRAWN, draw_tile(state, state.seat))
        return
    elif action == layout.PUSH_OUT:
        push_out(state, state.focus)
    elif action != layout.PASS:
        store(state.planes, 0, swapped(load(state.planes), action - layout.SWAP))
        state.occupied = swapped(state.occupied, action - layout.SWAP)
    _end_turn(state)
