"""Quarto as a picture: wooden pieces, seen from above and in front."""

import functools
import math

from fourfold.core import Array, Game, State, canvas
from fourfold.core.canvas import BLACK, FAINT, GOLD, INK, PANEL, WHITE, Point, Sketch, Sprite, blend, label
from fourfold.core.words import headline
from fourfold.games.quarto import notation

_BOARD, _WELL, _RING = (44, 96, 100), (33, 76, 81), (104, 160, 156)
_WOODS = ((240, 208, 154), (134, 76, 44))
_PITCH, _SIDE_X, _SIDE_WIDTH = 102, 620, 248
#: Looking down on the board flattens a circle to this share of its width.
_TILT = 0.5


def draw(game: Game, state: State) -> Array:
    position, frame = notation.read(state), canvas.Frame(_background())
    winning = position.winning_cells()
    for cell, piece in enumerate(position.cells):
        if cell in winning:
            frame.put(_halo(), _cell_centre(cell))
        if piece is not None:
            x, y = _cell_centre(cell)
            frame.put(_piece(piece, 1.0), (x, y - 16))
    frame.put(label(headline(state, game.phase(state)), GOLD if winning else INK, 28, _SIDE_WIDTH), (_SIDE_X, 48))
    if state["squares"]:
        frame.put(label("2x2 squares count as lines", FAINT, 18, _SIDE_WIDTH), (_SIDE_X, 70))
    if position.hand is not None:
        frame.put(_piece(position.hand, 0.9), (552, 116))
        for row, word in enumerate(notation.piece_name(position.hand).split()):
            frame.put(label(word, INK, 22, 60, "midleft"), (640 + row % 2 * 62, 110 + row // 2 * 24))
    for piece in position.available:
        x, y = _shelf_centre(piece)
        frame.put(_piece(piece, 0.64), (x, y - 10))
    return frame.pixels()


def _cell_centre(cell: int) -> Point:
    return 95 + cell % 4 * _PITCH, 105 + cell // 4 * (_PITCH - 2)


def _shelf_centre(piece: int) -> Point:
    return 535 + piece % 4 * 58, 232 + piece // 4 * 67


@functools.cache
def _background() -> Sprite:
    sketch = Sketch(canvas.WIDTH, canvas.HEIGHT, ground=canvas.BACKDROP)
    sketch.box(blend(_BOARD, BLACK, 0.5), (22, 28, 452, 436), 26)
    sketch.box(_BOARD, (22, 18, 452, 438), 26)
    for cell in range(16):
        sketch.oval(_WELL, _cell_centre(cell), 44, 33)
        sketch.oval(_RING, _cell_centre(cell), 44, 33, line=1.5)
    for index in range(4):
        sketch.text(blend(_RING, WHITE, 0.5), "abcd"[index], (_cell_centre(index)[0], 33), 21)
        sketch.text(blend(_RING, WHITE, 0.5), str(index + 1), (37, _cell_centre(4 * index)[1]), 21)
    shelf = blend(PANEL, FAINT, 0.14)
    sketch.box(shelf, (_SIDE_X - _SIDE_WIDTH / 2, 18, _SIDE_WIDTH, 150), 18)
    sketch.oval(PANEL, (552, 131), 39, 26)
    sketch.box(shelf, (_SIDE_X - _SIDE_WIDTH / 2, 180, _SIDE_WIDTH, 284), 18)
    for piece in range(16):
        x, y = _shelf_centre(piece)
        sketch.oval(PANEL, (x, y + 2), 23, 15)
        sketch.text(FAINT, f"{piece:x}", (x - 24, y + 16), 15)
    return sketch.sprite()


@functools.cache
def _halo() -> Sprite:
    sketch = Sketch(100, 80)
    sketch.oval(blend(_WELL, GOLD, 0.45), (50, 40), 46, 35)
    sketch.oval(GOLD, (50, 40), 47, 36, line=5)
    return sketch.sprite()


@functools.cache
def _piece(piece: int, zoom: float) -> Sprite:
    tall, dark, square, hollow = (piece >> bit & 1 for bit in range(4))
    sketch, wood, foot = Sketch(80, 100, zoom), _WOODS[dark], 70
    top, radius = foot - (52 if tall else 22), 30 if square else 25

    def rim(turn: float, level: float, size: float) -> Point:
        """Return a point on the outline at a level; a square piece stands with a corner to the front."""
        across, down = math.cos(turn), math.sin(turn)
        reach = size / (abs(across) + abs(down)) if square else size
        return 40 + reach * across, level + reach * down * _TILT

    steps = 32
    for upper, lower, shadow in ((top, foot, 0.0), (foot - 11, foot - 8, 0.35)):
        for step in range(steps):
            right, left = math.pi * step / steps, math.pi * (step + 1) / steps
            darkness = (0.36 if step < steps / 2 else 0.08) if square else 0.44 * (1 - math.sin(left * 0.72)) ** 1.2
            corners = ((right, upper), (left, upper), (left, lower), (right, lower))
            face = blend(blend(wood, (40, 16, 4), darkness), BLACK, shadow)
            sketch.polygon(face, [rim(turn, level, radius) for turn, level in corners])
    sketch.polygon(blend(wood, WHITE, 0.22), [rim(math.pi * step / steps, top, radius) for step in range(2 * steps)])
    if hollow:
        sketch.oval(blend(wood, BLACK, 0.5), (40, top), 14, 14 * _TILT)
        sketch.oval(blend(wood, BLACK, 0.88), (40, top + 1.2), 12, 11.5 * _TILT)
    return sketch.sprite()
