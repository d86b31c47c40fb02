"""Whether a state is sound: all that the rules take on trust when they index an array."""

import numpy as np

from fourfold.arrays import Array, State
from fourfold.core.status import LIVE
from fourfold.games.uno_quatro.layout import (
    BOARD,
    BOTTOM,
    HAND,
    HEIGHT,
    IN_DRAW,
    IN_DRAWN,
    IN_PUSH,
    IN_SWAP,
    KINDS,
    MAX_PLAYERS,
    MAX_TILES,
    PLANES,
    TRAITS,
    TRAY,
    TRAYS,
)
from fourfold.games.uno_quatro.rules import enter, has_line, tile_of
from fourfold.jit.bits import count_bits, stack_words
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.vectors import load, loader, nonzero, store

_new_counts = stack_words(256, np.int8)
_thirty_two = loader(32)


@compiled
def board_is_valid(state: State) -> bool:
    """Each occupied cell rests on another or on the bottom, and has one colour, one number and at most one effect."""
    colours = numbers = effects = clashes = 0
    for plane in range(PLANES):
        cells = state.planes[plane]
        if plane < 4:
            clashes, colours = clashes | colours & cells, colours | cells
        elif plane < TRAITS:
            clashes, numbers = clashes | numbers & cells, numbers | cells
        else:
            clashes, effects = clashes | effects & cells, effects | cells
    floating = colours & ~(colours << 1 | BOTTOM)
    return not (clashes or floating or effects & ~colours) and colours == numbers == state.occupied == colours & BOARD


@compiled
def can_enter(state: State, phase: int, focus: int) -> bool:
    """Tell whether a live game can be in a phase, with that drawn slot or pushed tray."""
    hand_size = state.hand_sizes[state.seat]
    if phase > IN_PUSH or (has_line(state) and (phase < IN_SWAP or state.win_before_action)):
        return False
    if phase == IN_DRAW:
        return bool(state.bag_size > 0 and hand_size < HAND)
    if phase == IN_DRAWN:
        return bool(focus < hand_size)
    return phase != IN_PUSH or (focus < TRAYS and state.occupied >> HEIGHT * focus & TRAY == 1)


@inlined
def _tiles_add_up(state: State, new: State) -> bool:
    """`off_board` must count the bag and the hands. With the board they make up the box, as off the board in `new`."""
    counts, total = _new_counts(), state.bag_size + count_bits(state.occupied)
    store(counts, 0, load(state.off_board) & 0)
    for index in range(state.bag_size):
        counts[state.bag[index] & 255] += 1
    for seat in range(state.players):
        total += state.hand_sizes[seat]
        for slot in range(state.hand_sizes[seat]):
            counts[state.hands[seat, slot] & 255] += 1
    if total != state.box_size or _differ(counts, state.off_board):
        return False
    cells, planes = state.occupied, load(state.planes)
    while cells:
        counts[tile_of(nonzero(planes & (cells & -cells))) & 255] += 1
        cells &= cells - 1
    return not _differ(counts, new.off_board)


@inlined
def _differ(counts: Array, others: Array) -> bool:
    differences = _thirty_two(counts) & 0
    for first in range(0, KINDS, 32):
        differences = differences | _thirty_two(counts[first:]) ^ _thirty_two(others[first:])
    return nonzero(differences) != 0


@compiled
def is_valid(state: State, new: State) -> bool:
    options = (state.players, state.win_before_action, state.max_turns, state.box_size)
    if options != (new.players, new.win_before_action, new.max_turns, new.box_size):
        return False
    if nonzero(load(state.box) ^ load(new.box)) or not (0 <= state.bag_size <= MAX_TILES and state.turns >= 0):
        return False
    for seat in range(MAX_PLAYERS):
        hand, size = state.hands[seat], state.hand_sizes[seat]
        is_negative, is_overfull = hand[0] | hand[1] | hand[2] | size < 0, size > HAND * (seat < state.players)
        if is_negative | is_overfull | (size > 1) & (hand[0] > hand[1]) | (size > 2) & (hand[1] > hand[2]):
            return False
    phase, focus, legal = state.phase, state.focus, state.legal
    if not (0 <= phase <= IN_PUSH and 0 <= focus < TRAYS and board_is_valid(state) and _tiles_add_up(state, new)):
        return False
    if state.status != LIVE:
        return True
    if state.turns >= state.max_turns or not can_enter(state, phase, focus):
        return False
    enter(state, phase, focus)
    return bool(state.phase == phase and state.legal == legal)
