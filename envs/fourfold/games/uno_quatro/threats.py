"""Which UNO Quatro tiles would win a whole turn, swap and push included.

A board here is an array of words: the ten trait bitboards, then the occupied cells. Its threat table has a row of ten
words for each effect, and one for fitting: the cells where a tile with that effect and trait would win, or fit.
"""

from fourfold.arrays import Array, State
from fourfold.games.uno_quatro.board import (
    ACROSS,
    ACROSS_STARTS,
    FALLING,
    FALLING_STARTS,
    RISING,
    RISING_STARTS,
    UP_STARTS,
    around,
    landings,
    line_starts,
    pushed,
    swapped,
)
from fourfold.games.uno_quatro.layout import BOTTOM, HEIGHT, MINUS, PUSHES, SWAPS, TRAITS, TRAY
from fourfold.games.uno_quatro.rules import colour_plane, number_plane, trait_planes
from fourfold.jit.bits import completing, count_bits, stack_words
from fourfold.jit.decorators import compiled, inlined
from fourfold.jit.vectors import nonzero

OCCUPIED = TRAITS
ALL_EFFECTS = 15
_FITS = 4 * TRAITS
#: Loops over swaps and trays run a little long, to a whole number of vectors. The extra entries change nothing.
_SWAP_LANES, _TRAY_LANES = 24, 8

new_board = stack_words(TRAITS + 1)
new_threats = stack_words(5 * TRAITS)


@inlined
def copy_board(state: State, board: Array) -> None:
    for trait in range(TRAITS):
        board[trait] = state.planes[trait]
    board[OCCUPIED] = state.occupied


@inlined
def holds_line(board: Array) -> bool:
    return nonzero(line_starts(trait_planes(board))) != 0


@inlined
def line_enders(cells: int) -> int:
    """Return the cells that complete a line with three of `cells`. One that is itself in `cells` marks a line."""
    return (
        (cells & cells >> 1 & cells >> 2 & UP_STARTS) << 3
        | completing(cells, ACROSS, 2 * ACROSS, ACROSS_STARTS)
        | completing(cells, RISING, 2 * RISING, RISING_STARTS)
        | completing(cells, FALLING, 2 * FALLING, FALLING_STARTS)
    )


@inlined
def enders_after_a_swap(cells: int) -> int:
    enders = 0
    for swap in range(_SWAP_LANES):
        enders |= swapped(line_enders(swapped(cells, swap)), swap)
    return enders


@inlined
def wins_by_push(cells: int, on_others: int) -> tuple[int, int]:
    """Return where a Push tile makes a line of this trait if it has the trait, and where any Push tile does."""
    with_trait = with_any = 0
    for tray in range(_TRAY_LANES):
        landing = on_others & TRAY << HEIGHT * tray
        after = pushed(cells, tray)
        enders = line_enders(after)
        with_trait |= enders << 1 & landing
        with_any |= landing if enders & after else 0
    return with_trait, with_any


@compiled
def find_threats(board: Array, effects: int, win_before_action: bool, threats: Array) -> bool:
    """Fill the threat table of a board without a line, for a bit set of effects. False if no tile can win."""
    landing = landings(board[OCCUPIED])
    lonely = ~around(board[OCCUPIED])
    by_any_swap = by_any_push = anywhere = 0
    for trait in range(TRAITS):
        cells = board[trait]
        plain = by_swap = by_push = 0
        if count_bits(cells) >= 3:
            plain = line_enders(cells) & landing
            if effects >> SWAPS & 1:
                by_swap = enders_after_a_swap(cells)
                by_any_swap |= landing if by_swap & cells else 0
            if effects >> PUSHES & 1:
                by_push, with_any = wins_by_push(cells, landing & ~BOTTOM)
                by_push |= plain if win_before_action else plain & BOTTOM
                by_any_push |= with_any
        threats[trait] = threats[MINUS * TRAITS + trait] = plain
        threats[SWAPS * TRAITS + trait] = by_swap & landing
        threats[PUSHES * TRAITS + trait] = by_push
        threats[_FITS + trait] = landing & (around(cells) | lonely)
        anywhere |= plain | by_swap & landing | by_push
    for colour in range(4):  # Every tile has a colour, so these rows also carry what any tile can do.
        threats[SWAPS * TRAITS + colour] |= by_any_swap
        threats[PUSHES * TRAITS + colour] |= by_any_push
    return anywhere | by_any_swap | by_any_push != 0


@inlined
def cells_that_fit(threats: Array, tile: int) -> int:
    return threats[_FITS + colour_plane(tile)] | threats[_FITS + number_plane(tile)]  # type: ignore[no-any-return]


@inlined
def cells_that_win(threats: Array, tile: int) -> int:
    row = (tile & 3) * TRAITS
    cells: int = threats[row + colour_plane(tile)] | threats[row + number_plane(tile)]
    return cells & cells_that_fit(threats, tile)
