import itertools
import json
from types import SimpleNamespace

import numpy as np
import pytest

from commands import assert_refused, run_here
from fourfold_lab import tournament
from fourfold_lab.evaluation.records import read_records
from fourfold_lab.evaluation.statistics import fit_ratings, padded_moments
from paths import FIXTURES


def meeting(agent, opponent, games, wins):
    error = padded_moments(games, wins, wins)[1] ** 0.5
    return (agent, opponent), SimpleNamespace(games=games, score=wins / games, standard_error=error)


def test_ten_to_one_is_400_elo():
    elos, _ = fit_ratings(2, 2, [meeting(0, 1, 1_100_000, 1_000_000)])
    assert elos == pytest.approx([1700, 1300], abs=0.01)


def test_an_unbeaten_agent_has_a_finite_rating_and_a_wide_interval():
    elos, margins = fit_ratings(3, 2, [meeting(0, 1, 100, 100), meeting(0, 2, 100, 100), meeting(1, 2, 100, 60)])
    assert 2000 < elos[0] < 2500
    assert 200 < margins[0] < 1000


@pytest.mark.parametrize("players", [2, 4])
def test_intervals_cover_true_ratings(players):
    truth, rng, covered = np.array([1300, 1450, 1550, 1700]), np.random.default_rng(0), []
    for _ in range(150):
        meetings = [
            meeting(a, b, 300, rng.binomial(300, 1 / (1 + (players - 1) * 10 ** ((truth[b] - truth[a]) / 400))))
            for a, b in itertools.permutations(range(4), 2)
        ]
        elos, margins = fit_ratings(4, players, meetings)
        covered += list(np.abs(elos - truth) <= margins)
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("players", [2, 3])
def test_the_command_ranks_best_first_with_games_for_each_pairing(tmp_path, players):
    result = run_here(
        *f"tournament random careful greedy --game uno-quatro --players {players} --games 120 --json".split(),
        *("--report", tmp_path / "r.html"),
    )
    document = json.loads(result.stdout)
    assert [rating["agent"] for rating in document["ratings"]] == ["careful", "greedy", "random"]
    assert all(rating["interval"][0] < rating["elo"] < rating["interval"][1] for rating in document["ratings"])
    assert sum(match["games"] for match in document["results"]) == 3 * 120
    assert document["cross_table"]["random"]["careful"] < 0.15 < 0.8 < document["cross_table"]["careful"]["random"]
    assert "Cross table" in (tmp_path / "r.html").read_text("utf-8")


def test_an_agent_may_enter_twice_and_games_are_recorded(tmp_path):
    result = tournament(["greedy", "greedy", "random"], "quarto", games=10, record=tmp_path / "games.jsonl")
    assert {rating.agent for rating in result.ratings} == {"greedy", "greedy #2", "random"}
    assert [record.subject for record in read_records(tmp_path / "games.jsonl")] == [None] * 30


def test_one_agent_is_no_tournament():
    assert_refused(run_here("tournament", "greedy", "--game", "quarto"), "2 to 200 agents")


def test_a_pattern_enters_all_that_match():
    field = tournament([f"{FIXTURES}/checkpoint-v1-[q]*", "random"], games=2)
    assert {rating.agent for rating in field.ratings} == {str(FIXTURES / "checkpoint-v1-quarto.safetensors"), "random"}


def test_a_matched_file_with_a_baselines_name_plays_as_itself(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "careful").write_bytes((FIXTURES / "checkpoint-v1-quarto.safetensors").read_bytes())
    matched, named = (tournament([name, "greedy"], "quarto", 40).matches[0].result for name in ("c*", "./careful"))
    assert matched == named
