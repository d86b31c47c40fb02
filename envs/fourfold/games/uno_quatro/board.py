"""The geometry of UNO Quatro's trays, on bitboards."""

from fourfold.games.uno_quatro.layout import BOARD, BOTTOM, HEIGHT, SWAP_GAP, SWAP_LEFT, TOP, TRAY
from fourfold.jit.decorators import inlined

#: The distance in bits between a line's cells, and the cells where a line in that direction can start.
UP, ACROSS, RISING, FALLING = 1, HEIGHT, HEIGHT + 1, HEIGHT - 1
_LEFT = (1 << 4 * HEIGHT) - 1
UP_STARTS = BOTTOM * 0b000111
ACROSS_STARTS = _LEFT
RISING_STARTS = _LEFT & BOTTOM * 0b000111
FALLING_STARTS = _LEFT & BOTTOM * 0b111000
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
        _starts(cells, UP) & UP_STARTS
        | _starts(cells, ACROSS)
        | _starts(cells, RISING) & RISING_STARTS
        | _starts(cells, FALLING) & FALLING_STARTS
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
def swapped(cells: int, swap: int) -> int:
    """Exchange the two trays of a swap, numbered from 0."""
    difference: int = (cells ^ cells >> SWAP_GAP[swap]) & TRAY << SWAP_LEFT[swap]
    return cells ^ difference ^ difference << SWAP_GAP[swap]  # type: ignore[no-any-return]


@inlined
def pushed(cells: int, tray: int) -> int:
    """Drop a tray by one level, losing its bottom cell."""
    column = TRAY << HEIGHT * tray
    return cells & ~column | (cells & column) >> 1 & column
