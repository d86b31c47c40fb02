"""Tile names and the tile set of a box."""

from collections.abc import Iterable
from itertools import islice

from fourfold.core.errors import FourfoldError, shown
from fourfold.games.uno_quatro.layout import MAX_TILES, MIN_TILES, TILE_NAMES

#: From the fan implementation github.com/shengguo2026/UnoFamily; not checked against a box.
STANDARD_TILES = """
    R0  R1s R1p R2  R2m R3s R3p R4  R4s R5  R5m
    G0m G1  G1s G2  G2s G3  G3p G4  G4m G5s G5p
    Y0s Y1  Y1m Y2  Y2p Y3  Y3m Y4s Y4p Y5  Y5s
    B0  B1  B1m B2s B2p B3  B3s B4s B4p B5  B5m
"""

COLOUR_WORDS = {"R": "red", "G": "green", "Y": "yellow", "B": "blue"}
_TILES = {name.lower(): tile for tile, name in enumerate(TILE_NAMES)}


def tile_named(name: object) -> int:
    tile = _TILES.get(name.strip().lower()) if isinstance(name, str) else None
    if tile is None:
        raise FourfoldError(
            f"unknown tile {shown(name)}; a tile is a colour (R, G, Y, B), a number (0-5) and perhaps s, p or m"
        )
    return tile


def tile_names(tiles: Iterable[str] | str | None) -> tuple[str, ...]:
    """Check and sort names, given as a list or as one text with spaces or commas. None is the standard box."""
    tiles = STANDARD_TILES if tiles is None else tiles
    if isinstance(tiles, str):
        tiles = tiles.replace(",", " ").replace(";", " ").split()
    try:
        names = list(islice(tiles, MAX_TILES + 1))
    except TypeError:
        raise FourfoldError(f"tiles must be a list of names, not {shown(tiles)}") from None
    if not MIN_TILES <= len(names) <= MAX_TILES:
        count = len(names) if len(names) < MIN_TILES else "more"
        raise FourfoldError(f"tiles must hold {MIN_TILES} to {MAX_TILES} names, not {count}")
    return tuple(TILE_NAMES[tile] for tile in sorted(map(tile_named, names)))
