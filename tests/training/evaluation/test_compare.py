import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import CheckpointCallback

import fourfold
from commands import assert_refused, run_here
from fourfold_lab import VersusVecEnv, compare, evaluate, export, train
from fourfold_lab.evaluation import run_logs
from fourfold_lab.evaluation.statistics import seed_margin, t_95
from fourfold_lab.views.results import sections_of
from paths import FIXTURES


@pytest.mark.parametrize(("degrees", "point"), [(1, 12.706), (2, 4.303), (4, 2.776), (30, 2.042), (200, 1.972)])
def test_students_t_matches_the_tables(degrees, point):
    assert t_95(degrees) == pytest.approx(point, rel=2e-3)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(2, 5), (3, 5), (5, 2), (2, 10)])
def test_intervals_cover_the_truth_when_few_noisy_runs_meet_many_steady_ones(sizes):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(1000):
        a, b = (
            rng.binomial(2, rng.normal(0.5, spread, (size, 1)), (size, 500)) / 2
            for size, spread in zip(sizes, (0.06, 0.01), strict=True)
        )
        hits += abs(a.mean() - b.mean()) <= seed_margin(a, b)
    assert hits >= 935


def test_few_positions_count_by_their_distinct_games_as_in_eval():
    def two(name):
        return [fourfold.agent(name, "quarto") for _ in range(2)]

    positions = ["0.../..../..../.... 1", ".5../..../..../.... a", "..../..3./..../.... c"]
    found = compare({"greedy": two("greedy"), "random": two("random")}, "quarto", "greedy", 1200, positions=positions)
    low, high = found.differences[0].interval
    assert 0.4 < low < high < 0.55
    fixed = compare({"same": two("pretrained")}, "quarto", "pretrained", 120, positions=positions).groups[0]
    assert fixed.interval == (0, 1)


def test_runs_that_win_every_game_still_get_a_margin():
    assert seed_margin(np.ones((3, 100))) > 0.02


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    small = {"n_envs": 64, "evaluations": 2, "eval_games": 4, "eval_against": "greedy"}
    for seed in range(3):
        train("quarto", folder / f"a-{seed}", steps=1000, seed=seed, init="pretrained-v0", learning_rate=1e-5, **small)
        train("quarto", folder / f"&copy;-{seed}", steps=1000, seed=seed, network="mlp", **small)
    return folder


@pytest.mark.slow
def test_a_real_lead_is_told_from_noise(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(runs)
    arguments = ("compare", "a-*", "&copy;-*", "&copy;-[01]", "a-0", "--against", "greedy", "--games", 100)
    found = json.loads(run_here(*arguments, "--json", "--report", tmp_path / "page.html").stdout)
    scores = [evaluate(f"a-{seed}", against="greedy", games=100).results[0].score for seed in range(3)]
    group = found["groups"][0]
    assert (group["runs"], group["score"]) == (["a-0", "a-1", "a-2"], pytest.approx(np.mean(scores)))
    assert group["interval"][0] < group["score"] < group["interval"][1]
    assert found["groups"][3]["interval"] is None
    verdicts = {(each["a"], each["b"]): each["within_noise"] for each in found["differences"]}
    assert [verdicts[pair] for pair in (("a-*", "&copy;-*"), ("&copy;-*", "&copy;-[01]"), ("a-*", "a-0"))] == [
        False,
        True,
        None,
    ]

    text, page = run_here(*arguments).stdout, (tmp_path / "page.html").read_text("utf-8")
    for words in ("a-* is better", "within noise", "One run gives no interval over seeds"):
        assert words in text
    curves = page.partition("Learning curves")[2]
    assert all(f">{name}</li>" in curves for name in ("a-*", "&amp;copy;-*", "a-0"))
    assert re.search(">network</td><td[^>]*>symmetric</td><td[^>]*>mlp</td>", page)
    assert ">gamma</td>" not in page
    assert "&copy;" not in page


def test_groups_may_be_named_lists_of_any_agents():
    found = compare({"good": ["careful", "mcts@20"], "bad": ["random", "random"]}, "quarto", "greedy", 20)
    assert [(group.name, len(group.runs)) for group in found.groups] == [("good", 2), ("bad", 1)]
    assert found.differences[0].difference > 0.5


def test_runs_that_are_no_separate_seeds_are_refused(runs, tmp_path, monkeypatch):
    def stop(run):
        run.interrupted = True

    monkeypatch.chdir(shutil.copytree(runs, tmp_path / "runs"))
    for steps in (1, 100):
        train("quarto", f"same-{steps}", steps=steps, n_envs=4, eval_games=2)
        shutil.copy(f"same-{steps}/last.safetensors", f"copied-{steps}")
    train("quarto", "a-3", steps=1000, seed=3, n_envs=4, eval_games=2, progress=stop)
    causes = {
        "same-*": "share the seed 0",
        "copied-*": "share the seed 0",
        "a-0,a-0/last.safetensors": "come from one run",
        "a-0,a-0@2": "come from one run",
        "a-*": "a-3 is an unfinished run",
    }
    for group, cause in causes.items():
        assert_refused(run_here("compare", group, "--against", "random", "--games", 4), cause)
    same_step = [f"{run}/checkpoints/step-000000000000.safetensors" for run in ("a-0", "a-3")]
    assert compare([same_step], against="random", games=4).groups[0].interval


@pytest.mark.parametrize("seed", [None, 1])
def test_the_zips_of_one_sb3_run_are_no_seeds(tmp_path, seed):
    def new_model(seed):
        return MaskablePPO("MlpPolicy", VersusVecEnv("quarto", 2, "random"), n_steps=4, batch_size=8, seed=seed)

    new_model(seed).learn(32, CheckpointCallback(8, tmp_path, "callback"))
    for reset in (False, True):
        model = new_model(seed)
        for stage in range(2):
            model.learn(8, reset_num_timesteps=reset).save(tmp_path / f"loop{reset:d}_{stage}")
    for run in range(2):
        new_model(seed and seed + run).learn(16).save(tmp_path / f"separate_{run}")
    for group in ("callback", "loop0", "loop1"):
        assert_refused(run_here("compare", tmp_path / f"{group}_*", "--games", 4), "not two seeds", "each run")
    assert compare(str(tmp_path / "separate_*"), against="random", games=4).groups[0].interval


def test_fine_tunes_are_told_how_to_show_their_seeds(tmp_path):
    env = VersusVecEnv("quarto", 2, "random")
    MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=8, seed=1).learn(8).save(base := tmp_path / "base")
    for seed in (11, 12):
        model = MaskablePPO.load(base, env)
        model.set_random_seed(seed)
        model.learn(8).save(tmp_path / f"hidden_{seed}")
        MaskablePPO.load(base, env, seed=seed).learn(8).save(tmp_path / f"shown_{seed}")
    assert_refused(run_here("compare", tmp_path / "hidden_*", "--games", 4), "seed=N", "load()")
    assert compare(str(tmp_path / "shown_*"), against="random", games=4).groups[0].interval


def test_a_stored_export_knows_its_original_and_older_ones_only_their_copies(tmp_path):
    original, old, new = (FIXTURES / name for name in ("maskable-ppo-0.3.0.zip", "export-v1.onnx", "export-v2.onnx"))
    with pytest.raises(fourfold.FourfoldError, match="not two seeds"):
        compare([[original, new]], against="random", games=4)
    with pytest.raises(fourfold.FourfoldError, match="the same weights"):
        compare([[old, shutil.copy(old, tmp_path)]], against="random", games=4)
    assert compare([[old, new]], against="random", games=4).groups[0].interval


@pytest.mark.slow
def test_exports_are_judged_as_their_originals(runs, tmp_path, monkeypatch):
    def stop(run):
        run.interrupted = True

    monkeypatch.chdir(tmp_path)
    model = MaskablePPO("MlpPolicy", VersusVecEnv("quarto", 2, "random"), n_steps=4, batch_size=8)
    model.learn(32, CheckpointCallback(8, ".", "sb3"))
    train("quarto", "killed", steps=1000, seed=3, network="mlp", n_envs=4, eval_games=2, progress=stop)
    originals = {
        "early": "sb3_16_steps.zip",
        "late": "sb3_32_steps.zip",
        "first": runs / "&copy;-0/checkpoints/step-000000000000.safetensors",
        "last": runs / "&copy;-0/last.safetensors",
        "other": runs / "&copy;-1",
        "killed": "killed",
    }
    for name, original in originals.items():
        export(original, f"{name}.onnx")
    causes = {
        "early.onnx,late.onnx": "one call of learn()",
        "first.onnx,last.onnx": "share the seed 0",
        "killed.onnx,last.onnx": "killed.onnx is an unfinished run",
    }
    for group, cause in causes.items():
        assert_refused(run_here("compare", group, "--games", 4), cause)
    assert compare("last.onnx,other.onnx,late.onnx", against="random", games=4).groups[0].interval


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


def test_every_output_names_the_checkpoints_and_a_run_in_two_groups(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(runs)
    arguments = ("compare", "a-*", "a-0/last.safetensors,a-1/last.safetensors", "--against", "random", "--games", 4)
    printed = run_here(*arguments, "--json", "--report", tmp_path / "page.html").stdout
    assert json.loads(printed)["groups"][1]["checkpoints"][0] == {
        "file": str(Path("a-0/last.safetensors")),
        "steps": 1024,
    }
    for output in (printed, run_here(*arguments).stdout, (tmp_path / "page.html").read_text("utf-8")):
        assert "is in both a-*" in output
        assert "best.safetensors" in output


def test_a_band_keeps_its_width_where_curves_cross_and_a_search_has_no_curve(runs, tmp_path):
    for seed, scores in enumerate([(0.2, 0.8), (0.8, 0.2)]):
        folder = shutil.copytree(runs / f"a-{seed}", tmp_path / f"x-{seed}")
        (folder / "metrics.csv").write_text("steps,score_greedy\n0,{}\n100,{}\n".format(*scores))
    found = compare({"plain": str(tmp_path / "x-*"), "search": f"{tmp_path}/x-*@2"}, against="greedy", games=4)
    assert list(found.curves) == ["plain"]
    assert min(point.interval[1] - point.interval[0] for point in found.curves["plain"]) > 0.5


def test_a_curve_is_the_mean_where_all_runs_went_and_its_dots_are_what_each_measured(runs, tmp_path):
    logs = [[(0, 0.0), (100, 0.4)], [(0, 0.2), (50, 0.8), (150, 0.4)]]
    for seed, log in enumerate(logs):
        folder = shutil.copytree(runs / f"a-{seed}", tmp_path / f"x-{seed}")
        (folder / "metrics.csv").write_text("steps,score_greedy\n" + "".join(f"{x},{y}\n" for x, y in log))
    found = compare({"x": str(tmp_path / "x-*")}, against="greedy", games=4)
    (chart,) = (section.chart for section in sections_of(found) if section.chart)
    assert [(x, y) for x, y, _ in chart.dots_of("x")] == logs[0] + logs[1]
    assert [(x, round(y, 9)) for x, y, _ in chart.curves["x"]] == [(0, 0.1), (50, 0.5), (100, 0.5)]


def test_one_thread_is_no_other_setting_than_the_default(monkeypatch):
    monkeypatch.setattr(run_logs.layout, "settings", lambda threads: {"algo": "ppo", **threads})
    assert run_logs.differing_settings({"a": [{}, {"threads": 1}], "b": [{}]}) == {}
    assert run_logs.differing_settings({"a": [{}], "b": [{"threads": 2}]}) == {"threads": {"a": ["1"], "b": ["2"]}}
