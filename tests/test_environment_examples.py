"""The examples for the PettingZoo and Gymnasium interfaces run as written."""

import re
import runpy

import pytest

from paths import EXAMPLES


def test_random_aec(capsys):
    runpy.run_path(str(EXAMPLES / "random_aec.py"))
    rewards = re.findall(r"player_\d is paid (\S+)", capsys.readouterr().out)
    assert sorted(map(float, rewards)) == [-0.5, -0.5, 1]


@pytest.mark.parametrize("name", ["Quarto", pytest.param("UnoQuatro", marks=pytest.mark.slow)])
def test_maskable_ppo(name, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["", "--env", f"fourfold/{name}-v0", "--steps", "1000", "--games", "40"])
    runpy.run_path(str(EXAMPLES / "maskable_ppo.py"))
    assert abs(float(capsys.readouterr().out.split()[-1])) < 1
