"""Jobs and their results as bytes, the same for every kind of pool."""

import hashlib
import io
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import cloudpickle

from fourfold import __version__
from fourfold.core.errors import FourfoldError, error_text, failing_as
from fourfold_lab.tracebacks import file_and_line

#: The environment of a worker. Each has a core to itself, so more threads would only fight over it.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class SharedBytes:
    """Bytes that many jobs have in common. A worker is sent them once, and keeps them until the pool closes."""

    def __init__(self, data: bytes, digest: str | None = None) -> None:
        self.data = data
        self.digest = digest or hashlib.sha256(data).hexdigest()


class Request(NamedTuple):
    body: bytes
    #: The data of the job's `SharedBytes`, by digest.
    shared: dict[str, bytes]


class Reply(NamedTuple):
    """One of a job's results, or else the error that ended the job."""

    result: Any = None
    error: BaseException | None = None


class WorkerLostError(Exception):
    """A worker ended without a reply, so its job may be tried again."""


class Pool(Protocol):
    slots: int

    def run(self, request: Request) -> Iterator[bytes]:
        """Yield one job's replies. Up to `slots` threads call this at once."""

    def stop(self) -> None:
        """End all jobs now, so that every `run` returns or raises."""

    def close(self) -> None:
        """Free what is left, once no thread is in `run`."""


def pack(function: Callable[[Any], Iterable[Any]], job: Any) -> Request:
    body, shared = io.BytesIO(), {}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> str | None:
            if not isinstance(value, SharedBytes):
                return None
            shared[value.digest] = value.data
            return value.digest

    pickle.dump(__version__, body)
    Packer(body).dump((function, job))
    return Request(body.getvalue(), shared)


def replies_to(body: bytes, shared: Mapping[str, bytes]) -> Iterator[bytes]:
    """Do a job, on the worker, and yield each pickled `Reply`."""
    try:
        function, job = _unpack(body, shared)
        for result in function(job):
            yield cloudpickle.dumps(Reply(result=result))
    except (Exception, KeyboardInterrupt, SystemExit) as error:
        yield pickle.dumps(Reply(error=_portable(error)))


def _unpack(body: bytes, shared: Mapping[str, bytes]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, digest: str) -> SharedBytes:
            return SharedBytes(shared[digest], digest)

    stream = io.BytesIO(body)
    if (version := pickle.load(stream)) != __version__:
        raise FourfoldError(f"a worker has fourfold {__version__}, not {version}; install the same one on every node")
    with failing_as("a worker could not load its job:"):
        return Unpacker(stream).load()


def _portable(error: BaseException) -> BaseException:
    """Return the error in a form that survives pickling, with the worker's traceback as a note."""
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = (FourfoldError if isinstance(error, FourfoldError) else RuntimeError)(error_text(error))
    if isinstance(copy, FourfoldError):  # Its cause stays behind.
        copy.args = (f"{copy}{file_and_line(error.__cause__)}",)
    copy.add_note("On a worker:\n" + "".join(traceback.format_exception(error)).rstrip())
    return copy
