"""A folder of SB3's callbacks or of rl-zoo is one run, or is refused."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
from commands import assert_refused, run_here
from fourfold_lab import VersusVecEnv, compare, evaluate, tournament
from fourfold_lab.evaluation.records import read_records
from fourfold_lab.models.network_agent import sample_positions

QUICK = {"n_steps": 8, "batch_size": 64, "n_epochs": 1, "policy_kwargs": {"net_arch": [8]}}
FEW = ("--against", "random", "--games", 4)
ZOO = "fourfold-Quarto-v0"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fourfold_lab.cli.output.write_picture", lambda path, _: path.write_text("<svg>"))


def games(**options):
    return VersusVecEnv("quarto", 8, "random", **options)


def learned(folder, steps=192, every=64, seed=1, env=None, prefix="rl_model", statistics=True):
    saving = CheckpointCallback(every // 8, folder, prefix, save_vecnormalize=statistics)
    return MaskablePPO("MlpPolicy", env or games(), seed=seed, **QUICK).learn(steps, saving)


def zoo_run(folder, steps=192, every=64, seed=1, env=None):
    """Write the files that rl-zoo's train script does."""
    model = learned(folder, steps, every, seed, env, statistics=False)
    Path(folder, ZOO).mkdir()
    Path(folder, ZOO, "config.yml").touch()
    shutil.copy(Path(folder, f"rl_model_{every}_steps.zip"), Path(folder, "best_model.zip"))
    model.save(Path(folder, ZOO + ".zip"))
    if env:
        env.save(Path(folder, ZOO, "vecnormalize.pkl"))
    return model


def printed(*arguments):
    result = run_here(*arguments, *FEW, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def curve(*arguments):
    return [(each["steps"], Path(each["agent"]).name) for each in printed("eval", *arguments, "--all")["checkpoints"]]


def priors(agent, **options):
    made = fourfold.agent(agent, **options)
    return made.evaluate(*sample_positions(made.game, 20))[0]


def test_the_curve_is_in_the_order_of_each_zips_own_steps():
    learned("run")
    assert curve("run") == [(steps, f"rl_model_{steps}_steps.zip") for steps in (64, 128, 192)]
    Path("run/rl_model_64_steps.zip").rename("run/rl_model_999_steps.zip")
    assert [steps for steps, _ in curve("run")] == [64, 128, 192]
    assert curve("run@2")[0] == (64, "rl_model_999_steps.zip@2")
    assert printed("eval", "run")["checkpoint"] == {"file": str(Path("run/rl_model_192_steps.zip")), "steps": 192}
    assert Path("run/eval.png").exists()


def test_each_point_of_the_curve_is_that_zips_own_score():
    learned("run")
    assert (
        run_here("eval", "run", "--all", "--against", "random,greedy", "--games", 60, "--csv", "c.csv").returncode == 0
    )
    with Path("c.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["steps"], row["opponent"]) for row in rows[1:3]] == [("64", "greedy"), ("128", "random")]
    assert len(rows) == 6
    for row in rows:
        assert float(row["score"]) == evaluate(row["agent"], against=row["opponent"], games=60).results[0].score


def test_an_eval_callbacks_folder_is_its_best_model():
    best = MaskableEvalCallback(games(), eval_freq=8, n_eval_episodes=8, best_model_save_path="run", log_path="run")
    MaskablePPO("MlpPolicy", games(), **QUICK).learn(128, best).save("run/final")
    assert printed("eval", "run")["agent"] == str(Path("run/best_model.zip"))
    assert np.array_equal(priors("run"), priors("run/best_model.zip"))
    assert curve("run")[-1] == (128, "final.zip")


def test_rl_zoos_folder_has_each_step_once_and_its_parent_points_to_it():
    zoo_run(f"ppo/{ZOO}_1")
    names = ["rl_model_64_steps.zip", "rl_model_128_steps.zip", f"{ZOO}.zip"]
    assert curve(f"ppo/{ZOO}_1") == list(zip((64, 128, 192), names, strict=True))
    for flags in ((), ("--all",)):
        assert_refused(run_here("eval", "ppo", *flags), "a folder inside it", f"{ZOO}_1")


def test_every_output_says_which_zip_played():
    learned("run")
    last = "rl_model_192_steps.zip"
    for command in (
        ("eval", "run", *FEW),
        ("eval", "random", "--against", "run@2", "--games", 2),
        ("tournament", "ru*", "random", "--games", 2),
        ("compare", "run", *FEW),
    ):
        assert last in run_here(*command, "--csv", "out.csv", "--report", "out.html").stdout
        assert last in run_here(*command, "--json").stdout
        assert last in Path("out.csv").read_text("utf-8")
        assert last in Path("out.html").read_text("utf-8")
    Path("late.txt").write_text("5cb./12e6/.9ad/.847 f")
    assert last in run_here("grade", "run", "--positions", "late.txt").stdout
    assert last in run_here("exploit", "run", "--games", 2, "--budget", 0, "--record", "games.jsonl").stdout
    assert last in str(read_records("games.jsonl")[0].agents)


def test_a_zip_beside_a_folder_of_its_name_still_plays_and_is_named():
    learned("run").save("run.zip")
    assert printed("eval", "run")["agent"] == "run.zip"
    assert len(curve("run")) == 3


def test_a_run_may_go_on_over_several_calls_of_learn():
    MaskablePPO("MlpPolicy", games(), **QUICK).save("run/start")
    for name in ("z", "y"):
        latest = max(Path("run").iterdir(), key=lambda path: path.stat().st_mtime_ns)
        MaskablePPO.load(latest, games()).learn(64, reset_num_timesteps=False).save(f"run/{name}")
    assert curve("run") == [(0, "start.zip"), (64, "z.zip"), (128, "y.zip")]


def another_branch():
    model = MaskablePPO.load("run/rl_model_64_steps", games())
    model.learn(256, reset_num_timesteps=False).save("run/branch")


def another_algorithm():
    model = PPO("MlpPolicy", games(on_illegal="forfeit"), seed=1, **QUICK)
    model.save("run/plain")


@pytest.mark.parametrize(
    ("add", "cause"),
    [
        (lambda: learned("run", steps=64, prefix="other"), "several prefixes, such as 'other' and 'rl_model'"),
        (lambda: learned("run", steps=64, seed=2), "have the seeds 2 and 1"),
        (lambda: learned("run", steps=64), "counts from step 0, not on from 64"),
        (another_branch, "counts from step 64, not on from 192"),
        (another_algorithm, "different kinds of policy"),
    ],
    ids=["prefix", "seed", "overwritten", "branch", "algorithm"],
)
def test_a_folder_of_several_runs_is_refused_with_the_cause(add, cause):
    learned("run")
    add()
    for command in (("eval", "run"), ("eval", "run", "--all"), ("compare", "run"), ("tournament", "run", "random")):
        assert_refused(run_here(*command), cause, "Name one zip")
    assert printed("eval", "run/rl_model_128_steps.zip")


def test_a_damaged_zip_is_never_passed_over_in_silence_and_other_zips_are():
    learned("run")
    with zipfile.ZipFile("run/source.zip", "w") as source:
        source.writestr("train.py", "")
    Path("run/._rl_model_64_steps.zip").write_text("a Mac's note")
    assert len(curve("run")) == 3

    last = Path("run/rl_model_192_steps.zip")
    last.write_bytes(last.read_bytes()[:100])
    assert_refused(run_here("eval", "run"), "not known", last.name)
    result = run_here("eval", "run", "--all", *FEW, "--json")
    assert result.returncode == 2
    assert [each["steps"] for each in json.loads(result.stdout)["checkpoints"]] == [64, 128]
    assert last.name in result.stderr


def test_in_compare_each_folder_is_one_finished_run():
    for seed in (1, 2):
        learned(f"a-{seed}", steps=256, every=96, seed=seed)
        zoo_run(f"b-{seed}", seed=seed)
    groups = compare(["a-*", "b-*"], against="random", games=4).groups
    assert [[each.steps for each in group.checkpoints] for group in groups] == [[192, 192], [64, 64]]
    assert all(group.interval for group in groups)
    assert_refused(run_here("compare", "a-1,a-1/rl_model_96_steps.zip"), "not two seeds")
    assert_refused(run_here("compare", "a-1,b-1"), "share the seed 1")
    assert "is in both" in printed("compare", "a-*", "a-1,b-2")["warnings"][0]

    Path("a-2/rl_model_192_steps.zip").unlink()
    assert_refused(run_here("compare", "a-*"), "unfinished run, at step 96", "name one zip")
    Path("b-2", f"{ZOO}.zip").unlink()
    Path("b-2/rl_model_192_steps.zip").unlink()
    assert_refused(run_here("compare", "b-*"), "unfinished run, at step 128")
    assert printed("compare", "a-*/rl_model_96_steps.zip")


def test_each_checkpoint_finds_its_own_statistics_and_they_need_trust(caplog):
    for seed in (1, 2):
        model = learned(f"run-{seed}", seed=seed, env=VecNormalize(games()))
    for flags in ((), ("--all",)):
        assert_refused(run_here("eval", "run-1", *flags), "rl_model_vecnormalize_", "pickle", "--trust-code")
    assert len(curve("run-1", "--trust-code")) == 3
    for steps in (64, 192):
        path, statistics = f"run-1/rl_model_{steps}_steps", f"run-1/rl_model_vecnormalize_{steps}_steps.pkl"
        assert np.array_equal(priors(path, trust_code=True), priors(path, vecnormalize=statistics, trust_code=True))
    model.save("run-2/final")
    assert np.array_equal(priors("run-2", trust_code=True), priors(model))
    assert len(tournament(["run-*", "run-1/*_64_steps.zip"], games=2, trust_code=True).ratings) == 3
    assert not caplog.text


def test_statistics_that_are_found_are_checked_like_those_that_are_given():
    for seed in (1, 2):
        learned(f"run-{seed}", seed=seed, env=VecNormalize(games()))
    statistics = "rl_model_vecnormalize_192_steps.pkl"
    Path("run-1", statistics).rename("own.pkl")
    VecNormalize(VersusVecEnv("quarto", 8, squares=True)).save(Path("run-1", statistics))
    assert_refused(run_here("eval", "run-1", "--trust-code"), statistics, "are not those of")
    VecNormalize(games()).save(Path("run-1", statistics))
    assert_refused(run_here("eval", "run-1", "--trust-code"), statistics, "has not learned under")
    assert printed("eval", "run-1", "--trust-code", "--vecnormalize", "own.pkl")


def test_one_file_of_statistics_serves_a_whole_run_with_one_warning():
    model = zoo_run("run", steps=3072, every=1024, env=VecNormalize(games()))
    assert np.array_equal(priors(f"run/{ZOO}", trust_code=True), priors(model))
    found = printed("eval", "run", "--all", "--trust-code")
    assert [each["steps"] for each in found["checkpoints"]] == [1024, 2048, 3072]
    assert ["of another step" in text for text in found["warnings"]] == [True]

    Path("run", ZOO, "vecnormalize.pkl").rename("mine.pkl")
    assert_refused(run_here("eval", "run", "--all", "--trust-code"), "--vecnormalize FILE")
    given = printed("eval", "run", "--all", "--trust-code", "--vecnormalize", "mine.pkl")
    assert given["checkpoints"] == found["checkpoints"]


@pytest.mark.parametrize("name", ["vec_normalize.pkl", "vecnormalize.pkl"])
def test_statistics_that_name_no_zip_count_only_beside_a_single_run(name):
    model = learned("elsewhere", env=(env := VecNormalize(games())))
    model.save("model")
    env.save(name)
    assert np.array_equal(priors("model", trust_code=True), priors(model))
    learned("elsewhere", seed=2).save("other")
    assert_refused(run_here("eval", "model", "--trust-code"), "--vecnormalize FILE")


def test_statistics_never_normalise_for_a_zip_whose_observations_look_raw():
    learned("flat", env=VecNormalize(games(), norm_obs=False))
    assert printed("eval", "flat")

    model = learned("run", env=VecNormalize(games(observation="lookahead"), norm_obs=False))
    assert np.array_equal(priors("run", trust_code=True), priors("run", vecnormalize="none"))
    stale = VecNormalize(model.env.venv)
    learned("earlier", steps=1024, every=1024, env=stale)
    stale.save("run/rl_model_vecnormalize_192_steps.pkl")
    assert_refused(run_here("eval", "run", "--trust-code"), "--vecnormalize none")


def in_a_loop(folder, rounds, seed):
    model = MaskablePPO("MlpPolicy", games(), seed=seed, **QUICK)
    for _ in range(rounds):
        model.learn(64, reset_num_timesteps=False).save(f"{folder}/{model.num_timesteps}.zip")


def test_a_shorter_rerun_into_the_same_folder_is_refused():
    in_a_loop("run", rounds=3, seed=1)
    assert len(curve("run")) == 3
    in_a_loop("run", rounds=1, seed=1)
    assert_refused(run_here("eval", "run", *FEW), "several runs", "other order")


def test_a_loop_of_learn_that_stopped_early_is_no_full_seed():
    for seed, rounds in enumerate((3, 3, 1)):
        in_a_loop(f"run-{seed}", rounds, seed)
    assert printed("compare", "run-[01]")["groups"][0]["interval"]
    assert_refused(run_here("compare", "run-*", *FEW), "run-2 has learned less")


def test_a_best_model_takes_the_statistics_of_its_own_step_before_those_of_the_run():
    learned("run", env=(env := VecNormalize(games())))
    env.save("run/vecnormalize.pkl")
    shutil.copy("run/rl_model_128_steps.zip", "run/best_model.zip")
    assert np.array_equal(priors("run", trust_code=True), priors("run/rl_model_128_steps.zip", trust_code=True))
