"""The child that compiles on a second core."""

import os
import subprocess
import sys
import textwrap

import pytest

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


def test_the_child_compiles_all_that_follows_the_features(tmp_path):
    as_the_child = """
        import fourfold
        from fourfold_lab.evaluation import head_start

        agent = fourfold.agent("pretrained", "quarto")
        head_start._compile(agent.game, [agent.network.shape], None)
    """
    run(as_the_child, tmp_path)
    ahead = set(tmp_path.rglob("*.nbc"))
    run("import fourfold_lab; fourfold_lab.evaluate('pretrained', 'quarto', games=2)", tmp_path, threads="1")
    [left] = set(tmp_path.rglob("*.nbc")) - ahead
    assert "describe_rows" in left.name
