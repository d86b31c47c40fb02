"""Worker processes on this machine."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from fourfold_lab.parallel.channel import Channel
from fourfold_lab.parallel.children import Child, ChildEndedError
from fourfold_lab.parallel.jobs import ONE_THREAD, Request, WorkerLostError, replies_to

#: How long an idle worker has to exit by itself, as it must to close the files that users' code has open.
_EXIT_SECONDS = 3.0


@dataclass
class _Worker:
    process: Child
    #: The digests of the shared bytes that it has been sent.
    holds: set[str] = field(default_factory=set)
    is_busy: bool = False


class ProcessPool:
    """Gives each thread that calls `run` a process of its own."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._is_stopped = False

    def run(self, request: Request) -> Iterator[bytes]:
        worker = self._own_worker()
        unsent = {digest: data for digest, data in request.shared.items() if digest not in worker.holds}
        worker.holds.update(unsent)
        worker.is_busy = True
        worker.process.send(Request(request.body, unsent))
        try:
            while (reply := worker.process.receive()) is not None:
                yield reply
        except ChildEndedError as ending:
            with self._lock:
                self._workers.pop(threading.get_ident(), None)
            raise WorkerLostError(str(ending)) from None
        worker.is_busy = False

    def _own_worker(self) -> _Worker:
        thread = threading.get_ident()
        with self._lock:
            if self._is_stopped:
                raise WorkerLostError("stopped")
            if thread not in self._workers:
                self._workers[thread] = _Worker(Child(_do_jobs, ONE_THREAD))
            return self._workers[thread]

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for worker in self._workers.values():
                worker.process.hang_up()
            for worker in self._workers.values():
                worker.process.end(seconds=0 if worker.is_busy else _EXIT_SECONDS)

    def close(self) -> None:
        self._workers.clear()


def _do_jobs(channel: Channel) -> None:
    """Be a worker. None follows each job's last reply."""
    shared: dict[str, bytes] = {}
    while True:
        request = channel.receive()
        shared |= request.shared
        for reply in replies_to(request.body, shared):
            channel.send(reply)
        channel.send(None)
