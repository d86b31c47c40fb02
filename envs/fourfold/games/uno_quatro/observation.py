"""UNO Quatro states as observations, and back."""

from typing import Any

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.status import LIVE
from fourfold.games.uno_quatro.layout import (
    BAG_SIZE_AT,
    BOARD,
    BOARD_AT,
    DRAWN_SLOT_AT,
    HAND,
    HAND_AT,
    HAND_SIZES_AT,
    HEIGHT,
    IN_DRAWN,
    IN_PUSH,
    KINDS,
    MAX_PLAYERS,
    MAX_TILES,
    PHASE_AT,
    PLANES,
    PLAYERS_AT,
    PUSHED_TRAY_AT,
    TILE_PLANES,
    TO_ACT_AT,
    TRAYS,
    UNSEEN_AT,
)
from fourfold.games.uno_quatro.rules import draw_tile, enter, put_in_bag, tile_of
from fourfold.games.uno_quatro.validity import board_is_valid, can_enter
from fourfold.jit.bits import count_bits, lowest_bit, mix, pack64, unpack64
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.vectors import load, store

_CELLS = TRAYS * HEIGHT


@inlined
def observe(state: State, seat: int, out: Array) -> None:
    # Each store is 64 bytes wide and runs into the next field, so the order matters.
    for plane in range(PLANES):
        unpack64(out, BOARD_AT + _CELLS * plane, state.planes[plane])
    # Conditions are factors here, since branches on them are often mispredicted.
    seat &= 3
    players, phase, focus = state.players, state.phase, state.focus
    store(out[UNSEEN_AT:], 0, load(state.off_board))
    flags = 0
    for slot in range(HAND):
        held = slot < state.hand_sizes[seat]
        tile = state.hands[seat, slot] * held & 127
        flags |= TILE_PLANES[tile] * held << PLANES * slot
        out[UNSEEN_AT + tile] -= held
    ahead = state.seat - seat + players * (state.seat < seat)
    turn = 1 << PHASE_AT - HAND_AT + phase | 1 << TO_ACT_AT - HAND_AT + ahead
    turn |= int((phase == IN_DRAWN) & (ahead == 0)) << DRAWN_SLOT_AT - HAND_AT + focus
    turn |= int(phase == IN_PUSH) << PUSHED_TRAY_AT - HAND_AT + focus
    unpack64(out, HAND_AT, flags | turn * (state.status == LIVE))
    out[PLAYERS_AT] = players
    for ahead in range(MAX_PLAYERS):
        other = seat + ahead - players * (seat + ahead >= players)
        out[HAND_SIZES_AT + ahead] = state.hand_sizes[other & 3] * (ahead < players)
    out[BAG_SIZE_AT] = state.bag_size


@compiled
def _restore_board(state: State, observation: Array) -> bool:
    for plane in range(PLANES):
        state.planes[plane] = pack64(observation, BOARD_AT + _CELLS * plane) & BOARD
    state.occupied = state.planes[0] | state.planes[1] | state.planes[2] | state.planes[3]
    return board_is_valid(state)


@compiled
def _restore_tiles(state: State, observation: Array) -> bool:
    """Fill seat 0's hand, and deal the unseen tiles to the other hands and the bag."""
    hidden = np.int64(observation[BAG_SIZE_AT])
    for seat in range(MAX_PLAYERS):
        size = observation[HAND_SIZES_AT + seat] if seat < state.players else 0
        if not 0 <= size <= HAND:
            return False
        state.hand_sizes[seat] = size
        hidden += size if seat else 0
    if observation[BAG_SIZE_AT] < 0 or hidden + state.hand_sizes[0] + count_bits(state.occupied) > MAX_TILES:
        return False
    state.bag_size = 0
    for tile in range(KINDS):
        count = observation[UNSEEN_AT + tile]
        if count < 0 or state.bag_size + count > hidden:
            return False
        state.off_board[tile] = count
        for _ in range(count):
            put_in_bag(state, tile)
    flags = pack64(observation, HAND_AT)
    for slot in range(state.hand_sizes[0]):
        tile = tile_of(flags >> PLANES * slot)
        if tile >= KINDS or (slot and tile < state.hands[0, slot - 1]):
            return False
        state.hands[0, slot] = tile
        state.off_board[tile] += 1
    if state.bag_size != hidden:
        return False
    _deal_to_others(state)
    return True


@compiled
def _deal_to_others(state: State) -> None:
    for seat in range(1, state.players):
        size = state.hand_sizes[seat]
        state.hand_sizes[seat] = 0
        for _ in range(size):
            draw_tile(state, seat)


@compiled
def restore(state: State, observation: Array) -> bool:
    state.seat = state.turns = 0
    state.status = LIVE
    if not (_restore_board(state, observation) and _restore_tiles(state, observation)):
        return False
    flags = pack64(observation, PHASE_AT)
    phase = lowest_bit(flags & 63)
    focus = 0
    if phase == IN_DRAWN:
        focus = lowest_bit(flags >> DRAWN_SLOT_AT - PHASE_AT & 7)
    elif phase == IN_PUSH:
        focus = lowest_bit(flags >> PUSHED_TRAY_AT - PHASE_AT & 127)
    if not can_enter(state, phase, focus):
        return False
    enter(state, phase, focus)
    return True


@compiled
def resample(state: State) -> None:
    for seat in range(1, state.players):
        for slot in range(state.hand_sizes[seat]):
            put_in_bag(state, state.hands[seat, slot])
    _deal_to_others(state)


@compiled
def view_key(state: State) -> Any:
    key = mix(state.seat << 16 | state.phase << 8 | (state.focus if state.phase in (IN_DRAWN, IN_PUSH) else 0))
    for plane in range(PLANES):
        key = mix(key + np.uint64(state.planes[plane]))
    hands = 0
    for slot in range(state.hand_sizes[state.seat]):
        hands = hands << 8 | state.hands[state.seat, slot]
    for seat in range(state.players):
        hands = hands << 2 | state.hand_sizes[seat]
    return mix(key + np.uint64(hands))
