"""The examples of a user's own network, cloning and search, run briefly."""

import re
import runpy
import sys

import pytest

from paths import EXAMPLES


@pytest.fixture
def lower_bounds(tmp_path, monkeypatch, capsys):
    """Run an example, and return the lower end of each interval that it prints."""

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "path", sys.path.copy())
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(low) for low in re.findall(r" (\d\.\d+)–\d\.\d+ ", capsys.readouterr().out)]

    return run


@pytest.mark.slow
def test_an_own_network_learns_to_beat_random(lower_bounds):
    assert lower_bounds("own_network.py", "--steps", 150_000)[0] > 0.55


@pytest.mark.slow
def test_a_clone_of_perfect_beats_greedy_before_and_after_fine_tuning(lower_bounds):
    clone, tuned = lower_bounds("clone_perfect.py", "--games", 150, "--updates", 150, "--steps", 1)
    assert min(clone, tuned) > 0.5


def test_an_own_search_beats_greedy(lower_bounds):
    assert lower_bounds("own_search.py", "--games", 100)[0] > 0.5
