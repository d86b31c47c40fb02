"""Rows of text in any script, as pixels. matplotlib finds the machine's fonts, and joins and orders the letters."""

import textwrap
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from matplotlib import font_manager
from matplotlib.ft2font import FaceFlags, FT2Font, LoadFlags
from PIL import Image

from fourfold.core import Array
from fourfold.core.canvas import BACKDROP, Colour
from fourfold_lab.printing import printable

#: Rows need this width, or a wide letter might fit in none.
LEAST_WIDTH = 480
_ROW_HEIGHT = 27
_BASELINE = 18
_MARGIN = 22
_LETTER_SIZE = 15
#: FreeType measures in 64ths of a pixel.
_SUBPIXELS = 64
#: Without it, a row whose first word is Arabic or Hebrew would run from right to left as a whole.
_LEFT_TO_RIGHT = "\u200e"
_NO_LETTER = 0x10FFFF


class Lettering:
    """Draws the given texts in rows that are `width` pixels wide.

    A letter that no font has is written as its escape, since boxes would make different names look alike.
    """

    def __init__(self, texts: Iterable[str], width: int) -> None:
        self._width = width
        letters = {letter for text in texts for letter in _plain(text)}
        fonts, missing = _fonts_for(letters)
        #: The letters that no font on this machine has.
        self.missing = "".join(sorted(missing))
        self._escapes = {ord(letter): ascii(letter)[1:-1] for letter in missing}
        self._font = font_manager.get_font(fonts)

    def rows(self, text: str, most: int) -> list[str]:
        """Break a text into rows that fit. If it needs more than `most`, the last ends in an ellipsis."""
        room = self._width - 2 * _MARGIN
        text = _plain(text).translate(self._escapes)
        text = text[: most * room]  # More cannot show, and is slow to measure.
        rows = [text]
        # Letters differ in width, so the rows get shorter until the widest fits.
        while (widest := max(map(self._set, rows))) > room:
            length = int(max(map(len, rows)) * room / widest)
            rows = textwrap.wrap(text, length, max_lines=most, placeholder=" …") or [""]
        return rows

    def draw(self, row: str, colour: Colour) -> Array:
        picture = Image.new("RGB", (self._width, _ROW_HEIGHT), BACKDROP)
        if row:
            self._set(row)
            self._font.draw_glyphs_to_bitmap(antialiased=True)
            ink = Image.fromarray(np.asarray(self._font.get_image()))
            top = _BASELINE - ink.height + self._font.get_descent() // _SUBPIXELS
            picture.paste(colour, (_MARGIN, top), ink)
        return np.asarray(picture)

    def _set(self, row: str) -> float:
        """Lay out a row in the font, and return its width."""
        self._font.set_size(_LETTER_SIZE, 72)  # At 72 dots an inch, a point is a pixel.
        self._font.set_text(_LEFT_TO_RIGHT + row, flags=LoadFlags.FORCE_AUTOHINT)
        width, _ = self._font.get_width_height()
        return width / _SUBPIXELS


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", printable(text))


@dataclass(frozen=True, kw_only=True)
class _Offer:
    """A font, and which of the wanted letters it has."""

    path: str
    letters: set[str]
    is_regular: bool
    is_sans: bool


def _fonts_for(letters: set[str]) -> tuple[list[str], set[str]]:
    """Return the font that matplotlib ships, then the machine's for what that lacks, and the letters that all lack."""
    paths: list[str] = [font_manager.findfont("DejaVu Sans:style=normal:weight=normal:stretch=normal")]
    missing = letters - _letters_in(FT2Font(paths[0]), letters)
    if not missing:
        return paths, missing
    # matplotlib's stored list of fonts would not know one that was installed since.
    offers = [offer for path in sorted(font_manager.findSystemFonts()) if (offer := _offer(path, missing))]
    offers.sort(key=lambda offer: (len(offer.letters), offer.is_regular, offer.is_sans), reverse=True)
    for offer in offers:
        if offer.letters & missing:
            paths.append(offer.path)
            missing -= offer.letters
    return paths, missing


def _offer(path: str, letters: set[str]) -> _Offer | None:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # A damaged font is no reason to draw no GIF.
        return None
    has_outlines = FaceFlags.SCALABLE in font.face_flags and FaceFlags.COLOR not in font.face_flags
    # A font of last resort claims every code, and draws one box for a whole script.
    if not has_outlines or font.get_char_index(_NO_LETTER):
        return None
    return _Offer(
        path=path,
        letters=_letters_in(font, letters),
        is_regular=font.style_name in ("Regular", "Book"),
        is_sans="Sans" in font.family_name,
    )


def _letters_in(font: FT2Font, letters: set[str]) -> set[str]:
    return {letter for letter in letters if font.get_char_index(ord(letter))}
