"""The package on the oldest releases that pyproject.toml allows, which `make` installs into a folder of their own."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from packaging.version import Version

import fourfold
from commands import run_here
from fourfold_lab import evaluate
from paths import FIXTURES, ROOT
from servers import serving

pytestmark = pytest.mark.integration

OLDEST = Path(sys.prefix, "oldest")
#: These extras are too large to install a second time, and `dev` has no bounds.
UNTESTED = ("train", "ray", "dev")


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name not in UNTESTED]
    return dict(re.split(">=|,", line)[:2] for lines in (project["dependencies"], *extras) for line in lines)


def test_every_lower_bound_is_pinned():
    pins = re.findall(r"(?m)^([\w-]+)==(.+)", Path(__file__).with_name("oldest.txt").read_text())
    assert dict(pins) == lower_bounds()


def run_python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_oldest_releases_work(tmp_path):
    paths = OLDEST, ROOT / "envs", ROOT / "training", ROOT / "tests"
    run_python(__file__, cwd=tmp_path, env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))})


def test_the_oldest_threadpoolctl_finds_the_newest_numpys_threads():
    code = "import sys, numpy; sys.path.insert(0, sys.argv[1]); import threadpoolctl as t; assert t.threadpool_info()"
    run_python("-c", code, OLDEST)


def check(game):
    from gymnasium.utils.env_checker import check_env
    from pettingzoo.test import api_test, seed_test

    api_test(fourfold.env(game), num_cycles=200)
    seed_test(lambda: fourfold.env(game), num_cycles=50)
    env_id = f"fourfold/{game.gymnasium_name}-v0"
    check_env(gymnasium.make(env_id, **game.options).unwrapped, skip_render_check=True)
    for arguments in ({}, {"autoreset_mode": "SameStep"}, {"vectorization_mode": "sync"}):
        envs = gymnasium.make_vec(env_id, 4, on_illegal="raise", **game.options, **arguments)
        infos, finished = envs.reset(seed=0)[1], 0
        for _ in range(100):
            observations, _, terminated, _, infos = envs.step(np.argmax(infos["action_mask"], axis=1))
            assert envs.observation_space.contains(observations)
            finished += terminated.sum()
        assert finished >= 4
    assert evaluate("greedy", game, "random", 60).results[0].score > 0.7


def command(*arguments):
    result = run_here(*arguments)
    assert result.returncode == 0, (arguments, result.stderr)


if __name__ == "__main__":
    for name, version in lower_bounds().items():
        assert Version(metadata.version(name)) == Version(version), name
    check(fourfold.game("quarto"))
    check(fourfold.game("uno-quatro", players=3))
    Path("starts.txt").write_text("01../2.../..../.... 3\n", encoding="utf-16")
    # These need little beyond what is compiled by now, so the test stays short.
    command("eval", FIXTURES / "checkpoint-v1-mlp.safetensors", "--against", "random", "--games", 2)
    command("eval", "random", "--game", "quarto", "--against", "greedy", "--positions", "starts.txt", "--workers", 2)
    command("eval", "random", "--game", "uno-quatro", "--players", 3, "--against", "greedy", "--record", "games.jsonl")
    command("replay", "games.jsonl", "--gif", "game.gif")
    command("export", FIXTURES / "maskable-ppo-0.3.0.zip", "model.onnx")
    command("eval", "model.onnx", "--against", "random", "--games", 2)
    with serving("play", "quarto", "--against", "random") as client:
        client.get("/").raise_for_status()
        client.post("/api/games", json={"seat": 0}).raise_for_status()
