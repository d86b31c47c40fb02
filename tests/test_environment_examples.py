"""The examples for the PettingZoo and Gymnasium interfaces run as written."""

import re
import runpy

import pytest

from commands import run_here
from paths import EXAMPLES


@pytest.mark.slow
def test_random_aec(capsys):
    runpy.run_path(str(EXAMPLES / "random_aec.py"))
    rewards = re.findall(r"player_\d is paid (\S+)", capsys.readouterr().out)
    assert sorted(map(float, rewards)) == [-0.5, -0.5, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [
        ("maskable_ppo.py", "--steps", "10000", "--games", "200"),
        ("self_play.py", "--steps", "60000"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_an_sb3_example_shows_progress_and_prints_the_command_that_scores_it(arguments, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", list(arguments))
    runpy.run_path(str(EXAMPLES / arguments[0]))
    printed = capsys.readouterr().out
    scores = [float(score) for score in re.findall(r"(?:steps:|score +\|) (\S+)", printed)]
    assert scores[-1] > scores[0] + 0.2
    assert run_here(*printed.splitlines()[-1].split()[1:], "--games", 2).returncode == 0
