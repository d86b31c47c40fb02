"""Each framework's example, run as a user runs it. They train with `on_illegal="raise"`, so a forfeit is a crash."""

import os
import re
import subprocess
import sys

import pytest

from paths import EXAMPLES

pytestmark = pytest.mark.integration


# The adapters are the same for every game, so each example plays one, and each game has two examples.
@pytest.mark.parametrize(
    ("example", "game"),
    [
        ("cleanrl_ppo", "uno-quatro"),
        ("rllib_selfplay", "uno-quatro"),
        ("tianshou_dqn", "quarto"),
        ("torchrl_ppo", "quarto"),
    ],
)
def test_an_example_learns_to_beat_random_with_no_forfeits(tmp_path, example, game):
    command = [sys.executable, EXAMPLES / f"{example}.py", "--game", game, "--steps", "8000", "--games", "200"]
    environment = {**os.environ, "HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-3000:]
    results = re.findall(r"(?m)^(\w+) +200 +\d+ +\d+ +\d+ +([\d.]+) +\S+ +\d+ +0 +\d+ *$", done.stdout)
    assert [opponent for opponent, _ in results] == ["random", "greedy"]
    assert float(results[0][1]) > 0.7
