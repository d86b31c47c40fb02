"""The examples for the PettingZoo and Gymnasium interfaces run as written."""

import re
import runpy

import pytest

from paths import EXAMPLES


def test_random_aec(capsys):
    runpy.run_path(str(EXAMPLES / "random_aec.py"))
    rewards = re.findall(r"player_\d is paid (\S+)", capsys.readouterr().out)
    assert sorted(map(float, rewards)) == [-0.5, -0.5, 1]


def test_maskable_ppo_trains_and_prints_the_score_of_masked_play(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["", "--env", "fourfold/UnoQuatro-v0", "--steps", "1000", "--games", "40"])
    example = runpy.run_path(str(EXAMPLES / "maskable_ppo.py"))
    assert example["model"].num_timesteps >= 1000
    # SB3's monitors saw the scored games for themselves. Unmasked play would have forfeited within a few steps.
    rewards, lengths = (
        [value for values in example["fresh_env"].env_method(method) for value in values[:5]]
        for method in ("get_episode_rewards", "get_episode_lengths")
    )
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(sum(rewards) / 40, abs=1e-3)
    assert sum(lengths) / 40 > 5
