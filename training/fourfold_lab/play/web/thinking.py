"""Runs an agent's code in a thread that neither a request nor the server's end has to wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

#: How long a request waits for an agent. The page then asks again, since a browser has only a few connections.
_WAIT_SECONDS = 0.5


class Thought:
    """Some work of an agent on one revision of a game. It begins at once."""

    def __init__(self, work: Callable[[], object], revision: int) -> None:
        self.revision = revision
        #: Whether `answer` has raised its error. Only then may the work be tried again.
        self.has_failed = False
        self._future: Future[Any] = Future()
        # Python joins an executor's threads on exit, so there an agent that never answers would defeat Ctrl-C.
        threading.Thread(target=self._do, args=(work,), name="fourfold-agent", daemon=True).start()

    def _do(self, work: Callable[[], object]) -> None:
        try:
            self._future.set_result(work())
        except Exception as error:
            self._future.set_exception(error)

    def answer(self) -> Any:
        """Wait a moment for the result. Return None if there is none yet."""
        if not wait([self._future], _WAIT_SECONDS).done:
            return None
        self.has_failed = self._future.exception() is not None
        return self._future.result()
