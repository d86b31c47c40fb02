"""A replay as an animated GIF."""

import io

import numpy as np

from fourfold.core import Array
from fourfold.core.errors import FourfoldError, quoted, require_extra, warn
from fourfold_lab.play.narration import seat_names
from fourfold_lab.play.replay import Replay

MAX_GIF_STEPS = 2000
_STEP_MS = 900
_MISTAKE_MS = 2500
_END_MS = 4000
_MISTAKE_COLOUR = (255, 138, 128)
#: The most rows for a fault's message, and for any other caption.
_FAULT_ROWS = 3
_CAPTION_ROWS = 12


def draw_gif(replay: Replay, review_seconds: float) -> bytes:
    """Draw one captioned frame for each position. It lingers on mistakes and at the end."""
    require_extra("render", "pygame", "PIL", "matplotlib")
    from PIL import Image

    if replay.last > MAX_GIF_STEPS:
        raise FourfoldError(f"a GIF holds at most {MAX_GIF_STEPS:,} steps, and this game has {replay.last:,}")
    mistakes = replay.review(review_seconds).mistakes
    pictures = _CaptionedPictures(replay, mistakes)

    # One palette for all frames keeps still parts from flickering, and the file small.
    sampled_steps = {0, replay.last // 2, max(replay.last - 1, 0), replay.last}
    if mistakes:
        sampled_steps.add(min(mistakes))
    samples = np.hstack([pictures.draw(step) for step in sampled_steps])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.MAXCOVERAGE)

    def frame(step: int) -> Image.Image:
        return Image.fromarray(pictures.draw(step)).quantize(palette=palette, dither=Image.Dither.NONE)

    later_frames = (frame(step) for step in range(1, replay.last + 1))
    durations = [_MISTAKE_MS if step in mistakes else _STEP_MS for step in range(replay.last)]
    file = io.BytesIO()
    frame(0).save(file, "GIF", save_all=True, append_images=later_frames, duration=[*durations, _END_MS], loop=0)
    return file.getvalue()


def captions(replay: Replay, step: int, mistakes: dict[int, str]) -> list[str]:
    """Return the texts under a frame: the move, a mistake or the ending, any fault's message, and who sits where."""
    move = f"{step}/{replay.last}  {replay.words(step)}"
    ending = replay.narrator.ending(replay.states[step]) if step == replay.last else ""
    fault = [_fault_caption(replay, step)] if replay.fault_message(replay.last) else []
    seats = [f"player_{seat} is {name}" for seat, name in enumerate(seat_names(replay.labels))]
    seat_pairs = ["; ".join(seats[first : first + 2]) for first in range(0, len(seats), 2)]
    return [move, mistakes.get(step, ending), *fault, *seat_pairs]


def _fault_caption(replay: Replay, step: int) -> str:
    message = replay.fault_message(step)
    return " ".join(["Fault:", *message.split()]) if message else ""


class _CaptionedPictures:
    """All frames have one size, so each caption gets as many rows as it needs at any step."""

    def __init__(self, replay: Replay, mistakes: dict[int, str]) -> None:
        from fourfold_lab.play.lettering import LEAST_WIDTH, Lettering

        self._replay = replay
        self._mistakes = mistakes
        self._captions = [captions(replay, step, mistakes) for step in range(replay.last + 1)]
        texts = {text for of_one_step in self._captions for text in of_one_step}
        width = replay.game.draw_picture(replay.states[0], None).shape[1]
        self._widening = max(LEAST_WIDTH - width, 0)
        self._lettering = Lettering(texts, width + self._widening)
        if missing := self._lettering.missing:
            warn(f"No font was found for {quoted(missing)}, so the GIF shows codes such as {missing[0]!a}.")
        fault = _fault_caption(replay, replay.last)
        self._rows = {text: self._lettering.rows(text, _CAPTION_ROWS) for text in texts - {fault}}
        self._rows[fault] = self._lettering.rows(fault, _FAULT_ROWS)
        self._row_counts = np.max([[len(self._rows[text]) for text in each] for each in self._captions], axis=0)

    def draw(self, step: int) -> Array:
        from fourfold.core.canvas import INK

        picture = self._replay.game.draw_picture(self._replay.states[step], None)
        strips = [np.pad(picture, [(0, 0), (0, self._widening), (0, 0)])]
        for text, count in zip(self._captions[step], self._row_counts, strict=True):
            colour = _MISTAKE_COLOUR if text == self._mistakes.get(step) else INK
            rows = self._rows[text]
            padding = [""] * (count - len(rows))
            strips += [self._lettering.draw(row, colour) for row in rows + padding]
        return np.vstack(strips)
