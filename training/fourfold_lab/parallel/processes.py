"""Worker processes on this machine.

Each is a fresh interpreter that talks over its standard streams. Unlike multiprocessing's, it never imports the
user's main script, one's death leaves the others' jobs alone, and it ends as soon as its parent does.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from typing import IO, cast

from fourfold_lab.parallel.jobs import ONE_THREAD, Request, WorkerLostError, answer

# Standard output becomes standard error before any import, since an agent's prints must not reach the replies.
_START = (
    "import os; replies = os.dup(1); os.dup2(2, 1); from fourfold_lab.parallel.processes import serve; serve(replies)"
)


class ProcessPool:
    """Gives each thread that calls `run` a process of its own, started when it is first needed."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._stopped = False

    def run(self, request: Request) -> bytes:
        thread = threading.get_ident()
        with self._lock:
            if self._stopped:
                raise WorkerLostError("stopped")
            worker = self._workers[thread] = self._workers.get(thread) or _Worker()
        try:
            return worker.run(request)
        except (OSError, EOFError, pickle.UnpicklingError):
            with self._lock:
                del self._workers[thread]
            code = worker.close()
            raise WorkerLostError(f"signal {-code}" if code < 0 else f"exit code {code}") from None

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for worker in self._workers.values():
                worker.kill()

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].close()


class _Worker:
    def __init__(self) -> None:
        search_path = os.pathsep.join(os.fspath(folder) or os.curdir for folder in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **ONE_THREAD, "PYTHONPATH": search_path},
            # A group of its own keeps the terminal's Ctrl-C from it, even while it starts.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._requests, self._replies = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self._known: set[str] = set()

    def run(self, request: Request) -> bytes:
        new = {digest: data for digest, data in request.parcels.items() if digest not in self._known}
        self._known.update(new)
        pickle.dump(Request(request.body, new), self._requests)
        self._requests.flush()
        return cast(bytes, pickle.load(self._replies))

    def kill(self) -> None:
        """End the process, and with it any that a user's agent started, which may hold the pipes open."""
        if self._process.returncode is None and hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        else:
            self._process.kill()

    def close(self) -> int:
        self.kill()
        for stream in (self._requests, self._replies):
            with contextlib.suppress(OSError):
                stream.close()
        return self._process.wait()


def serve(reply_descriptor: int) -> None:
    """Answer requests until the parent closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(reply_descriptor, "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    waiting: queue.SimpleQueue[Request] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    parcels: dict[str, bytes] = {}
    try:
        while True:
            request = waiting.get()
            parcels |= request.parcels
            pickle.dump(answer(request.body, parcels), replies)
            replies.flush()
    finally:
        os._exit(1)  # A tidy exit would wait for the listener.
