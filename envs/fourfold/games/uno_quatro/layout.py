"""UNO Quatro's numbers: tiles, cells, phases, actions, the state record and the observation's fields.

A set of cells is a bitboard, with a tray in each six bits. A state has a bitboard, or plane, for each colour, number
and effect.

    level 5     5 11 17 23 29 35 41    TOP
          4     4 10 16 22 28 34 40
          3     3  9 15 21 27 33 39
          2     2  8 14 20 26 32 38
          1     1  7 13 19 25 31 37
          0     0  6 12 18 24 30 36    BOTTOM
    tray        0  1  2  3  4  5  6
"""

import itertools
from collections.abc import Iterable

import numpy as np

from fourfold.core import Field
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.status import COMMON_FIELDS

TRAYS = 7
HEIGHT = 6
HAND = 3
MAX_PLAYERS = 4
#: How many tiles a box may hold, and how many different tiles there can be.
MIN_TILES = 12
MAX_TILES = 64
KINDS = 96

#: A tile is the number 24 * colour + 4 * number + effect, so that numeric order is the order of a hand.
COLOURS = "RGYB"
EFFECTS = ("", "s", "p", "m")
PLAIN, SWAPS, PUSHES, MINUS = range(4)
TILE_NAMES = tuple(f"{colour}{number}{effect}" for colour in COLOURS for number in range(6) for effect in EFFECTS)
#: From the fan implementation github.com/shengguo2026/UnoFamily; not checked against a box.
STANDARD_TILES = """
    R0  R1s R1p R2  R2m R3s R3p R4  R4s R5  R5m
    G0m G1  G1s G2  G2s G3  G3p G4  G4m G5s G5p
    Y0s Y1  Y1m Y2  Y2p Y3  Y3m Y4s Y4p Y5  Y5s
    B0  B1  B1m B2s B2p B3  B3s B4s B4p B5  B5m
"""
COLOUR_WORDS = {"R": "red", "G": "green", "Y": "yellow", "B": "blue"}
_TILES = {name.lower(): tile for tile, name in enumerate(TILE_NAMES)}

#: Bitboards: four colours and six numbers (the ten traits that make lines), then the three effects.
TRAITS = 10
PLANES = 13
COLOUR_PLANE = np.arange(KINDS) // 24
NUMBER_PLANE = 4 + np.arange(KINDS) // 4 % 6
_EFFECT = np.arange(KINDS) % 4
TILE_PLANES = 1 << COLOUR_PLANE | 1 << NUMBER_PLANE | np.where(_EFFECT == PLAIN, 0, 1 << TRAITS + _EFFECT - 1)

#: The cells of tray 0, and all cells.
TRAY = (1 << HEIGHT) - 1
BOARD = (1 << TRAYS * HEIGHT) - 1
BOTTOM = BOARD // TRAY
TOP = BOTTOM << HEIGHT - 1
#: The distance in bits between a line's cells, and the cells where a line in that direction can start.
UP = 1
ACROSS = HEIGHT
RISING = HEIGHT + 1
FALLING = HEIGHT - 1
_LEFT = (1 << 4 * HEIGHT) - 1
UP_STARTS = BOTTOM * 0b000111
ACROSS_STARTS = _LEFT
RISING_STARTS = _LEFT & BOTTOM * 0b000111
FALLING_STARTS = _LEFT & BOTTOM * 0b111000

PHASES = ("place", "discard", "draw", "drawn", "swap", "push")
IN_PLACE, IN_DISCARD, IN_DRAW, IN_DRAWN, IN_SWAP, IN_PUSH = range(6)

#: The first action of each kind. Those below `DISCARD` place a tile: `TRAYS * slot + tray`.
DISCARD = 21
DRAW = 24
PASS = 25
SWAP = 26
PUSH_OUT = 47
SWAP_PAIRS = tuple(itertools.combinations(range(TRAYS), 2))
SWAP_COUNT = len(SWAP_PAIRS)
#: For each swap, the cells of its left tray and the distance in bits to its right one. The first three
#: come again at the end, so that a loop over all swaps can fill whole vectors.
SWAP_LEFT = np.array([TRAY << HEIGHT * left for left, _ in SWAP_PAIRS + SWAP_PAIRS[:3]], np.int64)
SWAP_GAP = np.array([HEIGHT * (right - left) for left, right in SWAP_PAIRS + SWAP_PAIRS[:3]], np.int64)
#: What each action becomes when the trays are mirrored.
MIRRORED_ACTIONS = np.arange(PUSH_OUT + 1)
MIRRORED_ACTIONS[:DISCARD] = np.arange(DISCARD).reshape(-1, TRAYS)[:, ::-1].ravel()
MIRRORED_ACTIONS[SWAP:PUSH_OUT] = [SWAP + SWAP_PAIRS.index((TRAYS - 1 - b, TRAYS - 1 - a)) for a, b in SWAP_PAIRS]

#: `focus` is the drawn slot in phase `drawn` and the tray in phase `push`. `off_board` counts the tiles of each kind
#: in the bag and all hands. `box` lists the tiles of a new game.
STATE = np.dtype(
    [
        ("planes", "i8", (PLANES,)),
        ("occupied", "i8"),
        *COMMON_FIELDS,
        ("turns", "i2"),
        ("max_turns", "i2"),
        ("players", "i1"),
        ("win_before_action", "i1"),
        ("phase", "i1"),
        ("focus", "i1"),
        ("bag_size", "i1"),
        ("box_size", "i1"),
        ("hand_sizes", "i1", (MAX_PLAYERS,)),
        ("hands", "i1", (MAX_PLAYERS, HAND)),
        ("off_board", "i1", (KINDS,)),
        ("bag", "i1", (MAX_TILES,)),
        ("box", "i1", (MAX_TILES,)),
    ],
    align=True,
)

FIELDS = (
    Field("board", (PLANES, TRAYS, HEIGHT)),
    Field("hand", (HAND, PLANES)),
    Field("phase", (len(PHASES),)),
    Field("to_act", (MAX_PLAYERS,)),
    Field("drawn_slot", (HAND,)),
    Field("pushed_tray", (TRAYS,)),
    Field("players", (1,), MAX_PLAYERS),
    Field("hand_sizes", (MAX_PLAYERS,), HAND),
    Field("bag_size", (1,), MAX_TILES),
    Field("unseen", (4, 6, 4), MAX_TILES),
)


def tile_named(name: object) -> int:
    tile = _TILES.get(name.strip().lower()) if isinstance(name, str) else None
    if tile is None:
        raise FourfoldError(
            f"unknown tile {quoted(name)}; a tile is a colour (R, G, Y, B), a number (0-5) and perhaps s, p or m"
        )
    return tile


def tile_names(tiles: Iterable[str] | str | None) -> tuple[str, ...]:
    """Check and sort names, given as a list or as one text with spaces or commas. "standard" is the standard box."""
    if tiles is None or (isinstance(tiles, str) and tiles.strip().lower() == "standard"):
        tiles = STANDARD_TILES
    if isinstance(tiles, str):
        tiles = tiles.replace(",", " ").replace(";", " ").split()
    try:
        names = list(itertools.islice(tiles, MAX_TILES + 1))
    except TypeError:
        raise FourfoldError(f"tiles must be a list of names, not {quoted(tiles)}") from None
    if not MIN_TILES <= len(names) <= MAX_TILES:
        count = len(names) if len(names) < MIN_TILES else "more"
        raise FourfoldError(f"tiles must hold {MIN_TILES} to {MAX_TILES} names, not {count}")
    return tuple(TILE_NAMES[tile] for tile in sorted(map(tile_named, names)))
