import csv
import errno
import json
import os
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fourfold
from commands import assert_refused, run_here
from fourfold.agents.specs import parse_agent
from fourfold_lab import evaluate, load_maskable_ppo, train
from fourfold_lab.charts import write_picture
from fourfold_lab.files import HeldError, write_whole
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.network_agent import sample_positions
from fourfold_lab.trainers.runs import RunFolder

SMALL = {"width": 16, "n_envs": 16, "batch_size": 64, "evaluations": 1, "eval_games": 8, "eval_against": "random"}
ALGOS = {
    "ppo": SMALL | {"pool_every": 1, "past_share": 0.5},
    "alphazero": SMALL | {"algo": "alphazero", "num_simulations": 4, "n_epochs": 1},
}
each_algo = pytest.mark.parametrize("settings", ALGOS.values(), ids=ALGOS)


def flags(settings):
    return [part for name, value in settings.items() for part in (f"--{name.replace('_', '-')}", value)]


def interrupt_at(steps):
    def progress(run):
        run.interrupted = run.steps >= steps

    return progress


def weights(path):
    return np.concatenate([array.ravel() for _, array in sorted(read_checkpoint(path).weights.items())])


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "quarto"
    return train("quarto", out, steps=40_000, n_envs=128, evaluations=2, eval_games=50, eval_against="random,greedy")


def test_ppo_learns(learned):
    untrained, *_, last = sorted((learned.path / "checkpoints").iterdir())
    scores = [evaluate(path, against="greedy", games=300, seed=7).results[0].score for path in (untrained, last)]
    assert scores[0] < 0.5
    assert scores[1] > 0.75


def test_alphazero_learns(tmp_path):
    run = train("quarto", tmp_path, algo="alphazero", steps=5000, num_simulations=8, evaluations=1, eval_games=2)
    assert evaluate(run.last, against="greedy", games=300, seed=7).results[0].score > 0.75


def test_a_run_folder_describes_itself(learned, tmp_path, monkeypatch):
    rows = list(csv.DictReader((learned.path / "metrics.csv").read_text().splitlines()))
    assert [int(row["steps"]) for row in rows] == [0, 20_480, 40_960]
    events = EventAccumulator(str(learned.path / "tensorboard")).Reload().Scalars("score/greedy")
    assert [event.value for event in events] == pytest.approx([float(row["score_greedy"]) for row in rows])
    about = json.loads((learned.path / "run.json").read_text())
    assert (about["game"], about["steps"], about["finished"]) == ("quarto", 40_960, True)
    assert about["versions"]["fourfold"] == fourfold.__version__
    best = max(reversed(rows), key=lambda row: float(row["mean_score"]))
    assert read_checkpoint(learned.best).training["steps"] == int(best["steps"]) == about["best_steps"]
    monkeypatch.setattr("fourfold_lab.trainers.metrics.write_picture", write_picture)
    again = train("quarto", tmp_path, config=learned.path / "settings.toml", steps=0)
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert again.settings.stored() == learned.settings.stored() | {"steps": 0}


def test_eval_all_scores_every_kept_checkpoint(learned):
    result = run_here("eval", learned.path, "--all", "--against", "greedy", "--games", 60, "--json")
    checkpoints = json.loads(result.stdout)["checkpoints"]
    assert [each["steps"] for each in checkpoints] == [0, 20_480, 40_960]
    assert checkpoints[0]["results"][0]["score"] < checkpoints[2]["results"][0]["score"]
    assert (learned.path / "eval.png").read_bytes().startswith(b"\x89PNG")


def test_a_checkpoint_loads_into_maskable_ppo_and_trains_on(learned, tmp_path):
    env = gymnasium.make("fourfold/Quarto-v0", on_illegal="raise")
    model = load_maskable_ppo(learned.path, env, n_steps=64, n_epochs=1, seed=0)
    observations, masks = sample_positions(learned.game, 200)
    own = fourfold.agent(learned.path).evaluate(observations, masks)[0]
    loaded = model.policy.get_distribution(torch.tensor(observations), masks).distribution.probs.detach()
    np.testing.assert_allclose(loaded, own, atol=1e-4)
    before = model.policy.parameters_to_vector()
    model.learn(64).save(tmp_path / "more.zip")
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    assert np.array_equal(
        MaskablePPO.load(tmp_path / "more.zip").policy.parameters_to_vector(), model.policy.parameters_to_vector()
    )
    assert evaluate(tmp_path / "more.zip", against="random", games=50).results[0].score > 0.9
    with pytest.raises(fourfold.FourfoldError, match="is for quarto-v0"):
        load_maskable_ppo(learned.path, gymnasium.make("fourfold/UnoQuatro-v0"))


@pytest.mark.slow
@each_algo
def test_the_same_seed_and_steps_give_the_same_weights(tmp_path, settings):
    """Runs that begin from one checkpoint can differ only if the seed also reaches the games and the learning."""
    first, again = (train("uno-quatro", tmp_path / name, steps=300, seed=1, players=3, **settings) for name in "ab")
    untrained = min((first.path / "checkpoints").iterdir())
    other = train("uno-quatro", tmp_path / "c", init=untrained, steps=300, seed=2, **settings)
    assert np.array_equal(weights(first.last), weights(again.last))
    assert not np.array_equal(weights(first.last), weights(untrained))
    assert not np.array_equal(weights(first.last), weights(other.last))
    fresh = train("uno-quatro", tmp_path / "d", steps=0, seed=2, players=3, **settings)
    assert not np.array_equal(weights(fresh.last), weights(untrained))


@each_algo
def test_resume_continues_the_optimiser_the_pool_and_the_budget(tmp_path, settings):
    first = train("quarto", tmp_path, steps=1200, progress=interrupt_at(500), **settings)
    assert 500 <= first.steps < 1200
    assert first.history[-1]["steps"] == first.steps
    before = read_checkpoint(tmp_path / "resume.safetensors").trainer_state
    seen = []
    second = train("quarto", tmp_path, resume=True, progress=lambda run: seen.append((run.steps, run.seconds)))
    assert seen[0][0] == first.steps
    assert seen[0][1] >= first.seconds
    assert second.steps >= 1200
    after = read_checkpoint(tmp_path / "resume.safetensors").trainer_state
    updates = [float(state["optimiser/0/step"]) for state in (before, after)]
    assert updates[1] / updates[0] == pytest.approx(second.steps / first.steps, rel=0.25)
    memory = next(name for name in before if name.startswith(("pool/", "buffer/")))
    assert len(after[memory]) > len(before[memory]) > 1
    assert np.array_equal(after[memory][: len(before[memory])], before[memory])
    assert train("quarto", tmp_path, resume=True).steps == second.steps
    assert train("quarto", tmp_path, resume=True, steps=second.steps + 1).steps > second.steps


def test_against_trains_on_just_that_agent(tmp_path):
    class_file = tmp_path / "counted_opponent.py"
    class_file.write_text(
        "rows = 0\nclass Agent:\n    def __init__(self, game, seed): pass\n"
        "    def act(self, observations, masks):\n        global rows\n        rows += len(masks)\n"
        "        return masks.argmax(axis=1)\n"
    )
    settings = {name: value for name, value in SMALL.items() if name != "eval_against"}
    run = train("quarto", tmp_path / "run", steps=2000, against=f"{class_file}:Agent", **settings)
    assert __import__("counted_opponent").rows > 0.8 * run.steps
    assert [name for name in run.history[0] if name.startswith("score_")] == [f"score_{class_file}:Agent"]


@each_algo
def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path, settings):
    result = run_here(
        "train", "quarto", "--out", tmp_path, "--steps", 50_000, "--learning-rate", 1e25, *flags(settings)
    )
    assert_refused(result, "NaN", "last.safetensors")
    assert evaluate(tmp_path / "last.safetensors", against="random", games=4).results[0].games == 4


def test_a_run_is_never_overwritten_or_shared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        assert run_here("train", "quarto", "--steps", 0, *flags(SMALL)).returncode == 0
    assert sorted(path.name for path in Path("runs").iterdir()) == ["quarto-1", "quarto-2"]
    before = Path("runs/quarto-1/best.safetensors").read_bytes()
    assert_refused(run_here("train", "quarto", "--out", "runs/quarto-1"), "already holds a run", "--resume")
    assert_refused(run_here("train", "quarto", "--out", "runs"), "not an empty folder")
    assert_refused(run_here("train", "uno-quatro", "--out", "runs/quarto-1", "--resume"), "is for quarto-v0")
    assert_refused(run_here("train", "quarto", "--resume", "--width", 8), "quarto-2", "width = 16")
    with RunFolder(Path("runs/quarto-1")) as folder:
        folder.reopen()
        assert_refused(run_here("train", "quarto", "--out", "runs/quarto-1", "--resume"), "another trainer")
    assert Path("runs/quarto-1/best.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("qarto", ["Did you mean 'quarto'"]),
        ("quarto --algo alphazer", ["Did you mean 'alphazero'"]),
        ("quarto --learnig-rate 1", ["--learning-rate"]),
        ("quarto --minutes 1 --steps 5", ["not both"]),
        ("quarto --minutes nan", ["minutes must be a number"]),
        ("quarto --width 99999", ["width must be from 1 to 2,048"]),
        ("quarto --n-envs 60000 --n-steps 60000", ["at most"]),
        ("quarto --num-simulations 8", ["--algo alphazero"]),
        ("quarto --device cuda:99", ["cuda:99"]),
        ("quarto --against gredy", ["Did you mean 'greedy'"]),
        ("quarto --eval-against carful", ["Did you mean 'careful'"]),
        ("quarto --against greedy --against=random", ["--against is given twice", "a,b"]),
        ("quarto --envs 4", ["--n-envs"]),
        ("quarto --resume", ["no run to resume"]),
        ("quarto --config missing.toml", ["missing.toml"]),
        ("uno-quatro --players 1", ["players must be from 2 to 4"]),
    ],
)
def test_mistakes_exit_2_and_leave_no_folder(tmp_path, arguments, words):
    assert_refused(run_here("train", *arguments.split(), "--out", tmp_path / "run"), *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_files_work_as_people_save_them(tmp_path, encoding):
    text = (
        '# café\r\n\r\nGame = "UNO_Quatro"\r\nsteps = 1e4\r\n[Options]\r\nplayers = 3\r\n[ppo]\r\nLearning-Rate = 1\r\n'
    )
    (tmp_path / "run.toml").write_bytes(text.encode(encoding))
    run = train("uno-quatro", tmp_path / "run", config=tmp_path / "run.toml", progress=interrupt_at(0), **SMALL)
    assert (run.game.players, run.settings.steps, run.settings.learning_rate) == (3, 10_000, 1.0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ent_cof = 0.1", "Did you mean 'ent_coef'"),
        ("entropy = 0.1\nent_coef = 0.2", "are the same"),
        ("width = 'wide'", "width must be an integer"),
        ("a = 1\nwidth 64", "line 2"),
        ("seed = 1\n[more]\nSeed = 2", "seed is set twice"),
        ("game = 'uno-quatro'", "is for uno-quatro-v0"),
        ("#" * 2**21, "limit"),
    ],
    ids=range(7),
)
def test_bad_settings_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "run.toml").write_text(text)
    assert_refused(run_here("train", "quarto", "--config", tmp_path / "run.toml"), "run.toml", cause)


def test_flags_override_the_file(tmp_path):
    (tmp_path / "run.toml").write_text("minutes = 60\nseed = 5\ndepth = 3\nnetwork = 'mlp'\n")
    run = train("quarto", tmp_path / "run", config=tmp_path / "run.toml", steps=1, seed=6, baselines="", **SMALL)
    assert (run.settings.minutes, run.settings.seed, run.settings.depth, run.steps) == (None, 6, 3, 256)


def test_a_run_that_ends_before_its_first_evaluation_plays_its_latest_weights(tmp_path, monkeypatch):
    def die(run):
        if run.steps > 1000:
            raise MemoryError

    monkeypatch.setattr("fourfold_lab.trainers.loop.SAVE_SECONDS", 0)
    with pytest.raises(MemoryError):
        train("quarto", out := tmp_path / "run", steps=10**6, progress=die, **SMALL)
    latest, untrained = weights(out / "last.safetensors"), min((out / "checkpoints").iterdir())
    assert not np.array_equal(latest, weights(untrained))
    assert np.array_equal(weights(out / "best.safetensors"), latest)

    shutil.copy(untrained, out / "best.safetensors")  # As version 0.2.0 left it.
    assert np.array_equal(weights(parse_agent(out).checkpoint.path), latest)
    assert np.array_equal(weights(train("quarto", tmp_path / "next", init=out, steps=0, **SMALL).last), latest)


@pytest.mark.parametrize("held", ["best.safetensors", "last.safetensors", "resume.safetensors", "run.json"])
def test_a_run_plays_the_checkpoint_that_it_reports_though_a_file_is_held_open(tmp_path, monkeypatch, held):
    def write_unless_held(path, data):
        if path.name == held and path.exists():
            raise HeldError("held")
        write_whole(path, data)

    monkeypatch.setattr("fourfold_lab.models.checkpoints.write_whole", write_unless_held)
    monkeypatch.setattr("fourfold_lab.trainers.runs.write_whole", write_unless_held)
    run = train("quarto", tmp_path / "run", steps=5000, **SMALL | {"eval_games": 100})
    assert run.best_row["steps"] == run.steps
    for path in (run.best, run.last, parse_agent(run.path).checkpoint.path):
        assert read_checkpoint(path).training["steps"] == run.steps


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_folder_without_locks_takes_one_trainer_at_a_time(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    first = train("quarto", out := tmp_path / "run", steps=1, **SMALL)
    with RunFolder(out) as folder:
        folder.reopen()
        assert_refused(run_here("train", "quarto", "--out", out, "--resume"), "another trainer", "delete")
    assert train("quarto", out, resume=True, steps=first.steps + 1).steps > first.steps


def test_a_quick_run_draws_its_curve_at_the_start_and_at_the_end(tmp_path, monkeypatch):
    drawn = []
    monkeypatch.setattr("fourfold_lab.trainers.metrics._DRAWING_SECONDS", 1000)
    monkeypatch.setattr("fourfold_lab.trainers.metrics.write_picture", lambda _, chart: drawn.append(chart))
    run = train("quarto", tmp_path, steps=64, n_envs=4, n_steps=4, evaluations=4, eval_games=2)
    assert [len(chart.curves["against random"]) for chart in drawn] == [1, len(run.history)] == [1, 5]
