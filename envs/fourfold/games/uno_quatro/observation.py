"""UNO Quatro states as observations and back, and the checks on a state that comes from outside.

The checks cover all that the rules take on trust when they index an array.
"""

from typing import Any

import numpy as np

from fourfold.core import Array, Rules, State, field_offsets
from fourfold.core.status import LIVE
from fourfold.games.uno_quatro import layout, rules
from fourfold.games.uno_quatro.layout import HAND, HEIGHT, KINDS, PLANES, TRAITS, TRAY, TRAYS
from fourfold.jit.bits import count_bits, each_bit, lowest_bit, mix, pack64, stack_words, unpack64
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import load, loader, nonzero, store

_CELLS = TRAYS * HEIGHT
BOARD_AT, HAND_AT, PHASE_AT, TO_ACT_AT, DRAWN_SLOT_AT, PUSHED_TRAY_AT = field_offsets(layout.FIELDS)[:6]
PLAYERS_AT, HAND_SIZES_AT, BAG_SIZE_AT, UNSEEN_AT = field_offsets(layout.FIELDS)[6:-1]
_new_counts = stack_words(256, np.int8)
_thirty_two = loader(32)


@inlined
def observe(state: State, seat: int, out: Array) -> None:
    # Each store is 64 bytes wide and runs into the next field, so the order matters.
    for plane in range(PLANES):
        unpack64(out, BOARD_AT + _CELLS * plane, state.planes[plane])
    # Conditions are factors here, since branches on them are often mispredicted.
    seat &= 3
    players = state.players
    phase = state.phase
    focus = state.focus
    store(out[UNSEEN_AT:], 0, load(state.off_board))
    flags = 0
    for slot in range(HAND):
        held = slot < state.hand_sizes[seat]
        tile = state.hands[seat, slot] * held & 127
        flags |= layout.TILE_PLANES[tile] * held << PLANES * slot
        out[UNSEEN_AT + tile] -= held
    ahead = state.seat - seat + players * (state.seat < seat)
    turn = 1 << PHASE_AT - HAND_AT + phase | 1 << TO_ACT_AT - HAND_AT + ahead
    turn |= int((phase == layout.IN_DRAWN) & (ahead == 0)) << DRAWN_SLOT_AT - HAND_AT + focus
    turn |= int(phase == layout.IN_PUSH) << PUSHED_TRAY_AT - HAND_AT + focus
    unpack64(out, HAND_AT, flags | turn * (state.status == LIVE))
    out[PLAYERS_AT] = players
    for ahead in range(layout.MAX_PLAYERS):
        other = seat + ahead - players * (seat + ahead >= players)
        out[HAND_SIZES_AT + ahead] = state.hand_sizes[other & 3] * (ahead < players)
    out[BAG_SIZE_AT] = state.bag_size


@unchecked
def _restore_tiles(state: State, observation: Array) -> bool:
    """Fill seat 0's hand, and deal the unseen tiles to the other hands and the bag."""
    hidden = np.int64(observation[BAG_SIZE_AT])
    for seat in range(layout.MAX_PLAYERS):
        size = observation[HAND_SIZES_AT + seat] if seat < state.players else 0
        if not 0 <= size <= HAND:
            return False
        state.hand_sizes[seat] = size
        hidden += size if seat else 0
    if observation[BAG_SIZE_AT] < 0 or hidden + state.hand_sizes[0] + count_bits(state.occupied) > layout.MAX_TILES:
        return False
    state.bag_size = 0
    for tile in range(KINDS):
        count = observation[UNSEEN_AT + tile]
        if count < 0 or state.bag_size + count > hidden:
            return False
        state.off_board[tile] = count
        for _ in range(count):
            rules.put_in_bag(state, tile)
    flags = pack64(observation, HAND_AT)
    for slot in range(state.hand_sizes[0]):
        tile = rules.tile_of(flags >> PLANES * slot)
        if tile >= KINDS or (slot and tile < state.hands[0, slot - 1]):
            return False
        state.hands[0, slot] = tile
        state.off_board[tile] += 1
    if state.bag_size != hidden:
        return False
    _deal_to_others(state)
    return True


@unchecked
def _deal_to_others(state: State) -> None:
    for seat in range(1, state.players):
        size = state.hand_sizes[seat]
        state.hand_sizes[seat] = 0
        for _ in range(size):
            rules.draw_tile(state, seat)


@unchecked
def restore(state: State, observation: Array) -> bool:
    state.seat = state.turns = 0
    state.status = LIVE
    for plane in range(PLANES):
        state.planes[plane] = pack64(observation, BOARD_AT + _CELLS * plane) & layout.BOARD
    state.occupied = state.planes[0] | state.planes[1] | state.planes[2] | state.planes[3]
    if observation[PLAYERS_AT] != state.players:
        return False
    if not (board_is_valid(state) and _restore_tiles(state, observation)):
        return False
    flags = pack64(observation, PHASE_AT)
    phase = lowest_bit(flags & 63)
    focus = 0
    if phase == layout.IN_DRAWN:
        focus = lowest_bit(flags >> DRAWN_SLOT_AT - PHASE_AT & 7)
    elif phase == layout.IN_PUSH:
        focus = lowest_bit(flags >> PUSHED_TRAY_AT - PHASE_AT & 127)
    if not can_enter(state, phase, focus):
        return False
    rules.enter(state, phase, focus)
    return True


@unchecked
def resample(state: State) -> None:
    for seat in range(1, state.players):
        for slot in range(state.hand_sizes[seat]):
            rules.put_in_bag(state, state.hands[seat, slot])
    _deal_to_others(state)


@unchecked
def view_key(state: State) -> Any:
    focus = state.focus if state.phase in (layout.IN_DRAWN, layout.IN_PUSH) else 0
    key = mix(state.seat << 16 | state.phase << 8 | focus)
    for plane in range(PLANES):
        key = mix(key + np.uint64(state.planes[plane]))
    hands = 0
    for slot in range(state.hand_sizes[state.seat]):
        hands = hands << 8 | state.hands[state.seat, slot]
    for seat in range(state.players):
        hands = hands << 2 | state.hand_sizes[seat]
    return mix(key + np.uint64(hands))


@unchecked
def board_is_valid(state: State) -> bool:
    """Each occupied cell rests on another or on the bottom, and has one colour, one number and at most one effect."""
    colours = numbers = effects = clashes = 0
    for plane in range(PLANES):
        cells = state.planes[plane]
        if plane < 4:
            clashes |= colours & cells
            colours |= cells
        elif plane < TRAITS:
            clashes |= numbers & cells
            numbers |= cells
        else:
            clashes |= effects & cells
            effects |= cells
    floating = colours & ~(colours << 1 | layout.BOTTOM)
    are_stacked = not floating and colours == state.occupied == colours & layout.BOARD
    return are_stacked and colours == numbers and not (clashes or effects & ~colours)


@unchecked
def can_enter(state: State, phase: int, focus: int) -> bool:
    """Tell whether a live game can be in a phase, with that drawn slot or pushed tray."""
    hand_size = state.hand_sizes[state.seat]
    if phase > layout.IN_PUSH:
        return False
    # A line ends the game, unless a swap or push that may undo it is still to come.
    if rules.has_line(state.planes) and (phase < layout.IN_SWAP or state.win_before_action):
        return False
    if phase == layout.IN_DRAW:
        return bool(state.bag_size > 0 and hand_size < HAND)
    if phase == layout.IN_DRAWN:
        return bool(focus < hand_size)
    return phase != layout.IN_PUSH or (focus < TRAYS and state.occupied >> HEIGHT * focus & TRAY == 1)


@inlined
def _tiles_add_up(state: State, new: State) -> bool:
    """`off_board` must count the bag and the hands. With the board they make up the box, as off the board in `new`."""
    counts = _new_counts()
    total = state.bag_size + count_bits(state.occupied)
    store(counts, 0, load(state.off_board) & 0)
    for index in range(state.bag_size):
        counts[state.bag[index] & 255] += 1
    for seat in range(state.players):
        total += state.hand_sizes[seat]
        for slot in range(state.hand_sizes[seat]):
            counts[state.hands[seat, slot] & 255] += 1
    if total != state.box_size or _differ(counts, state.off_board):
        return False
    for cell in each_bit(state.occupied):
        counts[rules.tile_at(state, cell) & 255] += 1
    return not _differ(counts, new.off_board)


@inlined
def _differ(counts: Array, others: Array) -> bool:
    differences = _thirty_two(counts) & 0
    for first in range(0, KINDS, 32):
        differences = differences | _thirty_two(counts, first) ^ _thirty_two(others, first)
    return nonzero(differences) != 0


@unchecked
def is_valid(state: State, new: State) -> bool:
    options = (state.players, state.win_before_action, state.max_turns, state.box_size)
    if options != (new.players, new.win_before_action, new.max_turns, new.box_size):
        return False
    if nonzero(load(state.box) ^ load(new.box)) or not (0 <= state.bag_size <= layout.MAX_TILES and state.turns >= 0):
        return False
    for seat in range(layout.MAX_PLAYERS):
        hand = state.hands[seat]
        size = state.hand_sizes[seat]
        is_negative = (hand[0] | hand[1] | hand[2] | size) < 0
        is_overfull = size > HAND * (seat < state.players)
        is_unsorted = (size > 1) & (hand[0] > hand[1]) | (size > 2) & (hand[1] > hand[2])
        if is_negative | is_overfull | is_unsorted:
            return False
    phase = state.phase
    focus = state.focus
    legal = state.legal
    in_range = 0 <= phase <= layout.IN_PUSH and 0 <= focus < TRAYS
    if not (in_range and board_is_valid(state) and _tiles_add_up(state, new)):
        return False
    if state.status != LIVE:
        return True
    if state.turns >= state.max_turns or not can_enter(state, phase, focus):
        return False
    rules.enter(state, phase, focus)
    return bool(state.phase == phase and state.legal == legal)


RULES = Rules(
    start=rules.start,
    apply=rules.apply,
    observe=observe,
    restore=restore,
    resample=resample,
    view_key=view_key,
    is_valid=is_valid,
)
