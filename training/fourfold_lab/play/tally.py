"""The results of a person's games, kept in step with the record file."""

from __future__ import annotations

import threading
from collections.abc import Callable

from fourfold.core.errors import FourfoldError
from fourfold_lab.evaluation.records import GameRecord


class Tally:
    """Counts a game once `write` has taken it. A game that could not be written waits for the next `flush`."""

    def __init__(self, write: Callable[[GameRecord], None]) -> None:
        self.counts = {"won": 0, "drawn": 0, "lost": 0}
        #: Why games are waiting, if any are.
        self.error = ""
        self._write, self._lock = write, threading.Lock()
        self._waiting: list[GameRecord] = []

    def add(self, record: GameRecord) -> None:
        self._waiting.append(record)
        self.flush()

    def flush(self) -> None:
        with self._lock:
            while self._waiting:
                try:
                    self._write(self._waiting[0])
                except FourfoldError as error:
                    count = len(self._waiting)
                    self.error = f"{'A game is' if count == 1 else f'{count} games are'} not recorded: {error}"
                    return
                record = self._waiting.pop(0)
                self.counts["drawn" if record.end != "won" else "won" if record.seat == record.subject else "lost"] += 1
            self.error = ""
