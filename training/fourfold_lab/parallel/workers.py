"""Runs independent jobs: here, on other processes, or on a Ray cluster."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from fourfold.core.errors import FourfoldError, OrderError, quoted, whole_number
from fourfold.core.limits import MAX_WORKERS
from fourfold_lab.parallel.jobs import Pool, Request, WorkerLostError, pack, result_of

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
    """A context manager for `count` processes, or for the Ray cluster at the address `ray`.

    With a count of 1, jobs run in this process, or under Ray on every CPU. Entering it sets `count` to match.
    """

    def __init__(self, count: int = 1, ray: str | None = None) -> None:
        if ray is not None and not (isinstance(ray, str) and ray.strip()):
            raise FourfoldError(f"a Ray address must be text, such as local or HOST:PORT, not {quoted(ray)}")
        self.count = self._asked = whole_number("the number of workers", count, 1, MAX_WORKERS)
        self.ray = ray and ray.strip()
        self.traffic = Traffic()
        self._pool: Pool | None = None
        self._shared: dict[str, int] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        pool: Pool
        if self.ray:
            from fourfold_lab.parallel.ray_cluster import RayPool

            pool = RayPool(self.ray, self._asked if self._asked > 1 else None)
        elif self.count > 1:
            from fourfold_lab.parallel.processes import ProcessPool

            pool = ProcessPool(self.count)
        else:
            return self
        self._pool, self.count = pool, pool.slots
        self._threads = ThreadPoolExecutor(pool.slots, "fourfold-worker")
        self._stack.callback(pool.close)
        self._stack.callback(self._threads.shutdown, cancel_futures=True)
        self._stack.callback(pool.stop)
        return self

    def __exit__(self, *_: object) -> None:
        self._pool = None
        self._stack.close()

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield `function(job)` for each of `jobs`, in order. The result must depend on the job alone."""
        if self.count == 1 and not self.ray:
            yield from map(function, jobs)
            return
        pending: deque[Future[tuple[Any, int]]] = deque()
        first_failed = math.inf

        def run(pool: Pool, request: Request, number: int) -> tuple[Any, int]:
            nonlocal first_failed
            if number > first_failed:  # Its result will never be asked for, and calling an agent may be costly.
                return None, 0
            try:
                reply = _run_with_retries(pool, request)
                return result_of(reply), len(reply)
            except Exception:
                first_failed = min(first_failed, number)
                raise

        try:
            for number, job in enumerate(jobs):
                if self._pool is None:
                    raise OrderError("these workers are not running; use them in a `with` block")
                request = pack(function, job)
                pending.append(self._threads.submit(run, self._pool, request, number))
                self.traffic.jobs += 1
                self.traffic.sent += len(request.body)
                self._shared.update({digest: len(data) for digest, data in request.shared.items()})
                self.traffic.shared = sum(self._shared.values())
                if len(pending) >= _AHEAD * self.count:
                    yield self._receive(pending.popleft())
            while pending:
                yield self._receive(pending.popleft())
        finally:
            for future in pending:
                future.cancel()

    def _receive(self, future: Future[tuple[Any, int]]) -> Any:
        while not future.done():  # On Windows, Ctrl-C cannot interrupt a wait.
            wait([future], timeout=0.1)
        result, size = future.result()
        self.traffic.received += size
        return result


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
