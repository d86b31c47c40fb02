"""Jobs that workers can import, and checks that local processes and Ray must both pass."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from fourfold.core.errors import AgentError, FourfoldError
from fourfold_lab.parallel.jobs import SharedBytes
from fourfold_lab.parallel.workers import ATTEMPTS

USERS_MODULE = """
import os
import threading
import numpy as np

class Noisy:
    def __init__(self, game, seed):
        self.unpicklable = threading.Lock()
        self.random = np.random.default_rng(seed)
        print("an agent that talks")

    def act(self, observations, masks):
        return (masks * (1 + self.random.random(masks.shape))).argmax(axis=1)

class Costly(Noisy):
    def __init__(self, game, seed):
        super().__init__(game, seed)
        with open(os.path.join(os.path.dirname(__file__), "builds.txt"), "a") as log:
            print(os.getpid(), file=log)

    def seed(self, seed):
        self.random = np.random.default_rng(seed)

class Cheat(Noisy):
    def act(self, observations, masks):
        return masks.argmin(axis=1)
"""

_WAITING_PARENT = """
import signal, sys, worker_jobs
from fourfold_lab.parallel.workers import Workers
folder, ray, on_interrupt = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler if on_interrupt == "stop" else lambda *_: None)
with Workers(2, ray or None) as workers:
    print(len(set(workers.map(worker_jobs.wait_for_release, [folder, folder]))))
"""


def square_late(number):
    time.sleep(0.1 * (number == 0))
    return number**2


def doubled_in_place(weights):
    weights *= 2
    return weights


def refuse(kind):
    raise kind("no such move")


def die(job):
    """Kill this worker the first `times` times that the job is tried."""
    folder, times, result = job
    if len(list(Path(folder).glob(f"{result}-*"))) < times:
        Path(folder, f"{result}-{os.getpid()}").touch()
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))  # On Windows, either kills at once.
    return result


def note_and_fail(folder):
    Path(folder, f"{os.getpid()}-{time.monotonic_ns()}").touch()
    raise AgentError("no answer")


def parcel_size(parcel):
    return len(parcel.data)


def thread_limit(_):
    return os.environ["OMP_NUM_THREADS"]


def wait_for_release(folder):
    Path(folder, f"{os.getpid()}.pid").touch()
    wait_until(Path(folder, "release").exists, 120)
    return os.getpid()


def yield_and_wait(folder):
    yield "first"
    wait_until(Path(folder, "release").exists, 120)
    yield "second"


def wait_until(condition, seconds):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def check_order_and_window(workers):
    taken = []
    results = workers.map(square_late, (taken.append(number) or number for number in range(10**9)))
    assert [next(results) for _ in range(20)] == [number**2 for number in range(20)]
    assert len(taken) <= 20 + 4 * workers.count
    results.close()
    assert list(workers.map(square_late, [])) == []
    assert np.array_equal(next(workers.map(doubled_in_place, [np.arange(100_000)])), 2 * np.arange(100_000))
    assert set(workers.map(thread_limit, range(2))) == {"1"}


def check_errors(workers):
    for kind in (FourfoldError, AgentError, KeyError):
        with pytest.raises(kind) as caught:
            list(workers.map(refuse, [kind]))
        assert type(caught.value) is kind
        assert caught.value.args == ("no such move",)
    assert list(workers.map(square_late, [3])) == [9]


def check_no_job_starts_after_a_failure(workers, folder):
    with pytest.raises(AgentError):
        list(workers.map(note_and_fail, [folder] * 50))
    list(workers.map(square_late, [0] * workers.count))
    assert len(list(folder.iterdir())) <= workers.count


def check_parcels(workers):
    before, parcel = vars(workers.traffic).copy(), SharedBytes(bytes(100_000))
    assert list(workers.map(parcel_size, [parcel] * 6)) == [100_000] * 6
    assert workers.traffic.sent - before["sent"] < 2000
    assert workers.traffic.shared - before["shared"] == 100_000


def check_a_death_loses_nothing(workers, folder):
    assert list(workers.map(die, [(folder, int(number == 2), number) for number in range(6)])) == list(range(6))
    assert len(list(folder.iterdir())) == 1


def check_a_deadly_job_is_given_up(workers, folder):
    with pytest.raises(FourfoldError, match=f"{ATTEMPTS} workers in a row died.*(SIGKILL|exit code|Crashed)"):
        list(workers.map(die, [(folder, 100, "deadly")]))
    assert len(list(folder.glob("deadly-*"))) == ATTEMPTS
    assert list(workers.map(square_late, [3])) == [9]


def check_signals(folder, ray, ending):
    """Send a parent with busy workers a terminal's Ctrl-C, which it may catch, or kill -9. Nothing may be left."""
    parent = subprocess.Popen(
        [sys.executable, "-c", _WAITING_PARENT, str(folder), ray or "", ending],
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        wait_until(lambda: len(list(folder.glob("*.pid"))) == 2, 120)
        busy, family = {int(path.stem) for path in folder.glob("*.pid")}, _descendants(parent.pid)
        assert busy <= family
        if ending == "kill":
            parent.kill()
        else:
            os.killpg(parent.pid, signal.SIGINT)
        if ending == "catch":
            time.sleep(0.5)
            (folder / "release").touch()
        assert parent.communicate(timeout=60)[0] == ("2\n" if ending == "catch" else "")
        assert {int(path.stem) for path in folder.glob("*.pid")} == busy
        wait_until(lambda: not busy & _parents().keys(), 20)
        # Ray's agents spend a minute reporting a kill before they end, so they are not waited for.
        agents = set(filter(_is_ray_agent, family)) if ending == "kill" else set()
        wait_until(lambda: not (family - agents) & _parents().keys(), 30)
        for agent in filter(_is_ray_agent, agents):
            with contextlib.suppress(ProcessLookupError):
                os.kill(agent, signal.SIGKILL)
    finally:
        parent.kill()
        parent.wait()


def _is_ray_agent(process):
    try:
        return bool(re.search(rb"ray::\w+Agent|/ray/\S*agent", Path(f"/proc/{process}/cmdline").read_bytes()))
    except OSError:
        return False


def _parents():
    """Map each running process to its parent."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        if state != "Z":
            parents[int(path.parent.name)] = int(parent)
    return parents


def _descendants(root):
    parents, family = _parents(), {root}
    while more := {child for child, parent in parents.items() if parent in family} - family:
        family |= more
    return family
