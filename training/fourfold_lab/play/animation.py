"""A replay as an animated GIF."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fourfold.core.errors import FourfoldError, require_extra
from fourfold.interfaces.rendering import picture
from fourfold_lab.play.replays import Replay, Review
from fourfold_lab.printing import printable

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_STEPS = 2000
_STEP_MS, _MISTAKE_MS, _END_MS = 900, 2500, 4000
_MARGIN, _ROW_HEIGHT, _FONT_SIZE = 22, 25, 17
_TEXT_COLOUR, _MISTAKE_COLOUR = (238, 241, 247), (255, 138, 128)


def gif(replay: Replay, review: Review) -> bytes:
    """Draw one captioned frame for each position. It lingers on mistakes and at the end."""
    require_extra("render", "pygame", "PIL")
    if replay.last > MAX_STEPS:
        raise FourfoldError(f"a GIF holds at most {MAX_STEPS:,} steps, and this game has {replay.last:,}")
    mistakes, file = dict(review.mistakes), io.BytesIO()
    frames = _frames(replay, mistakes)
    durations = [_MISTAKE_MS if step in mistakes else _STEP_MS for step in range(replay.last)] + [_END_MS]
    next(frames).save(file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0)
    return file.getvalue()


def captions(replay: Replay, step: int, mistakes: dict[int, str]) -> list[str]:
    """Return the rows under a frame: the move, a mistake or the ending, and who sits where."""
    ending = replay.narrator.ending(replay.states[step]) if step == replay.last else ""
    seats = [f"player_{seat} is {name}" for seat, name in enumerate(replay.narrator.names)]
    pairs = ["; ".join(seats[first : first + 2]) for first in range(0, len(seats), 2)]
    return [f"{step}/{replay.last}  {replay.words(step)}", mistakes.get(step, ending), *pairs]


def _frames(replay: Replay, mistakes: dict[int, str]) -> Iterator[Image]:
    from PIL import Image, ImageDraw

    def captioned(step: int) -> Image.Image:
        board, rows = Image.fromarray(picture(replay.game, replay.states[step])), captions(replay, step, mistakes)
        frame = Image.new("RGB", (board.width, board.height + _ROW_HEIGHT * len(rows) + 6), board.getpixel((0, 0)))
        frame.paste(board)
        draw = ImageDraw.Draw(frame)
        for row, text in enumerate(map(printable, rows)):
            colour = _MISTAKE_COLOUR if row == 1 and step in mistakes else _TEXT_COLOUR
            # A long row is set smaller, so that none of it is cut off.
            overflow = draw.textlength(text, font_size=_FONT_SIZE) / (board.width - 2 * _MARGIN)
            size = _FONT_SIZE / max(overflow, 1)
            draw.text((_MARGIN, board.height - 4 + _ROW_HEIGHT * row), text, colour, font_size=size)
        return frame

    # One palette for all frames keeps still parts from flickering, and the file small.
    samples = [
        captioned(step) for step in {0, replay.last // 2, max(replay.last - 1, 0), replay.last, *list(mistakes)[:1]}
    ]
    sheet = Image.new("RGB", (samples[0].width * len(samples), samples[0].height))
    for index, sample in enumerate(samples):
        sheet.paste(sample, (index * sample.width, 0))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE)
    for step in range(replay.last + 1):
        yield captioned(step).quantize(palette=palette, dither=Image.Dither.NONE)
