import os
import pickle
import shutil
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import fourfold
import fourfold_lab
import worker_jobs
from commands import run_here
from fourfold.agents.specs import parse_agent
from fourfold.core.agent import LoadOptions
from fourfold.core.errors import AgentError, FourfoldError
from fourfold.core.limits import MAX_WORKERS
from fourfold_lab import evaluate, tournament
from fourfold_lab.evaluation.contestants import Contestant
from fourfold_lab.evaluation.match_jobs import JOB_ROUNDS, Pairing, match_jobs
from fourfold_lab.evaluation.matches import play_job
from fourfold_lab.evaluation.scores import Match
from fourfold_lab.parallel import jobs
from fourfold_lab.parallel.workers import Workers
from paths import FIXTURES

QUARTO = fourfold.game("quarto")
GAMES = 2 * (3 * JOB_ROUNDS + 5)
ZIP = FIXTURES / "maskable-ppo-0.3.0.zip"


@pytest.fixture(scope="module")
def workers():
    with Workers(2) as running:
        yield running


@pytest.fixture
def users_module(tmp_path, monkeypatch):
    """Put a module of agents in the current folder, under a name that no worker has imported yet."""
    name = f"agents_{tmp_path.name}"
    (tmp_path / f"{name}.py").write_text(worker_jobs.USERS_MODULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return name


def contestant(agent, **options):
    return Contestant(parse_agent(agent, LoadOptions(**options)), QUARTO, Path.cwd())


def match(workers, agent, opponent, games, seed):
    pairing = Pairing(agent=agent, opponent=opponent, rounds=games // 2, seed=seed)
    played = Match(pairing, players=2, starts_repeat=False)
    for finished in workers.stream(play_job, match_jobs([pairing], QUARTO, None, JOB_ROUNDS, is_recorded=False)):
        played.add(finished)
    return played.result()


def alone_and_spread(workers, agent, opponent):
    return [match(used, agent, opponent, GAMES, 7) for used in (Workers(), workers)]


def test_results_come_in_order_from_a_bounded_window(workers):
    worker_jobs.check_order_and_window(workers)


def test_errors_arrive_as_they_were_raised(workers):
    worker_jobs.check_errors(workers)


def test_no_job_starts_after_a_failure(workers, tmp_path):
    worker_jobs.check_no_job_starts_after_a_failure(workers, tmp_path)


def test_a_parcel_is_not_sent_with_every_job(workers):
    worker_jobs.check_parcels(workers)


def test_a_killed_worker_loses_no_result(workers, tmp_path):
    worker_jobs.check_a_death_loses_nothing(workers, tmp_path)


@pytest.mark.slow
def test_a_job_that_kills_every_worker_ends_in_a_clear_error(workers, tmp_path):
    worker_jobs.check_a_deadly_job_is_given_up(workers, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["stop", "catch", "kill"])
def test_workers_outlast_ctrl_c_but_never_their_parent(tmp_path, ending):
    worker_jobs.check_signals(tmp_path, None, ending)


@pytest.mark.parametrize("count", [0, -1, MAX_WORKERS + 1, 1.5, True, "2"])
def test_a_bad_count_is_refused(count):
    with pytest.raises(FourfoldError, match="number of workers"):
        Workers(count)


@pytest.mark.parametrize("address", ["", " ", 6379])
def test_a_blank_ray_address_is_refused(address):
    with pytest.raises(FourfoldError, match="Ray address"):
        Workers(1, address)


def test_workers_must_be_entered():
    with pytest.raises(FourfoldError, match="`with` block"):
        list(Workers(2).map(abs, [1]))


def test_a_worker_with_another_version_refuses_the_job(monkeypatch):
    request = jobs.pack(range, 2)
    assert [pickle.loads(reply).result for reply in jobs.replies_to(*request)] == [0, 1]
    monkeypatch.setattr(jobs, "__version__", "0.0.1")
    (refusal,) = jobs.replies_to(*request)
    assert "has fourfold 0.0.1" in str(pickle.loads(refusal).error)


def test_a_jobs_results_arrive_while_it_runs(workers, tmp_path):
    results = workers.stream(worker_jobs.yield_and_wait, [tmp_path])
    assert next(results) == "first"
    (tmp_path / "release").touch()
    assert list(results) == ["second"]


def test_starting_workers_never_touches_the_environment(monkeypatch):
    changes = []
    monkeypatch.setattr(os, "putenv", lambda *change: changes.append(change))
    monkeypatch.setattr(os, "unsetenv", changes.append)
    with Workers(2) as running:
        assert set(running.map(worker_jobs.thread_limit, range(2))) == {"1"}
    assert changes == []


@pytest.mark.parametrize("factory", ["Noisy", "Costly"])
def test_a_users_unpicklable_agent_plays_the_same_on_workers(workers, users_module, factory):
    alone, spread = alone_and_spread(workers, contestant(f"{users_module}:{factory}"), contestant("greedy"))
    assert alone == spread
    assert alone.distinct_games > GAMES * 0.9
    if factory == "Costly":
        builds = Counter(Path("builds.txt").read_text().split())
        assert len(builds) >= 2
        assert set(builds.values()) == {1}


def test_a_users_module_goes_along_to_workers_that_lack_it(workers, users_module):
    agent = contestant(f"{users_module}:Noisy")
    jobs.pack(abs, agent)
    Path(f"{users_module}.py").unlink()
    alone, spread = alone_and_spread(workers, agent, contestant("random"))
    assert alone == spread


def test_an_agents_fault_reads_the_same_from_a_worker(workers, users_module):
    messages = []
    for used in (Workers(), workers):
        with pytest.raises(AgentError, match="illegal action") as caught:
            match(used, contestant(f"{users_module}:Cheat"), contestant("random"), GAMES, 0)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize("same_object", [True, False])
def test_objects_play_the_same_on_workers(workers, same_object):
    first = fourfold.agent("random", QUARTO, 0)
    second = first if same_object else pickle.loads(pickle.dumps(first))
    alone, spread = alone_and_spread(workers, contestant(first), contestant(second))
    assert alone == spread


def test_an_unpicklable_object_gets_advice(workers):
    class Locked:
        lock = threading.Lock()

        def act(self, observations, masks):
            return np.argmax(masks, axis=1)

    with pytest.raises(AgentError, match=r"Locked cannot be sent .* module:factory"):
        match(workers, contestant(Locked()), contestant("random"), 2, 0)


def test_matches_in_one_stream_equal_matches_one_by_one():
    one_by_one = [evaluate("random", QUARTO, name, GAMES).results[0] for name in ("greedy", "random")]
    assert list(evaluate("random", QUARTO, "greedy,random", GAMES).results) == one_by_one


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["", "@4"])
def test_a_stored_agent_needs_no_shared_disk(workers, tmp_path, budget):
    path = tmp_path / "model.zip"
    path.write_bytes(ZIP.read_bytes())
    agent = contestant(f"{path}{budget}", sample=True)
    jobs.pack(abs, agent)
    path.unlink()
    alone, spread = alone_and_spread(workers, agent, contestant("random"))
    assert alone == spread


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.zip", "model.onnx"])
def test_statistics_and_masking_are_the_same_on_workers_without_the_files(workers, tmp_path, name):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    model, statistics = tmp_path / "model.zip", tmp_path / "env.pkl"
    env = VecNormalize(fourfold_lab.VersusVecEnv("quarto", 8, seed=0))
    PPO("MlpPolicy", env, n_steps=8, n_epochs=1, seed=0).learn(64).save(model)
    env.save(statistics)
    if name == "model.onnx":
        assert run_here("export", model, tmp_path / name, "--vecnormalize", statistics, "--trust-code").returncode == 0
    agent = contestant(tmp_path / name, trust_code=True, vecnormalize=statistics)
    jobs.pack(abs, agent)
    shutil.rmtree(tmp_path)
    alone, spread = alone_and_spread(workers, agent, contestant("random"))
    assert alone == spread
    assert 0 < alone.masked_choices.illegal < alone.masked_choices.choices


@pytest.mark.slow
def test_evaluations_tournaments_and_records_do_not_depend_on_the_number_of_workers(tmp_path):
    def results(count):
        record = tmp_path / f"{count}.jsonl"
        settings = {"game": "uno-quatro", "players": 3, "games": 800, "seed": 3, "workers": count}
        evaluation = evaluate("mcts@4", against="random", record=record, **settings)
        return evaluation, tournament("random,greedy", **settings), record.read_text()

    assert results(1) == results(3)


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import fourfold_lab\n"
        "class First:\n"
        "    def act(self, observations, masks):\n"
        "        return masks.argmax(axis=1)\n"
        "print(fourfold_lab.evaluate(First(), 'quarto', 'random', 600, workers=2).results[0].games)\n"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300).stdout == "600\n"
