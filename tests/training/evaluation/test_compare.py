import json
import shutil

import numpy as np
import pytest

from commands import assert_refused, run_here
from fourfold_lab import compare, evaluate, train
from fourfold_lab.evaluation.statistics import seed_margin, t_95


@pytest.mark.parametrize(("degrees", "point"), [(1, 12.706), (2, 4.303), (4, 2.776), (30, 2.042), (200, 1.972)])
def test_students_t_matches_the_tables(degrees, point):
    assert t_95(degrees) == pytest.approx(point, rel=2e-3)


@pytest.mark.parametrize("seeds", [3, 5])
@pytest.mark.parametrize(("seed_spread", "deal_spread"), [(0.0, 0.0), (0.0, 0.3), (0.015, 0.3), (0.06, 0.1)])
def test_intervals_cover_the_truth_95_times_in_100(seeds, seed_spread, deal_spread):
    rng, trials, hits = np.random.default_rng(0), 1000, np.zeros(2)
    for _ in range(trials):
        luck = rng.uniform(-deal_spread, deal_spread, 200)
        a, b = (
            rng.binomial(2, (mean + rng.normal(0, spread, (seeds, 1)) + share * luck).clip(0, 1)) / 2
            for mean, spread, share in ((0.55, seed_spread, 1), (0.5, seed_spread / 2, 0.5))
        )
        hits += abs(a.mean() - 0.55) <= seed_margin(a), abs(a.mean() - b.mean() - 0.05) <= seed_margin(a, b)
    assert (hits / trials >= 0.93).all()
    # Where seeds matter most, the intervals are no wider than they need be.
    assert seed_spread < 0.05 or (hits / trials <= 0.98).all()


def test_runs_that_win_every_game_still_get_a_margin():
    assert seed_margin(np.ones((3, 100))) > 0.02


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    small = {"n_envs": 64, "evaluations": 2, "eval_games": 4, "eval_against": "greedy"}
    for seed in range(3):
        train("quarto", folder / f"a-{seed}", steps=1000, seed=seed, init="pretrained-v0", learning_rate=1e-5, **small)
        train("quarto", folder / f"<b>-{seed}", steps=1000, seed=seed, network="mlp", **small)
    return folder


def test_a_real_lead_is_told_from_noise(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(runs)
    arguments = ("compare", "a-*", "<b>-*", "<b>-[01]", "a-0", "--against", "greedy", "--games", 100)
    found = json.loads(run_here(*arguments, "--json", "--report", tmp_path / "page.html").stdout)
    scores = [evaluate(f"a-{seed}", against="greedy", games=100).results[0].score for seed in range(3)]
    group = found["groups"][0]
    assert (group["runs"], group["score"]) == (["a-0", "a-1", "a-2"], pytest.approx(np.mean(scores)))
    assert group["interval"][0] < group["score"] < group["interval"][1]
    assert found["groups"][3]["interval"] is None
    verdicts = {(each["a"], each["b"]): each["within_noise"] for each in found["differences"]}
    assert [verdicts[pair] for pair in (("a-*", "<b>-*"), ("<b>-*", "<b>-[01]"), ("a-*", "a-0"))] == [False, True, None]

    text, page = run_here(*arguments).stdout, (tmp_path / "page.html").read_text()
    for words in ("a-* is better", "within noise", "One run gives no interval over seeds"):
        assert words in text
    curves = page.partition("Learning curves")[2]
    assert all(f">{name}</text>" in curves for name in ("a-*", "&lt;b&gt;-*", "a-0"))
    assert "<td>network</td><td>symmetric</td><td>mlp</td>" in page
    assert "<td>gamma</td>" not in page
    assert "<b>" not in page


def test_groups_may_be_named_lists_of_any_agents():
    found = compare({"good": ["careful", "mcts@20"], "bad": ["random", "random"]}, "quarto", "greedy", 20)
    assert [(group.name, len(group.runs)) for group in found.groups] == [("good", 2), ("bad", 1)]
    assert found.differences[0].difference > 0.5


def test_runs_that_share_a_seed_are_pointed_out(runs, tmp_path):
    for name in ("x-1", "x-2"):
        shutil.copytree(runs / "a-0", tmp_path / name)
    assert "share a seed" in run_here("compare", tmp_path / "x-*", "--against", "random", "--games", 4).stdout


def test_finished_groups_outlast_a_failure(runs):
    class Broken:
        def act(self, *_):
            raise RuntimeError

    with pytest.raises(ValueError, match="Broken") as failure:
        compare([str(runs / "a-*"), ["greedy", Broken()]], against="random", games=4)
    assert [len(group.runs) for group in failure.value.partial.groups] == [3, 1]


def test_mistakes_name_their_cause(runs):
    assert_refused(run_here("compare", runs / "a-*", runs / "c-*"), "matches no run")
    assert_refused(run_here("compare", runs / "a-*", "--against", "random,greedy"), "one opponent")
