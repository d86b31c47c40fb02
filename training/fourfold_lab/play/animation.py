"""A replay as an animated GIF."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fourfold.core.errors import FourfoldError, require_extra
from fourfold.interfaces.rendering import picture
from fourfold_lab.play.replays import Replay, Review, seating

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_STEPS = 2000
_STEP_MS, _MISTAKE_MS, _END_MS = 900, 2500, 4000
_CAPTION_HEIGHT = 56
_CAPTION, _WARNING = (238, 241, 247), (255, 138, 128)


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


def _frames(replay: Replay, mistakes: dict[int, str]) -> Iterator[Image]:
    from PIL import Image, ImageDraw, ImageFont

    font = ImageFont.load_default(17)

    def captioned(step: int) -> Image.Image:
        board = Image.fromarray(picture(replay.game, replay.states[step]))
        frame = Image.new("RGB", (board.width, board.height + _CAPTION_HEIGHT), board.getpixel((0, 0)))
        frame.paste(board)
        ending = replay.narrator.ending(replay.states[step]) if step == replay.last else seating(replay.record)
        lines = (f"{step}/{replay.last}  {replay.words(step)}", mistakes.get(step, ending))
        for row, line in enumerate(lines):
            colour = _WARNING if row and step in mistakes else _CAPTION
            plain = "".join(char for char in line[:200] if char.isprintable())
            ImageDraw.Draw(frame).text((22, board.height - 4 + 25 * row), plain, colour, font)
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
