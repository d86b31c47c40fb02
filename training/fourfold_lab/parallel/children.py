"""A child process that starts as the user's own `python` would, and that never outlives this one.

multiprocessing's children import the user's main script, and loky's hand their settings on to what they start.
"""

import contextlib
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import psutil

from fourfold_lab.parallel import channel
from fourfold_lab.parallel.channel import Channel

#: On Windows, Ctrl-C cannot interrupt a wait, so every wait is cut into slices.
WAIT_SECONDS = 0.1
_CLOSED = object()

if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


class ChildEndedError(Exception):
    """Its text says how, as in "exit code 3" or "signal SIGKILL"."""


class Child:
    """Runs `serve(channel)` in a process group of its own, which a terminal's Ctrl-C does not reach.

    What it prints goes to stderr, or nowhere if it `is_quiet`.
    """

    def __init__(
        self, serve: Callable[[Channel], None], environment: Mapping[str, str] | None = None, is_quiet: bool = False
    ) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", channel.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if is_quiet else None,
            env={**os.environ, **(environment or {})},
            **_OWN_GROUP,
        )
        assert self._process.stdin and self._process.stdout
        self._guard = _guard(self._process.pid)
        self._descendants: list[psutil.Process] = []
        self._outgoing = self._process.stdin
        self._incoming = self._process.stdout
        self._channel = Channel(self._incoming, self._outgoing)
        self._inbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=self._listen, name="fourfold-child", daemon=True).start()
        self.send((os.getpid(), [str(Path(entry).absolute()) for entry in sys.path]))
        self.send(serve)

    def _listen(self) -> None:
        with self._incoming, contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._inbox.put(self._channel.receive())
        self._inbox.put(_CLOSED)

    def send(self, message: object) -> None:
        with contextlib.suppress(OSError, ValueError):  # If it has ended, `receive` says how.
            self._channel.send(message)

    def receive(self, seconds: float = math.inf) -> Any:
        """Wait for a message. Raise `TimeoutError` after some `seconds`, and `ChildEndedError` if none can come."""
        deadline = time.monotonic() + seconds
        while True:
            # A process that it has forked may hold the pipe open after its death.
            has_ended = self._process.poll() is not None
            left = deadline - time.monotonic()
            try:
                message = self._inbox.get(timeout=min(max(left, 0), WAIT_SECONDS))
            except queue.Empty:
                if has_ended:
                    raise self._ending() from None
                if left <= WAIT_SECONDS:
                    raise TimeoutError from None
            else:
                if message is _CLOSED:
                    raise self._ending()
                return message

    def _ending(self) -> ChildEndedError:
        self.end(seconds=1)
        code = self._process.returncode
        return ChildEndedError(f"exit code {code}" if code >= 0 else f"signal {_signal_name(-code)}")

    def hang_up(self) -> None:
        """Tell it that no more messages will come, so that it exits once it is idle."""
        self._note_descendants()
        with contextlib.suppress(OSError):
            self._outgoing.close()

    def _note_descendants(self) -> None:
        """Once it has exited, nothing leads to those that have left its group."""
        if self._process.poll() is None:
            with contextlib.suppress(psutil.Error):
                self._descendants += psutil.Process(self._process.pid).children(recursive=True)

    def end(self, seconds: float = 0) -> None:
        """Give it some `seconds` to exit. Then kill it, and all that it has started."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        self._note_descendants()
        self._process.kill()
        for descendant in self._descendants:
            with contextlib.suppress(psutil.Error):
                descendant.kill()
        self._process.wait()
        self.hang_up()
        if self._guard is not None and self._guard.stdin is not None:
            with contextlib.suppress(OSError, ValueError), self._guard.stdin as lifeline:
                lifeline.write(b"\n")
            self._guard.wait()


def _guard(group: int) -> subprocess.Popen[bytes] | None:
    """Start a shell that kills a process group once it reads a line, or once its pipe closes.

    The pipe closes when this process ends, however that happens. No thread of the child's could be relied on for this,
    since a loop in C holds them all up.
    """
    if sys.platform == "win32":
        return None
    command = f"read line; kill -9 -{group}"
    return subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, **_OWN_GROUP)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else str(number)
