"""A run's metrics as a CSV file, a picture and TensorBoard events. None of them is worth ending a run for."""

import csv
import io
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from fourfold.core.errors import FourfoldError, warn
from fourfold_lab.charts import Chart, Point, write_picture
from fourfold_lab.files import write_whole
from fourfold_lab.models import run_layout as layout
from fourfold_lab.printing import short_labels
from fourfold_lab.trainers.runs import Run
from fourfold_lab.trainers.upgrades import upgrade_events

#: The picture costs as much as thousands of steps, so it is drawn at most this often, and at the end.
_DRAWING_SECONDS = 10


class MetricFiles:
    def __init__(self, run: Run, folder: Path) -> None:
        self._run = run
        self._folder = folder
        #: How many rows of the history have their events.
        self._published = len(run.history)
        self._events: Any = None
        self._drawn_at = -math.inf
        self._is_drawing_due = False

    def publish(self) -> None:
        """Bring all three up to date. What cannot be written now is tried again next time."""
        with self._attempt(layout.METRICS) as path:
            self._write_table(path)
        self._is_drawing_due = True
        if time.monotonic() - self._drawn_at >= _DRAWING_SECONDS:
            self._draw()
        with self._attempt(layout.TENSORBOARD) as path:
            self._write_events(path)

    def _draw(self) -> None:
        with self._attempt(layout.CURVE) as path:
            self._write_curves(path)
        self._drawn_at = time.monotonic()
        self._is_drawing_due = False

    def _write_table(self, path: Path) -> None:
        history = self._run.history
        columns = dict.fromkeys(name for row in history for name in row)
        text = io.StringIO()
        writer = csv.DictWriter(text, list(columns))
        writer.writeheader()
        for row in history:
            writer.writerow({name: round(value, 5) for name, value in row.items()})
        write_whole(path, text.getvalue())

    def _write_curves(self, path: Path) -> None:
        run = self._run
        opponents = list(layout.scores_in(run.history[0]))
        curves = {}
        for opponent, label in zip(opponents, short_labels(opponents), strict=True):
            curves[f"against {label}"] = [Point(row["steps"], row[layout.SCORE + opponent]) for row in run.history]
        write_picture(path, Chart(f"{run.settings.algo} on {run.game}", curves, mark=1 / run.game.players))

    def _write_events(self, folder: Path) -> None:
        # A writer that has failed stays broken, so it is kept only after it has written all.
        writer = self._events
        self._events = None
        if writer is None:
            upgrade_events(folder)
            folder.mkdir(exist_ok=True)
            writer = EventFileWriter(str(folder))
        for row in self._run.history[self._published :]:
            event = Event(wall_time=time.time(), step=int(row["steps"]))
            for name in row.keys() - {"steps"}:
                event.summary.value.add(tag=name.replace("score_", "score/", 1), simple_value=row[name])
            writer.add_event(event)
            writer.flush()
            self._published += 1
        self._events = writer

    @contextmanager
    def _attempt(self, name: str) -> Iterator[Path]:
        path = self._folder / name
        try:
            yield path
        except (FourfoldError, OSError) as error:
            warn(f"Training goes on, though {path} is not up to date: {error}")

    def close(self) -> None:
        if self._is_drawing_due:
            self._draw()
        if self._events is not None:
            with self._attempt(layout.TENSORBOARD):
                self._events.close()
