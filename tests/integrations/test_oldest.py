"""The interfaces on the oldest Gymnasium, PettingZoo and Typer that pyproject.toml allows, as a script."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pytest
import typer

import fourfold
from fourfold_lab import evaluate
from fourfold_lab.cli import app

pytestmark = pytest.mark.integration


def test_the_oldest_releases_work():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    oldest = dict(re.findall(r"([\w-]+)>=([\d.]+)", " ".join(project["dependencies"])))
    environment = {**os.environ, "PYTHONPATH": str(Path(sys.prefix, "oldest"))}
    done = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    versions = [version.removesuffix(".0") for version in done.stdout.split()[-3:]]
    assert versions == [oldest["gymnasium"], oldest["pettingzoo"], oldest["typer"]]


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


if __name__ == "__main__":
    check(fourfold.game("quarto"))
    check(fourfold.game("uno-quatro", players=3))
    app(["eval", "random", "--game", "uno-quatro", "--players", "3", "--games", "3"], standalone_mode=False)
    print(gymnasium.__version__, pettingzoo.__version__, typer.__version__)
