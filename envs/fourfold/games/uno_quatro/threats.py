"""Which UNO Quatro tiles fit in each tray, and which would win there. A turn includes its swap or push.

A board here is an array of words: the ten trait bitboards, then the occupied cells.

A set of tiles is a word. It has a bit for each slot of the acting player's hand, and then one for each tile that they
cannot see. A vector of such sets has a lane for each tray.
"""

from typing import NamedTuple

import numpy as np

from fourfold.core import Array, State
from fourfold.games.uno_quatro import layout
from fourfold.games.uno_quatro.layout import BOTTOM, HEIGHT, KINDS, MINUS, PLAIN, PUSHES, SWAPS, TRAITS, TRAY
from fourfold.games.uno_quatro.rules import around, colour_plane, exchanged, landings, number_plane
from fourfold.jit.bits import completing, count_bits, each_bit, mix, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import Vector, equal, loader, nonzero, union

OCCUPIED = TRAITS
new_board = stack_words(TRAITS + 1)

#: A tile table holds a set of tiles for each trait, one for each effect, and the set of unseen ones.
#: Then comes the tile that each bit stands for.
WITH_EFFECT = TRAITS
UNSEEN = WITH_EFFECT + 4
TILE_AT = UNSEEN + 1
new_tile_table = stack_words(TILE_AT + layout.MAX_TILES)

#: A memo has a power of two of slots. Each holds a trait's cells and their `Reach`, so a zeroed one is true already.
_SLOT = 5
#: This serves one tile table. Most boards that a state can lead to have most traits' cells in common.
new_memo = stack_words(512 * _SLOT, zeroed=True)
#: For a single board, where clearing a real memo would take longer than the work.
new_tiny_memo = stack_words(_SLOT, zeroed=True)

#: Swaps and trays go eight to a vector. The extra lanes change nothing.
_eight = loader(8)
_TRAY_CELLS = TRAY << HEIGHT * np.arange(8, dtype=np.int64)


class Reach(NamedTuple):
    """The cells where a dropped tile would make a line of one trait."""

    #: If it has the trait, and moves no tray.
    plain: int
    #: If it has the trait, and then swaps. If one of these cells has the trait already, any Swap tile makes a line.
    by_swap: int
    #: If it has the trait, and then pushes.
    by_push: int
    #: If it pushes, whatever it is.
    by_any_push: int


@inlined
def copy_board(state: State, board: Array) -> None:
    for trait in range(TRAITS):
        board[trait] = state.planes[trait]
    board[OCCUPIED] = state.occupied


@inlined
def _enter(tiles: Array, bit: int, tile: int) -> None:
    tiles[TILE_AT + bit] = tile
    tiles[colour_plane(tile)] |= 1 << bit
    tiles[number_plane(tile)] |= 1 << bit
    tiles[WITH_EFFECT + (tile & 3)] |= 1 << bit


@unchecked
def list_hand(state: State, tiles: Array) -> None:
    """Fill a tile table with just the acting player's hand."""
    for index in range(TILE_AT):
        tiles[index] = 0
    for slot in range(state.hand_sizes[state.seat]):
        _enter(tiles, slot, state.hands[state.seat, slot])


@unchecked
def list_tiles(state: State, tiles: Array) -> None:
    """Fill a tile table with the acting player's hand, and the tiles that they cannot see."""
    list_hand(state, tiles)
    bit = hand_size = state.hand_sizes[state.seat]
    for tile in range(KINDS):
        copies = state.off_board[tile]
        if copies:
            for slot in range(hand_size):
                copies -= state.hands[state.seat, slot] == tile
            for _ in range(copies):
                _enter(tiles, bit, tile)
                tiles[UNSEEN] |= 1 << bit
                bit += 1


@inlined
def plain_tiles(tiles: Array) -> int:
    """Return the set that moves no tray. A Minus 2 tile wins as a plain one does."""
    return tiles[WITH_EFFECT + PLAIN] | tiles[WITH_EFFECT + MINUS]  # type: ignore[no-any-return]


@inlined
def _line_enders(cells: int) -> int:
    """Return the cells that complete a line with three of `cells`. One that is itself in `cells` marks a line."""
    return (
        (cells & cells >> 1 & cells >> 2 & layout.UP_STARTS) << 3
        | completing(cells, layout.ACROSS, 2 * layout.ACROSS, layout.ACROSS_STARTS)
        | completing(cells, layout.RISING, 2 * layout.RISING, layout.RISING_STARTS)
        | completing(cells, layout.FALLING, 2 * layout.FALLING, layout.FALLING_STARTS)
    )


@inlined
def _enders_after_a_swap(cells: int) -> int:
    """Return the cells that some swap would move to where they complete a line."""
    enders = 0
    for first in range(0, layout.SWAP_COUNT, 8):
        left = _eight(layout.SWAP_LEFT, first)
        gap = _eight(layout.SWAP_GAP, first)
        after = exchanged(left & 0 | cells, left, gap)  # Each lane starts as a copy of `cells`.
        enders |= union(exchanged(_line_enders(after), left, gap))
    return enders


@inlined
def _wins_by_push(cells: int) -> tuple[int, int]:
    """Return where a Push tile makes a line of this trait if it has the trait, and where any Push tile does."""
    trays = _eight(_TRAY_CELLS)
    inside = trays & cells
    on_others = trays & ~BOTTOM
    after = inside ^ cells | inside >> 1 & trays  # Each lane is `cells` with one tray pushed.
    enders = _line_enders(after)
    has_no_line = equal(enders & after, 0)
    return union(enders << 1 & on_others), union(on_others & (has_no_line ^ -1))


@unchecked
def _remember(cells: int, tiles: Array, memo: Array, at: int) -> None:
    memo[at] = cells
    memo[at + 1] = _line_enders(cells)
    if tiles[WITH_EFFECT + SWAPS]:
        memo[at + 2] = _enders_after_a_swap(cells)
    if tiles[WITH_EFFECT + PUSHES]:
        memo[at + 3], memo[at + 4] = _wins_by_push(cells)


@inlined
def reach_of(cells: int, tiles: Array, memo: Array) -> Reach:
    """Return the reach of a trait's cells. It is empty for an effect that none of the tiles has."""
    last_slot = len(memo) // _SLOT - 1
    at = int(np.int64(mix(cells)) & last_slot) * _SLOT
    if memo[at] != cells:
        _remember(cells, tiles, memo, at)
    return Reach(plain=memo[at + 1], by_swap=memo[at + 2], by_push=memo[at + 3], by_any_push=memo[at + 4])


@inlined
def _landing_by_tray(board: Array) -> Vector:
    return _eight(_TRAY_CELLS) & landings(board[OCCUPIED])


@inlined
def _where(landing: Vector, cells: int, chosen: int) -> Vector:
    """Return a set of tiles for each tray whose landing cell is among `cells`, and none for the others."""
    return (equal(landing & cells, 0) ^ -1) & chosen


@unchecked
def fitting_tiles(board: Array, tiles: Array) -> Vector:
    """Return the tiles that fit in each tray. Where all do, bits that stand for no tile are set too."""
    landing = _landing_by_tray(board)
    fitting = _where(landing, ~around(board[OCCUPIED]), -1)
    for trait in range(TRAITS):
        fitting = fitting | _where(landing, around(board[trait]), tiles[trait])
    return fitting


@inlined
def traits_with(board: Array, least: int) -> int:
    """Return the set of traits that at least so many tiles on the board have."""
    traits = 0
    for trait in range(TRAITS):
        traits |= (count_bits(board[trait]) >= least) << trait
    return traits


@unchecked
def winning_tiles(board: Array, tiles: Array, win_before_action: bool, memo: Array) -> Vector:
    """Return the tiles that would win in each tray of a board without a line."""
    plain = plain_tiles(tiles)
    swaps = tiles[WITH_EFFECT + SWAPS]
    pushes = tiles[WITH_EFFECT + PUSHES]
    # At the bottom, a Push tile need not push.
    before_a_push = layout.BOARD if win_before_action else BOTTOM
    landing = _landing_by_tray(board)
    winning = landing & 0
    by_any_swap = by_any_push = 0
    for trait in each_bit(traits_with(board, 3)):
        reach = reach_of(board[trait], tiles, memo)
        winners = _where(landing, reach.plain, plain)
        winners = winners | _where(landing, reach.by_swap, swaps)
        winners = winners | _where(landing, reach.by_push | reach.plain & before_a_push, pushes)
        winning = winning | winners & tiles[trait]
        by_any_swap |= layout.BOARD if reach.by_swap & board[trait] else 0
        by_any_push |= reach.by_any_push
    winning = winning | _where(landing, by_any_swap, swaps) | _where(landing, by_any_push, pushes)
    if not nonzero(winning):  # This spares working out what fits.
        return winning
    return winning & fitting_tiles(board, tiles)
