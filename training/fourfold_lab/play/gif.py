"""A replay as an animated GIF."""

import io
import textwrap

import numpy as np

from fourfold.core import Array
from fourfold.core.errors import FourfoldError, require_extra
from fourfold_lab.play.replay import Replay
from fourfold_lab.printing import printable

MAX_GIF_STEPS = 2000
_STEP_MS = 900
_MISTAKE_MS = 2500
_END_MS = 4000
_MISTAKE_COLOUR = (255, 138, 128)
#: The room for a fault's message. Longer rows would be set in smaller letters.
_FAULT_ROWS = 3
_ROW_LETTERS = 90


def draw_gif(replay: Replay, review_seconds: float) -> bytes:
    """Draw one captioned frame for each position. It lingers on mistakes and at the end."""
    require_extra("render", "pygame", "PIL")
    from PIL import Image

    if replay.last > MAX_GIF_STEPS:
        raise FourfoldError(f"a GIF holds at most {MAX_GIF_STEPS:,} steps, and this game has {replay.last:,}")
    mistakes = replay.review(review_seconds).mistakes

    # One palette for all frames keeps still parts from flickering, and the file small.
    sampled_steps = {0, replay.last // 2, max(replay.last - 1, 0), replay.last}
    if mistakes:
        sampled_steps.add(min(mistakes))
    samples = np.hstack([_captioned_picture(replay, step, mistakes) for step in sampled_steps])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE)

    def frame(step: int) -> Image.Image:
        picture = Image.fromarray(_captioned_picture(replay, step, mistakes))
        return picture.quantize(palette=palette, dither=Image.Dither.NONE)

    later_frames = (frame(step) for step in range(1, replay.last + 1))
    durations = [_MISTAKE_MS if step in mistakes else _STEP_MS for step in range(replay.last)]
    file = io.BytesIO()
    frame(0).save(file, "GIF", save_all=True, append_images=later_frames, duration=[*durations, _END_MS], loop=0)
    return file.getvalue()


def captions(replay: Replay, step: int, mistakes: dict[int, str]) -> list[str]:
    """Return the rows under a frame: the move, a mistake or the ending, any fault's message, and who sits where."""
    move = f"{step}/{replay.last}  {replay.words(step)}"
    ending = replay.narrator.ending(replay.states[step]) if step == replay.last else ""
    seats = [f"player_{seat} is {name}" for seat, name in enumerate(replay.narrator.names)]
    seat_rows = ["; ".join(seats[first : first + 2]) for first in range(0, len(seats), 2)]
    return [move, mistakes.get(step, ending), *_fault_rows(replay, step), *seat_rows]


def _fault_rows(replay: Replay, step: int) -> list[str]:
    message = replay.fault_message(replay.last)
    if not message:
        return []
    rows = textwrap.wrap(f"Fault: {message}", _ROW_LETTERS, max_lines=_FAULT_ROWS, placeholder=" …")
    # All frames have one size, so the earlier ones keep these rows empty.
    return rows if step == replay.last else [""] * len(rows)


def _captioned_picture(replay: Replay, step: int, mistakes: dict[int, str]) -> Array:
    from fourfold.core.canvas import INK, caption

    picture = replay.game.draw_picture(replay.states[step], None)
    rows = []
    for text in captions(replay, step, mistakes):
        colour = _MISTAKE_COLOUR if text == mistakes.get(step) else INK
        rows.append(caption(printable(text), colour, width=picture.shape[1]))
    return np.vstack([picture, *rows])
