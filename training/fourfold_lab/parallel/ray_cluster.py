"""Workers on a Ray cluster, and a Ray on this machine that talks to nothing else."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from fourfold.core.errors import FourfoldError, failing_as, quoted, require_extra
from fourfold.core.limits import MAX_WORKERS
from fourfold.core.threads import available_cores
from fourfold_lab.parallel.jobs import ONE_THREAD, Request, WorkerLostError, replies_to

_CONNECT_SECONDS = 5
_HTTP2_GREETING, _HTTP2_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\x04"
_LOCAL = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this keeps Ray to loopback on Linux too. Otherwise it looks up its route to a public address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Jobs reserve no GPU, but may be told to use one.
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    # Ray lowers its workers' priority, which starves them on a busy machine.
    "RAY_worker_niceness": "0",
}


class RayPool:
    """Runs each job as a task of one CPU. Without `slots`, it uses every CPU of the cluster."""

    def __init__(self, address: str, slots: int | None) -> None:
        require_extra("ray", "ray")
        self._session = ExitStack()
        if address.lower() == "local":
            self._session.enter_context(local_ray(slots))
        elif address != "auto":
            _check_reachable(address)
        import ray

        if not ray.is_initialized():
            self._session.enter_context(_session(address))
        self.slots = slots or min(max(1, int(ray.cluster_resources().get("CPU", 0))), MAX_WORKERS)
        self._task = ray.remote(num_cpus=1, max_retries=0)(_answer)
        self._stored: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._stopped = threading.Event()

    def run(self, request: Request) -> Iterator[bytes]:
        """Ray's client cannot stream, so a job's replies come together."""
        import ray
        from ray import exceptions

        with self._lock:
            if self._stopped.is_set():
                raise WorkerLostError("stopped")
            for digest in request.shared.keys() - self._stored.keys():
                self._stored[digest] = ray.put(request.shared[digest])
            reply = self._task.remote(request.body, **{f"_{digest}": self._stored[digest] for digest in request.shared})
        while not ray.wait([reply], timeout=0.2)[0]:
            if self._stopped.is_set():
                ray.cancel(reply, force=True)
                raise WorkerLostError("stopped")
        try:
            yield from ray.get(reply)
        except (exceptions.RayTaskError, exceptions.RaySystemError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise FourfoldError(f"a Ray worker could not run its job ({cause}); is fourfold on every node?") from None
        except exceptions.RayError as error:
            raise WorkerLostError(type(error).__name__) from None

    def stop(self) -> None:
        self._stopped.set()

    def close(self) -> None:
        self._stored.clear()
        self._session.close()


def _answer(body: bytes, **shared: bytes) -> list[bytes]:
    return list(replies_to(body, {name.removeprefix("_"): data for name, data in shared.items()}))


@contextmanager
def local_ray(cpus: int | None = None) -> Iterator[None]:
    """Run a Ray on loopback, with no dashboard, usage statistics or cloud probes. One already joined is kept."""
    require_extra("ray", "ray")
    search_path = os.pathsep.join(os.fspath(folder) or os.curdir for folder in sys.path)
    with ExitStack() as session:
        with _environment_with({**_LOCAL, **ONE_THREAD, "PYTHONPATH": search_path}):
            import ray
            from ray._private import node, ray_constants

            if not ray.is_initialized():
                # Ray reads the loopback setting when it is imported, which may have been earlier, and it replaces
                # a node address of 127.0.0.1 with the public one.
                session.enter_context(mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
                # No setting stops this server, which asks three clouds' metadata services where it is even with the
                # dashboard and the statistics off. Tasks do not need it. Looking for TPUs can ask one too.
                with mock.patch.object(node.Node, "start_api_server", _no_api_server):
                    settings = {"num_cpus": cpus or available_cores(), "resources": {"TPU": 0}}
                    session.enter_context(_session("local", include_dashboard=False, **settings))
        yield


@contextmanager
def _environment_with(variables: dict[str, str]) -> Iterator[None]:
    """Ray's processes take their settings only from this one's environment."""
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables.keys() - earlier.keys():
            os.environ.pop(name, None)
        os.environ.update(earlier)


def _no_api_server(node: Any, **_: Any) -> None:
    node._webui_url = ""


@contextmanager
def _session(address: str, **settings: Any) -> Iterator[None]:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        with failing_as(f"cannot use Ray at {quoted(address)}:"):
            # Forwarded logs would land on stdout, among the results.
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **settings)
        if callable(on_terminate) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own handler over the caller's.
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Fail within seconds where Ray would retry for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme not in ("", "ray"):
        raise FourfoldError(f"a Ray address is local, auto, HOST:PORT or ray://HOST:PORT, not {quoted(address)}")
    try:
        with socket.create_connection((host, port), _CONNECT_SECONDS) as connection:
            if os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true"):
                return
            connection.sendall(_HTTP2_GREETING)
            speaks_grpc = connection.recv(9)[3:4] == _HTTP2_SETTINGS
    except (OSError, UnicodeError) as error:
        raise FourfoldError(f"cannot reach a Ray cluster at {quoted(address)}: {error}") from None
    if not speaks_grpc:
        raise FourfoldError(f"what answers at {quoted(address)} is not Ray; give the head's own port, usually 6379")
