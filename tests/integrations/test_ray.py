"""A real Ray on loopback. The tests share one, except those that end it."""

import json
import os
import socket
import subprocess
import sys
import threading
import time

import pytest

import worker_jobs
from fourfold.core.errors import FourfoldError
from fourfold_lab import evaluate, tournament, train
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.parallel.workers import Workers
from paths import FIXTURES

pytestmark = pytest.mark.integration
ZIP = FIXTURES / "maskable-ppo-0.3.0.zip"
# One process runs the tests that share a Ray, so that it is started once.
on_the_shared_ray = pytest.mark.xdist_group("ray")


@pytest.fixture(scope="module", autouse=True)
def own_home(tmp_path_factory):
    """Keep the files that Ray writes to the home folder out of the real one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.getbasetemp()))
        yield


@pytest.fixture(scope="module")
def shared_ray(own_home):
    """Start a Ray as `--ray local` does. Other workers that ask for a local one use it, and leave it open."""
    with Workers(2, "local"):
        import ray

        yield ray
        assert ray.is_initialized()
    assert not ray.is_initialized()


@on_the_shared_ray
def test_a_local_ray_does_what_local_processes_do(shared_ray, tmp_path):
    with Workers(2, "local") as workers:
        worker_jobs.check_order_and_window(workers)
        worker_jobs.check_errors(workers)
        worker_jobs.check_parcels(workers)
        worker_jobs.check_a_death_loses_nothing(workers, tmp_path)
        worker_jobs.check_a_deadly_job_is_given_up(workers, tmp_path)


@on_the_shared_ray
def test_a_local_ray_keeps_to_loopback_and_runs_no_api_server(shared_ray):
    with Workers(1, "local") as workers:
        import psutil  # Ray brings its own copy.

        assert workers.count == shared_ray.cluster_resources()["CPU"]
        assert list(workers.map(worker_jobs.square_late, [3])) == [9]
        family = psutil.Process().children(recursive=True)
        assert not [process for process in family if any(word.endswith("dashboard.py") for word in process.cmdline())]
        sockets = [each for process in (psutil.Process(), *family) for each in process.net_connections()]
        hosts = {end.ip.removeprefix("::ffff:") for each in sockets for end in (each.laddr, each.raddr) if end}
        assert "127.0.0.1" in hosts
        assert hosts <= {"127.0.0.1", "::1"}


@on_the_shared_ray
def test_results_on_ray_equal_those_here(shared_ray):
    settings = {"game": "uno-quatro", "players": 3, "games": 800, "seed": 5}
    assert tournament("random,greedy", ray="local", workers=2, **settings) == tournament("random,greedy", **settings)


@on_the_shared_ray
def test_self_play_on_ray_gives_the_same_weights(shared_ray, tmp_path):
    settings = {
        "algo": "alphazero",
        "num_simulations": 4,
        "n_envs": 300,
        "steps": 3000,
        "eval_games": 2,
        "evaluations": 1,
    }
    train("quarto", tmp_path / "here", **settings)
    train("quarto", tmp_path / "ray", ray="local", workers=2, **settings)
    here, there = (read_checkpoint(tmp_path / name / "last.safetensors").weights for name in ("here", "ray"))
    assert here
    assert all((here[name] == there[name]).all() for name in here)


@on_the_shared_ray
def test_a_cluster_that_was_started_elsewhere_plays_stored_and_users_agents(shared_ray, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(worker_jobs.USERS_MODULE.replace('print("an agent that talks")', ""))
    against = "mine:Noisy,mine:Costly"
    command = [sys.executable, "-m", "fourfold_lab", "eval", ZIP, "--against", against, "--games", "600", "--json"]
    # The cluster is on loopback, so the joining process has no need to look up its own address.
    environment = {**os.environ, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    address = shared_ray.get_runtime_context().gcs_address
    assert address.startswith("127.0.0.1:")
    output = subprocess.check_output([*command, "--ray", address], cwd=tmp_path, env=environment, timeout=300)
    monkeypatch.chdir(tmp_path)
    assert json.loads(output) == json.loads(json.dumps(evaluate(ZIP, against=against, games=600).to_json()))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["stop", "catch", "kill"])
def test_ray_outlasts_ctrl_c_but_never_its_parent(tmp_path, ending):
    worker_jobs.check_signals(tmp_path, "local", ending)


@pytest.mark.parametrize(("listening", "message"), [(False, "cannot reach"), (True, "is not Ray")])
def test_an_address_without_ray_fails_soon(listening, message):
    def answer_as_a_web_server():
        with server.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listening:
            server.listen()
            threading.Thread(target=answer_as_a_web_server, daemon=True).start()
        started = time.monotonic()
        with pytest.raises(FourfoldError, match=message), Workers(1, f"127.0.0.1:{server.getsockname()[1]}"):
            pass
    assert time.monotonic() - started < 30


@pytest.mark.parametrize("address", ["no port", "127.0.0.1:port", ":6379", "127.0.0.1:99999", "[::1"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(FourfoldError, match="HOST:PORT"), Workers(1, address):
        pass
