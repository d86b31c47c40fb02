"""The messages between a process and its child. Run as a script, this file is the child.

It imports only the standard library, since the child learns its search path from the first message.
"""

import contextlib
import os
import pickle
import sys
import threading
from typing import IO, Any


class Channel:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    def send(self, message: object) -> None:
        self._outgoing.write(pickle.dumps(message))
        self._outgoing.flush()

    def receive(self) -> Any:
        """Wait for a message. Once the other side has closed, this raises `EOFError`."""
        return pickle.load(self._incoming)


def _serve_parent() -> None:
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    # Whatever users' code reads or prints must not touch the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(EOFError, BrokenPipeError):
        parent, sys.path[:] = channel.receive()
        if sys.platform == "win32":
            threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        serve = channel.receive()
        serve(channel)


def _end_with(parent: int) -> None:
    """Windows has no process groups that a guard could end."""
    import psutil

    with contextlib.suppress(psutil.Error):
        psutil.Process(parent).wait()
        for child in psutil.Process().children(recursive=True):
            child.kill()
    os._exit(1)


if __name__ == "__main__":
    _serve_parent()
