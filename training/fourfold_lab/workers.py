"""Runs independent jobs, here or on other processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


class Workers:
    """A context manager. With one worker and no Ray address, jobs run in this process."""

    def __init__(self, count: int = 1, ray: str | None = None) -> None:
        self.count, self.ray = count, ray

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
        """Yield `function(job)` for each job, in order. A job's result must depend on the job alone."""
        return map(function, jobs)
