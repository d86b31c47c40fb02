"""Runs an agent's code in a thread that neither a request nor the server's end has to wait for."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from fourfold.core.errors import AgentError, error_text

#: How long a request waits for an agent. The page then asks again, since a browser has only a few connections.
_WAIT_SECONDS = 0.5
#: How long Python has to exit in good order, while an agent is still thinking.
_EXIT_SECONDS = 3.0
_THREAD_NAME = "fourfold-agent"


def run_aside(work: Callable[[], object]) -> None:
    """Python joins an executor's threads on exit, so there an agent that never answers would defeat Ctrl-C."""
    threading.Thread(target=work, name=_THREAD_NAME, daemon=True).start()


def insist_on_exit(code: int) -> None:
    """Call this as the command ends. Python would wait for any threads that a thinking agent has started."""
    if any(thread.name == _THREAD_NAME for thread in threading.enumerate()):
        timer = threading.Timer(_EXIT_SECONDS, os._exit, [code])
        timer.daemon = True
        timer.start()


class Thought:
    """Some work of an agent on one revision of a game. It begins at once."""

    def __init__(self, work: Callable[[], object], revision: int) -> None:
        self.revision = revision
        #: Whether `answer` has raised its error. Only then may the work be tried again.
        self.has_failed = False
        self._future: Future[Any] = Future()
        run_aside(partial(self._do, work))

    def _do(self, work: Callable[[], object]) -> None:
        try:
            self._future.set_result(work())
        except Exception as error:
            self._future.set_exception(error)
        except BaseException as error:  # Such as asyncio's CancelledError, which the server would take for its own.
            fault = AgentError(f"the agent raised {error_text(error)}")
            fault.__cause__ = error
            self._future.set_exception(fault)

    def answer(self) -> Any:
        """Wait a moment for the result. Return None if there is none yet."""
        if not wait([self._future], _WAIT_SECONDS).done:
            return None
        self.has_failed = self._future.exception() is not None
        return self._future.result()
