"""Antialiased drawing for the games' pictures. It needs no display, and uses only the font that pygame ships."""

import functools
import os
from collections.abc import Iterable

import numpy as np

from fourfold.arrays import Array

# pygame greets on stdout, where results go.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

Colour = tuple[int, int, int]
Sprite = pygame.Surface
Point = tuple[float, float]
Box = tuple[float, float, float, float]

WIDTH = 768
HEIGHT = 480
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
BACKDROP = (21, 26, 37)
PANEL = (33, 40, 55)
INK = (238, 241, 247)
FAINT = (150, 161, 182)
GOLD = (255, 208, 84)
_OVERSAMPLING = 3


def blend(colour: Colour, towards: Colour, share: float) -> Colour:
    red, green, blue = (round(own + (other - own) * share) for own, other in zip(colour, towards, strict=True))
    return red, green, blue


def _font(size: int) -> pygame.font.Font:
    pygame.font.init()
    return pygame.font.Font(None, size)


class Sketch:
    """Shapes on a clear or coloured ground, drawn oversize; `sprite` shrinks them, which smooths their edges."""

    def __init__(self, width: int, height: int, zoom: float = 1.0, ground: Colour | None = None) -> None:
        self._size = (round(width * zoom), round(height * zoom))
        self._scale = _OVERSAMPLING * zoom
        self._surface = pygame.Surface([side * _OVERSAMPLING for side in self._size], pygame.SRCALPHA)
        self._surface.fill(ground or (0, 0, 0, 0))

    def _scaled(self, values: Iterable[float]) -> list[int]:
        return [round(value * self._scale) for value in values]

    def box(self, colour: Colour, box: Box, radius: float = 0, line: float = 0) -> None:
        """Draw (left, top, width, height), filled unless a `line` width is given."""
        pygame.draw.rect(self._surface, colour, self._scaled(box), *self._scaled((line, radius)))

    def oval(self, colour: Colour, centre: Point, across: float, down: float | None = None, line: float = 0) -> None:
        down = across if down is None else down
        box = (centre[0] - across, centre[1] - down, 2 * across, 2 * down)
        pygame.draw.ellipse(self._surface, colour, self._scaled(box), round(line * self._scale))

    def polygon(self, colour: Colour, points: Iterable[Point]) -> None:
        pygame.draw.polygon(self._surface, colour, [self._scaled(point) for point in points])

    def text(self, colour: Colour, words: str, at: Point, size: float, anchor: str = "center") -> None:
        """Write `words` with their `anchor` (center, midleft or midright) at a point."""
        label = _font(round(size * self._scale)).render(words, True, colour).premul_alpha()
        place = label.get_rect(**{anchor: self._scaled(at)})
        self._surface.blit(label, place, special_flags=pygame.BLEND_PREMULTIPLIED)

    def sprite(self) -> Sprite:
        return pygame.transform.smoothscale(self._surface, self._size)


class Frame:
    """One picture, put together from sprites that their makers cache."""

    def __init__(self, background: Sprite) -> None:
        self._surface = background.copy()

    def put(self, sprite: Sprite, centre: Point) -> None:
        place = sprite.get_rect(center=(round(centre[0]), round(centre[1])))
        self._surface.blit(sprite, place, special_flags=pygame.BLEND_PREMULTIPLIED)

    def pixels(self) -> Array:
        pixels = np.frombuffer(pygame.image.tobytes(self._surface, "RGB"), np.uint8)
        return pixels.reshape(-1, self._surface.get_width(), 3).copy()


@functools.lru_cache(maxsize=512)
def label(words: str, colour: Colour, size: int, width: int, anchor: str = "center") -> Sprite:
    """Return one line of text in a sprite of the given width."""
    sketch = Sketch(width, size)
    across = {"midleft": 0, "center": width / 2, "midright": width}[anchor]
    sketch.text(colour, words, (across, size / 2), size, anchor)
    return sketch.sprite()
