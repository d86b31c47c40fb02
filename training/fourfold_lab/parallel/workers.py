"""Runs independent jobs: here, on other processes, or on a Ray cluster."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from fourfold.core.errors import FourfoldError, OrderError, shown, whole_number
from fourfold.core.limits import MAX_WORKERS
from fourfold_lab.parallel.jobs import Pool, Request, WorkerLostError, pack, result_of
from fourfold_lab.parallel.processes import ProcessPool

Job = TypeVar("Job")
Result = TypeVar("Result")

#: How often a job is tried before its workers' deaths are blamed on it.
ATTEMPTS = 4
#: Jobs in hand for each worker: enough that a slow one does not idle the others.
_AHEAD = 4


@dataclass
class Traffic:
    """Bytes so far, without the transport's own. Each worker, or each node of Ray, is also sent `shared` once."""

    jobs: int = 0
    sent: int = 0
    received: int = 0
    shared: int = 0


class Workers:
    """A context manager. With one worker and no Ray address, jobs run in this process.

    Once it is entered, `count` is how many jobs run at once. Under Ray, a count of 1 asks for every CPU there is.
    """

    def __init__(self, count: int = 1, ray: str | None = None) -> None:
        if ray is not None and not (isinstance(ray, str) and ray.strip()):
            raise FourfoldError(f"a Ray address must be text, such as local or HOST:PORT, not {shown(ray)}")
        self.count = self._asked = whole_number("the number of workers", count, 1, MAX_WORKERS)
        self.ray = ray and ray.strip()
        self.traffic = Traffic()
        self._submit: Callable[[Request], Future[bytes]] | None = None
        self._digests: set[str] = set()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        pool: Pool
        if self.ray:
            from fourfold_lab.parallel.ray_cluster import RayPool

            pool = RayPool(self.ray, self._asked if self._asked > 1 else None)
        elif self.count > 1:
            pool = ProcessPool(self.count)
        else:
            return self
        self.count = pool.slots
        threads = ThreadPoolExecutor(pool.slots, "fourfold-worker")
        self._stack.callback(pool.close)
        self._stack.callback(threads.shutdown, cancel_futures=True)
        self._stack.callback(pool.stop)
        self._submit = lambda request: threads.submit(_run_with_retries, pool, request)
        return self

    def __exit__(self, *_: object) -> None:
        self._submit = None
        self._stack.close()

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield `function(job)` for each job, in order. A job's result must depend on the job alone."""
        if self.count == 1 and not self.ray:
            yield from map(function, jobs)
            return
        pending: deque[Future[bytes]] = deque()
        try:
            for job in jobs:
                pending.append(self._send(pack(function, job)))
                if len(pending) >= _AHEAD * self.count:
                    yield self._receive(pending.popleft())
            while pending:
                yield self._receive(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def _send(self, request: Request) -> Future[bytes]:
        if self._submit is None:
            raise OrderError("these workers are not running; use them in a `with` block")
        self.traffic.jobs += 1
        self.traffic.sent += len(request.body)
        self.traffic.shared += sum(len(data) for key, data in request.parcels.items() if key not in self._digests)
        self._digests.update(request.parcels)
        return self._submit(request)

    def _receive(self, future: Future[bytes]) -> Any:
        reply = future.result()
        self.traffic.received += len(reply)
        return result_of(reply)


def _run_with_retries(pool: Pool, request: Request) -> bytes:
    for _ in range(ATTEMPTS):
        try:
            return pool.run(request)
        except WorkerLostError as error:
            cause = str(error)
    raise FourfoldError(
        f"{ATTEMPTS} workers in a row died on the same job (the last with {cause}); it may crash them or need more "
        "memory than there is, so try fewer workers"
    )
