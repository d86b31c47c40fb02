"""A run's metrics as a CSV file, a picture and TensorBoard events. None of them is worth ending a run for."""

import csv
import io
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from fourfold.core.errors import FourfoldError, warn
from fourfold_lab.evaluation.curves import Chart, Point, write_picture
from fourfold_lab.files import write_whole
from fourfold_lab.models import run_layout as layout
from fourfold_lab.printing import short_labels
from fourfold_lab.trainers.runs import Run

#: The event file in a run folder of version 1, and its new name, which TensorBoard sorts before later files.
_OLD_EVENTS, _OLD_EVENTS_FIRST = "events.out.tfevents.fourfold", "events.out.tfevents.0000000000.fourfold"


class MetricFiles:
    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run, folder
        #: How many rows of the history have their events.
        self._published = len(run.history)
        self._events: Any = None

    def publish(self) -> None:
        """Bring all three up to date. What cannot be written now is tried again next time."""
        run, history = self._run, self._run.history
        with self._attempt(layout.METRICS) as path:
            text = io.StringIO()
            writer = csv.DictWriter(text, list(dict.fromkeys(name for row in history for name in row)))
            writer.writeheader()
            writer.writerows({name: round(value, 5) for name, value in row.items()} for row in history)
            write_whole(path, text.getvalue())
        with self._attempt(layout.CURVE) as path:
            names = list(layout.scores_in(history[0]))
            curves = {
                f"against {label}": [Point(row["steps"], layout.scores_in(row)[name]) for row in history]
                for name, label in zip(names, short_labels(names), strict=True)
            }
            write_picture(path, Chart(f"{run.settings.algo} on {run.game}", curves, mark=1 / run.game.players))
        with self._attempt(layout.TENSORBOARD) as path:
            self._write_events(path)

    def _write_events(self, folder: Path) -> None:
        # A writer that has failed stays broken, so it is kept only after it has written all.
        writer, self._events = self._events, None
        if writer is None:
            with suppress(FileNotFoundError):
                (folder / _OLD_EVENTS).rename(folder / _OLD_EVENTS_FIRST)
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
        if self._events is not None:
            with self._attempt(layout.TENSORBOARD):
                self._events.close()
