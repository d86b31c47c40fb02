"""The child that compiles on a second core."""

import os
import subprocess
import sys
import textwrap

import numba
import pytest

from fourfold_lab import evaluate
from fourfold_lab.evaluation import head_start

pytestmark = pytest.mark.slow

#: Prints how many children an evaluation started, and how many are left.
EVALUATE = """
    import psutil
    import fourfold_lab
    from fourfold.core import threads
    from fourfold_lab.evaluation import head_start

    threads.available_cores = lambda: 2
    started, child = [], head_start.Child
    head_start.Child = lambda *arguments, **keywords: started.append(child(*arguments, **keywords)) or started[-1]
    fourfold_lab.evaluate("random", "quarto", "random", games=2)
    print(len(started), len(psutil.Process().children()))
"""


def run(code, cache, threads="2"):
    variables = os.environ | {"NUMBA_CACHE_DIR": str(cache), "OMP_NUM_THREADS": threads}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


def test_only_a_cold_start_with_threads_to_spare_has_a_child(tmp_path):
    assert run(EVALUATE, tmp_path / "two") == ["1", "0"]
    assert run(EVALUATE, tmp_path / "two") == ["0", "0"]
    assert run(EVALUATE, tmp_path / "one", threads="1") == ["0", "0"]


def test_a_cache_that_cannot_be_written_gets_no_child(tmp_path):
    unwritable = """
    from fourfold.jit import decorators

    def no_folder(_):
        raise RuntimeError("no locator available")

    decorators.DiskCache = no_folder
    """
    assert run(unwritable + EVALUATE, tmp_path) == ["0", "0"]


def test_a_users_own_numba_code_is_left_alone(monkeypatch):
    class Agent:
        def act(self, observations, action_masks):
            assert in_object_mode() == 1
            return action_masks.argmax(axis=1)

    @numba.njit
    def in_object_mode():
        with numba.objmode(number="int64"):
            number = len("x")
        return number  # noqa: RET504

    monkeypatch.setattr(head_start, "usable_threads", lambda: 2)
    assert evaluate(Agent(), "quarto", "random", games=2).results[0].games == 2


def test_the_child_compiles_all_that_follows_the_features(tmp_path):
    until_the_child_ends = """
        import psutil
        import fourfold
        from fourfold.core import threads
        from fourfold.jit.bits import mix
        from fourfold_lab.evaluation.head_start import head_start

        threads.available_cores = lambda: 2
        agent = fourfold.agent("pretrained", "quarto")
        with head_start(agent.game, [agent]):
            mix(1)
            [child] = [process for process in psutil.Process().children() if "-P" in process.cmdline()]
            print(child.wait())
    """
    assert run(until_the_child_ends, tmp_path) == ["0"]
    ahead = set(tmp_path.rglob("*.nbc"))
    run("import fourfold_lab; fourfold_lab.evaluate('pretrained', 'quarto', games=2)", tmp_path, threads="1")
    [left] = set(tmp_path.rglob("*.nbc")) - ahead
    assert "describe_rows" in left.name
