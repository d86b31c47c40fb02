"""Rows that are shared among threads."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import fourfold
from fourfold.core import threads
from fourfold.core.threads import run_tasks, share_rows, threads_at_most, usable_threads


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(threads, "available_cores", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("value", "expected"), [("1", 1), (" 3 ", 3), ("2,4", 2), ("64", 4), ("", 4), ("0", 4), ("-1", 4), ("many", 4)]
)
def test_omp_num_threads_is_a_limit(monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert usable_threads() == expected
    assert fourfold.batch("uno-quatro", 10_000)._threads == expected
    with threads_at_most(2):
        assert usable_threads() == min(expected, 2)
    assert usable_threads() == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_affinity_is_a_limit(monkeypatch):
    monkeypatch.undo()
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {min(cores)})
        assert usable_threads() == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("limit", [1, 3])
@pytest.mark.parametrize("size", [0, 1, 31, 32, 33, 257, 5000])
def test_each_row_is_visited_once_in_short_calls(size, limit):
    visits, lengths, takers = np.zeros(size, int), [], set()

    def visit(rows):
        rows += 1
        lengths.append(len(rows))
        takers.add(threading.get_ident())
        time.sleep(0.001)

    with threads_at_most(limit):
        share_rows(visit, visits, fewest=16)
    assert (visits == 1).all()
    assert max(lengths) <= 256
    assert len(takers) <= limit


def test_rows_are_shared():
    meeting, takers = threading.Barrier(2, timeout=30), set()

    def meet(rows):
        if len(rows):
            meeting.wait()
            takers.add(threading.get_ident())

    share_rows(meet, np.zeros(32), fewest=16)
    assert len(takers) == 2


def test_tasks_run_at_once_and_all_have_ended_on_return():
    meeting, ended = threading.Barrier(3, timeout=30), []

    def task():
        meeting.wait()
        time.sleep(0 if threading.current_thread() is threading.main_thread() else 0.05)
        ended.append(True)

    run_tasks([task] * 3, threads=3)
    assert len(ended) == 3


def test_late_helpers_do_not_make_the_pool_grow():
    before = threading.active_count()
    for _ in range(5000):
        run_tasks([int], threads=4)
    assert threading.active_count() <= before + 4


def test_a_helpers_error_is_raised():
    meeting = threading.Barrier(2, timeout=30)

    def task():
        meeting.wait()
        if threading.current_thread() is not threading.main_thread():
            raise IndexError("in a helper")

    with pytest.raises(IndexError, match="in a helper"):
        run_tasks([task] * 2, threads=2)


def test_ctrl_c_drops_the_tasks_that_have_not_begun():
    begun = []

    def task():
        begun.append(True)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt):
        run_tasks([task] * 1000, threads=2)
    count = len(begun)
    time.sleep(0.05)
    assert len(begun) == count < 1000


@pytest.mark.slow
def test_an_agent_still_plays_while_python_exits():
    code = """
import atexit, fourfold
from fourfold.core import threads
threads.usable_threads = lambda: 4
agent, step = fourfold.agent("careful", "quarto"), fourfold.batch("quarto", 200).reset()
atexit.register(lambda: print(len(agent.act(step.observation, step.action_mask))))
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("200\n", "")


def test_agents_answer_alike_on_any_number_of_threads(game, random_actions):
    batch = fourfold.batch(game, 301, seed=0)
    step = batch.reset()
    for _ in range(25):
        step = batch.step(random_actions(step.action_mask))
    answers = []
    for limit in (1, 2, 4):
        with threads_at_most(limit):
            actions = fourfold.agent("careful", game, seed=1).act(step.observation, step.action_mask)
            priors, values = fourfold.agent("pretrained", game).evaluate(step.observation, step.action_mask)
        answers.append(actions.tobytes() + priors.tobytes() + values.tobytes())
    assert len(set(answers)) == 1
