"""Worker processes on this machine. Unlike multiprocessing's, loky's never import the user's main script."""

import contextlib
import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from unittest import mock

from loky import ProcessPoolExecutor
from loky.backend import get_context
from loky.backend.utils import kill_process_tree

from fourfold_lab.parallel.jobs import ONE_THREAD, Request, WorkerLostError, answer

#: The shared bytes that this process has been sent as a worker.
_shared: dict[str, bytes] = {}
#: Only the main process acts on these, so that it can save its work before it stops the workers.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
#: Keeps the current folder off a starting process's path, where a user's `random.py` would replace Python's.
_SAFE_PATH = {"PYTHONSAFEPATH": "1"}


class ProcessPool:
    """Gives each thread that calls `run` an executor of one process, since a death fails all of an executor's jobs."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._executors: dict[int, ProcessPoolExecutor] = {}
        self._lock = threading.Lock()
        # Nothing is sent through this pipe: it closes when this process ends, however that happens.
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def run(self, request: Request) -> bytes:
        # A worker may be new, so it is left to say whether it lacks the shared bytes.
        return self._call(request, {}) or self._call(request, request.shared)

    def _call(self, request: Request, shared: dict[str, bytes]) -> bytes:
        thread = threading.get_ident()
        try:
            with self._lock:
                if self._held_end.closed:
                    raise WorkerLostError("stopped")
                executor = self._executors[thread] = self._executors.get(thread) or self._new_executor()
                reply = executor.submit(_answer, request.body, list(request.shared), shared)
            return bytes(reply.result())
        except BrokenExecutor as error:
            with self._lock:
                self._executors.pop(thread, None)
            exit_code = re.search(r"\{(.+)\}", str(error))
            raise WorkerLostError(exit_code[1] if exit_code else "an unknown cause") from None

    def _new_executor(self) -> ProcessPoolExecutor:
        # Loading torch for a later job is no leak, though loky would replace the worker for it.
        environment = {**ONE_THREAD, **_SAFE_PATH, "PYTHONUNBUFFERED": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
        with mock.patch.dict(os.environ, _SAFE_PATH):  # For the resource trackers, which are processes too.
            executor = ProcessPoolExecutor(1, initializer=_start_worker, initargs=(self._lifeline,), env=environment)
            if os.name == "posix":
                # A worker inherits this thread's mask, which keeps the signals from it while it starts. The tracker's
                # own start would clear the mask.
                resource_tracker.ensure_running()
                signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        return executor

    def stop(self) -> None:
        with self._lock:
            while self._executors:
                self._executors.popitem()[1].shutdown(kill_workers=True)
            self._held_end.close()

    def close(self) -> None:
        self._lifeline.close()


class Helper:
    """A process that runs `serve(connection)`, and can be killed at any moment."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        (self.connection, far), (lifeline, self._held_end) = multiprocessing.Pipe(), multiprocessing.Pipe(duplex=False)
        self._process = get_context("loky").Process(
            target=_help, args=(serve, far, lifeline), env=ONE_THREAD | _SAFE_PATH
        )
        with mock.patch.dict(os.environ, _SAFE_PATH):
            self._process.start()
        far.close()
        lifeline.close()

    def kill(self) -> None:
        if sys.platform != "win32":  # Its group holds what it has started, even once it has died itself.
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        kill_process_tree(self._process)
        self.connection.close()
        self._held_end.close()


def _help(serve: Callable[[Connection], None], connection: Connection, lifeline: Connection) -> None:
    if sys.platform != "win32":
        os.setsid()
    _start_worker(lifeline)
    serve(connection)


def _start_worker(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    os.dup2(2, 1)  # What an agent prints must not land among the results.
    threading.Thread(target=end_with_parent, daemon=True).start()


def _answer(body: bytes, needed: list[str], shared: dict[str, bytes]) -> bytes:
    """Return the job's reply, or nothing if this worker lacks shared bytes that it needs."""
    _shared.update(shared)
    return answer(body, _shared) if _shared.keys() >= set(needed) else b""
