"""rl-zoo's own `train` script, with the settings and the command that the manual shows."""

import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from commands import run_here
from manual import blocks
from paths import ROOT

pytestmark = pytest.mark.integration

#: rl-zoo imports Hugging Face's client. This ends its process before it looks up a host or sends anything.
OFFLINE = """
import os, sys

def stay_offline(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto"):
        print("rl-zoo tried to reach a network:", event, arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(stay_offline)
"""


def score_against_random(agent):
    result = run_here("eval", agent, "--against", "random", "--games", 200, "--seed", 0, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["results"][0]["score"]


def test_rl_zoo_learns_on_scores_and_its_folder_is_an_agent(tmp_path):
    texts = [text for _, text in blocks(ROOT / "docs/stable-baselines3.md")]
    (tmp_path / "fourfold.yml").write_text(next(text for text in texts if text.startswith("# fourfold.yml")))
    shown = next(text for text in texts if text.startswith("$ python -m rl_zoo3.train"))
    arguments = shlex.split(shown.replace("\\\n", " "))[2:]
    short = ["--n-timesteps", "60000", "--eval-freq", "10000", "--eval-episodes", "200", "--n-eval-envs", "8"]
    (tmp_path / "sitecustomize.py").write_text(OFFLINE)
    import_path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | {"HOME": str(tmp_path), "PYTHONPATH": import_path}
    command = [sys.executable, *arguments, *short, "--seed", "1", "--device", "cpu"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]

    folder = tmp_path / "logs/ppo/fourfold-Quarto-v0_1"
    rewards = np.load(folder / "evaluations.npz")["results"].mean(axis=1)
    assert rewards[-1] > rewards[0] + 0.3, rewards
    best = score_against_random(folder / "best_model.zip")
    assert best > 0.8
    assert score_against_random(folder) == best
