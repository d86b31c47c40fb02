"""Runs independent jobs: here, on other processes, or on a Ray cluster."""

import itertools
import math
import pickle
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar, cast

from fourfold.core.errors import FourfoldError, OrderError, quoted, whole_number
from fourfold.core.limits import MAX_WORKERS
from fourfold_lab.parallel.children import WAIT_SECONDS
from fourfold_lab.parallel.jobs import Pool, Reply, Request, WorkerLostError, pack
from fourfold_lab.parallel.processes import ProcessPool

Job = TypeVar("Job")
Result = TypeVar("Result")

#: How often a job is tried before its workers' deaths are blamed on it.
ATTEMPTS = 4
#: Jobs in hand for each worker: enough that a slow one does not idle the others.
_AHEAD = 4
#: Where replies arrive. None follows each job's last.
_Inbox = queue.SimpleQueue[Reply | None]


@dataclass
class _Cutoff:
    """Jobs after a failed one are not started: nobody wants their results, and calling an agent may be costly."""

    last_wanted: float = math.inf


@dataclass
class Traffic:
    """Bytes so far, without the transport's own. Each worker, or each node of Ray, is also sent `shared` once."""

    jobs: int = 0
    sent: int = 0
    received: int = 0
    shared: int = 0


class Workers:
    """A context manager for processes on this machine, or for a Ray cluster.

    With a count of 1, jobs run in this process, or under Ray on every CPU. Entering it sets `count` to match.
    Workers never import the user's main script.

    Args:
        count: How many jobs run at once.
        ray: The address of a Ray cluster, or "local".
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

    @property
    def are_elsewhere(self) -> bool:
        """Whether jobs leave this process."""
        return self.count > 1 or self.ray is not None

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield `function(job)` for each job, in order.

        Args:
            function: Does one job. Its result must depend on the job alone.
            jobs: Any values that cloudpickle can send.
        """
        return self.stream(partial(_only_result, function), jobs)

    def stream(
        self, function: Callable[[Job], Iterable[Result]], jobs: Iterable[Job], in_order: bool = True
    ) -> Iterator[Result]:
        """Yield all that `function(job)` yields, as it comes. If not `in_order`, no job waits for earlier ones."""
        if not self.are_elsewhere:
            for job in jobs:
                yield from function(job)
            return
        common_inbox: _Inbox = queue.SimpleQueue()
        inboxes: deque[_Inbox] = deque()
        cutoff = _Cutoff()
        try:
            for number, job in enumerate(jobs):
                if self._pool is None:
                    raise OrderError("these workers are not running; use them in a `with` block")
                request = pack(function, job)
                self._count_sent(request)
                inboxes.append(queue.SimpleQueue() if in_order else common_inbox)
                self._threads.submit(self._run, self._pool, request, number, cutoff, inboxes[-1])
                if len(inboxes) >= _AHEAD * self.count:
                    yield from _until_a_job_ends(inboxes.popleft())
            while inboxes:
                yield from _until_a_job_ends(inboxes.popleft())
        finally:
            cutoff.last_wanted = -1

    def _count_sent(self, request: Request) -> None:
        self.traffic.jobs += 1
        self.traffic.sent += len(request.body)
        self._shared.update({digest: len(data) for digest, data in request.shared.items()})
        self.traffic.shared = sum(self._shared.values())

    def _run(self, pool: Pool, request: Request, number: int, cutoff: _Cutoff, inbox: _Inbox) -> None:
        """Have a worker do a job, and pass its replies on. This runs in one of the threads."""
        try:
            if number <= cutoff.last_wanted:
                for data in _replies_with_retries(pool, request):
                    self.traffic.received += len(data)
                    reply = _read_reply(data)
                    if reply.error is not None:
                        cutoff.last_wanted = min(cutoff.last_wanted, number)
                    inbox.put(reply)
        except Exception as error:
            cutoff.last_wanted = min(cutoff.last_wanted, number)
            inbox.put(Reply(error=error))
        finally:
            inbox.put(None)


def _only_result(function: Callable[[Job], Result], job: Job) -> list[Result]:
    return [function(job)]


def _read_reply(data: bytes) -> Reply:
    try:
        return cast(Reply, pickle.loads(data))
    except Exception as error:  # The worker's other replies must still be read.
        return Reply(error=error)


def _replies_with_retries(pool: Pool, request: Request) -> Iterator[bytes]:
    """A job that is tried again is taken to give the same replies, so those that have come already are passed over."""
    received = 0
    for _ in range(ATTEMPTS):
        try:
            for reply in itertools.islice(pool.run(request), received, None):
                received += 1
                yield reply
        except WorkerLostError as error:
            cause = str(error)
        else:
            return
    raise FourfoldError(
        f"{ATTEMPTS} workers in a row died on the same job (the last with {cause}); it may crash them or need more "
        "memory than there is, so try fewer workers"
    )


def _until_a_job_ends(inbox: _Inbox) -> Iterator[Any]:
    while True:
        try:
            reply = inbox.get(timeout=WAIT_SECONDS)
        except queue.Empty:
            continue
        if reply is None:
            return
        if reply.error is not None:
            raise reply.error
        yield reply.result
