"""UNO Quatro as a picture. Every tile shows its colour's symbol at the top left and its action at the bottom."""

import functools
import math

from fourfold.core import Array, Game, State, canvas
from fourfold.core.canvas import Point, Sketch, Sprite, blend
from fourfold.games.uno_quatro import notation
from fourfold.games.uno_quatro.layout import HEIGHT, TILE_NAMES, TRAYS

_PAINTS = {"R": (219, 58, 62), "G": (30, 150, 92), "Y": (250, 200, 50), "B": (44, 116, 226), "#": (66, 76, 100)}
_SIDE_X = 636
_SIDE_WIDTH = 220
_SEAT_PITCH = 92
#: Outlines around their centres: each colour's symbol, and each effect's mark.
_SHAPES: dict[str, list[Point]] = {
    "R": [(0, -7), (7, 5.5), (-7, 5.5)],
    "G": [(-5.5, -5.5), (5.2, -5.5), (5.2, 5.2), (-5.5, 5.2)],
    "Y": [(6 * math.cos(step * math.pi / 16), 6 * math.sin(step * math.pi / 16)) for step in range(32)],
    "B": [(0, -8.5), (2.1, -2.1), (8.5, 0), (2.1, 2.1), (0, 8.5), (-2.1, 2.1), (-8.5, 0), (-2.1, -2.1)],
    "s": [
        (end * x, end * y) for end in (-1, 1) for x, y in ((4.5, -1.2), (4.5, -4.5), (11, 0), (4.5, 4.5), (4.5, 1.2))
    ],
    "p": [(-2, -5.5), (2, -5.5), (2, -1), (6, -1), (0, 5.5), (-6, -1), (-2, -1)],
    "m": [(-8, -1), (-1.3, -1), (-1.3, 1.1), (-8, 1.1)],
}


def draw(game: Game, state: State, viewer: int | None) -> Array:
    position = notation.read(state)
    frame = canvas.Frame(_background())
    winning = position.winning_cells()
    for tray, tiles in enumerate(position.trays):
        for level, tile in enumerate(tiles):
            if (tray, level) in winning:
                frame.put(_halo(1.0), _cell_centre(tray, level))
            is_dimmed = bool(winning) and (tray, level) not in winning
            frame.put(_tile(TILE_NAMES[tile], 1.0, is_dimmed), _cell_centre(tray, level))
    status = canvas.label(notation.status(game, state), canvas.GOLD if winning else canvas.INK, 24, 256)
    frame.put(status, (_SIDE_X, 36))
    for seat, hand in enumerate(position.hands):
        y = 104 + seat * _SEAT_PITCH
        face_up = viewer in (None, seat)
        frame.put(_seat_panel(seat, seat == position.seat and position.detail != "-"), (_SIDE_X, y))
        for slot, tile in enumerate(hand):
            centre = (_SIDE_X + (slot - 1) * 64, y + 10)
            if (seat, slot) == (position.seat, position.drawn_slot(viewer)):
                frame.put(_halo(0.84), centre)
            frame.put(_tile(TILE_NAMES[tile] if face_up else "##", 0.84, False), centre)
    frame.put(canvas.label(f"{position.bag_size} in the bag", canvas.FAINT, 22, _SIDE_WIDTH), (_SIDE_X, 450))
    return frame.pixels()


def _cell_centre(tray: int, level: int) -> Point:
    return 54 + tray * 70, 386 - level * 65


@functools.cache
def _background() -> Sprite:
    sketch = Sketch(canvas.WIDTH, canvas.HEIGHT, ground=canvas.BACKDROP)
    sketch.box(blend(canvas.PANEL, canvas.FAINT, 0.22), (14, 416, 500, 48), 14)
    for tray in range(TRAYS):
        x = _cell_centre(tray, 0)[0]
        sketch.box(blend(canvas.PANEL, canvas.FAINT, 0.22), (x - 34, 18, 68, 420), 14)
        sketch.box(canvas.PANEL, (x - 32, 20, 64, 400), 12)
        for level in range(HEIGHT):
            sketch.oval(blend(canvas.PANEL, canvas.FAINT, 0.2), _cell_centre(tray, level), 3)
        sketch.text(canvas.INK, str(tray + 1), (x, 443), 26)
    return sketch.sprite()


@functools.cache
def _seat_panel(seat: int, acting: bool) -> Sprite:
    sketch = Sketch(_SIDE_WIDTH, 86)
    box = (0, 0, _SIDE_WIDTH, 86)
    sketch.box(canvas.PANEL, box, 14)
    if acting:
        sketch.box(canvas.GOLD, box, 14, line=2)
    sketch.text(canvas.GOLD if acting else canvas.FAINT, f"player_{seat}", (22, 15), 19, "midleft")
    return sketch.sprite()


@functools.cache
def _halo(zoom: float) -> Sprite:
    sketch = Sketch(68, 68, zoom)
    sketch.box(canvas.WHITE, (0, 0, 68, 68), 14)
    return sketch.sprite()


@functools.cache
def _tile(name: str, zoom: float, dimmed: bool) -> Sprite:
    """Draw a tile by its name, which is `##` if it lies face down."""
    colour, number, action = name[0], name[1], name[2:]
    sketch = Sketch(60, 60, zoom)
    shade = 0.4 if dimmed else 0.0
    paint = blend(_PAINTS[colour], canvas.BACKDROP, shade)
    ink = blend(canvas.BACKDROP if colour == "Y" else canvas.WHITE, canvas.BACKDROP, shade)
    sketch.box(blend(paint, canvas.BLACK, 0.32), (1, 1, 58, 58), 10)
    sketch.box(paint, (1, 1, 58, 54), 10)
    if colour == "#":
        for corner in range(4):
            sketch.oval((112, 124, 152), (22 + corner % 2 * 16, 20 + corner // 2 * 16), 5.5)
    else:
        sketch.polygon(ink, [(14 + x, 14 + y) for x, y in _SHAPES[colour]])
        sketch.text(ink, number, (37, 25) if action else (34, 32), 46 if action else 54)
    if action:
        sketch.box(blend(paint, canvas.BLACK, 0.68), (6, 37, 30, 15), 7.5)
        white = blend(canvas.WHITE, canvas.BACKDROP, shade)
        sketch.polygon(white, [(21 + x, 44.5 + y) for x, y in _SHAPES[action]])
        if action == "m":
            sketch.text(white, "2", (25.5, 45.3), 19)
    return sketch.sprite()
