"""Quarto states as observations, and back. That completes the game's `RULES`."""

from typing import Any

import numpy as np

from fourfold.core import Array, Rules, State
from fourfold.core.states import hides_nothing
from fourfold.core.status import LIVE
from fourfold.games.quarto import layout
from fourfold.games.quarto.layout import ALL, AVAILABLE_AT, BOARD_AT, EACH_PLANE, HAND_AT, NO_PIECE, PHASE_AT, TO_ACT_AT
from fourfold.games.quarto.rules import apply, is_valid, piece_at, put, settle, start
from fourfold.jit.bits import each_bit, mix, pack8, pack16, pack64, unpack8, unpack16, unpack64
from fourfold.jit.decorators import inlined, unchecked


@inlined
def observe(state: State, seat: int, out: Array) -> None:
    live = state.status == LIVE
    placing = state.hand != NO_PIECE
    unpack64(out, BOARD_AT, state.has)
    unpack64(out, BOARD_AT + 64, state.lacks)
    unpack8(out, HAND_AT, layout.VALUES[state.hand & 15] if placing else 0)
    unpack16(out, AVAILABLE_AT, state.available)
    out[PHASE_AT] = live & placing
    out[PHASE_AT + 1] = live & (not placing)
    out[TO_ACT_AT] = live & (state.seat == seat)


@unchecked
def restore(state: State, observation: Array) -> bool:
    start(state)
    has = pack64(observation, BOARD_AT)
    occupied = (has | pack64(observation, BOARD_AT + 64)) & ALL
    for cell in each_bit(occupied):
        state.has |= has & EACH_PLANE << cell
        piece = piece_at(state, cell)
        if not state.available >> piece & 1:
            return False
        put(state, piece, cell)
        state.available ^= 1 << piece
    hand = pack8(observation, HAND_AT)
    if hand:
        if not state.available >> (hand & 15) & 1:
            return False
        state.hand = hand & 15
        state.available ^= 1 << state.hand
    settle(state)
    return bool(state.status == LIVE and state.available == pack16(observation, AVAILABLE_AT))


@inlined
def view_key(state: State) -> Any:
    return mix(mix(state.has) + np.uint64(state.occupied << 8 | state.hand + 1))


RULES = Rules(
    start=start,
    apply=apply,
    observe=observe,
    restore=restore,
    resample=hides_nothing,
    view_key=view_key,
    is_valid=is_valid,
)
