import json
import pickle
import shutil

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fourfold
from commands import assert_refused, run_here
from fourfold_lab import evaluate, train
from fourfold_lab.models.checkpoints import read_checkpoint
from paths import FIXTURES

CHECKPOINT = FIXTURES / "checkpoint-v1-quarto.safetensors"
ANSWERS = json.loads((FIXTURES / "checkpoint-v1-answers.json").read_text())
PRETRAINED = [("quarto", {}), *(("uno-quatro", {"players": players}) for players in (2, 3, 4))]


def stored():
    with safe_open(CHECKPOINT, "numpy") as file:
        return load_file(CHECKPOINT), file.metadata()


def test_metadata_names_the_format_game_and_architecture():
    metadata = stored()[1]
    assert [metadata[key] for key in ("format_version", "game", "game_version", "options")] == [
        "1",
        "quarto",
        "0",
        "{}",
    ]
    assert json.loads(metadata["architecture"]) == {"network": "symmetric", "width": 8, "depth": 2, "features": 1}


@pytest.mark.parametrize("name", ANSWERS)
def test_stored_checkpoints_still_give_their_recorded_answers(name):
    """This pins the computed features too, which the weights depend on."""
    agent = fourfold.agent(FIXTURES / name)
    for position, likeliest, value in ANSWERS[name]:
        step = fourfold.batch(agent.game, 1).reset(position=position)
        priors, values = agent.evaluate(step.observation, step.action_mask)
        assert (priors.max(), values[0, 0]) == pytest.approx((likeliest, value), abs=1e-4)


@pytest.mark.parametrize("algo", ["ppo", "alphazero"])
def test_stored_runs_still_evaluate_and_resume(tmp_path, algo):
    out = shutil.copytree(FIXTURES / f"run-v1-{algo}", tmp_path / "run")
    before = json.loads((out / "run.json").read_text())
    assert evaluate(out, against="random", games=6).results[0].games == 6
    run = train(before["game"], out, resume=True, steps=before["steps"] + 1)
    assert [row["steps"] for row in run.history] == [0, before["steps"], run.steps]
    assert {name: getattr(run.settings, name) for name in before["settings"]} == before["settings"] | {
        "steps": before["steps"] + 1
    }


def edited(**changes):
    def write(path):
        tensors, metadata = stored()
        save_file(tensors, path, {key: value for key, value in (metadata | changes).items() if value is not None})

    return write


def with_tensors(change):
    def write(path):
        tensors, metadata = stored()
        save_file(change(tensors), path, metadata)

    return write


def raw(change):
    return lambda path: path.write_bytes(change(CHECKPOINT.read_bytes()))


def too_large(path):
    with path.open("wb") as file:
        file.truncate(2**31)


class RunsCode:
    def __reduce__(self):
        return pytest.fail, ("a checkpoint ran code",)


def architecture(**changes):
    return json.dumps({"network": "symmetric", "width": 8, "depth": 2} | changes)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "no checkpoint"),
        (lambda path: path.mkdir(), "no run folder"),
        (raw(lambda data: b""), "cut short"),
        (raw(lambda data: data[:100]), "cut short"),
        (raw(lambda data: data[:-1]), "cut short"),
        (raw(lambda data: b"\xff" * 7 + data[7:]), "absurd size"),
        (raw(lambda data: data.replace(b'"shape":[8]', b'"shape":[9]')), "damaged"),
        (raw(lambda data: data[:20] + b"\x00" + data[21:]), "damaged"),
        (raw(lambda data: pickle.dumps(RunsCode())), "not a safetensors file"),
        (too_large, "over the limit"),
        (edited(format=None), "did not write it"),
        (edited(format_version="2"), "newer"),
        (edited(game="chess"), "chess"),
        (edited(game_version="1"), "not version 1"),
        (edited(options="[]"), "options"),
        (edited(options='{"players": 9}'), "players"),
        (edited(architecture=architecture(width=10**12)), "width must be"),
        (edited(architecture=architecture(width=2048, depth=16)), "its architecture declares"),
        (edited(architecture=architecture(features=2)), "features"),
        (edited(architecture=architecture(heads=2)), "architecture"),
        (with_tensors(lambda tensors: tensors | {"head.bias": tensors["head.bias"] * np.nan}), "NaN"),
        (with_tensors(lambda tensors: {k: v for k, v in tensors.items() if k != "head.bias"}), "missing"),
        (with_tensors(lambda tensors: {k: v * 1e30 for k, v in tensors.items()}), "NaN or infinite"),
    ],
)
def test_a_bad_checkpoint_exits_2_with_the_cause(tmp_path, write, cause):
    write(tmp_path / "bad.safetensors")
    assert_refused(run_here("eval", tmp_path / "bad.safetensors", "--games", 2), "bad.safetensors", cause)


def test_a_checkpoint_plays_only_its_own_game_and_table_size():
    uno = FIXTURES / "run-v1-alphazero"
    assert_refused(run_here("eval", CHECKPOINT, "--game", "uno-quatro"), "is for quarto-v0, not uno-quatro-v0")
    assert_refused(run_here("eval", CHECKPOINT, "--against", uno), "is for uno-quatro-v0, not quarto-v0")
    assert_refused(run_here("eval", uno, "--players", 2), "for 3 players, not 2")
    game = evaluate("greedy", against=uno, games=3, max_turns=5).game
    assert (game.players, game.max_turns) == (3, 5)


@pytest.mark.parametrize(("name", "options"), PRETRAINED)
def test_pretrained_agents_beat_careful_and_their_settings_are_valid(name, options, tmp_path):
    from fourfold_lab.models.loading import pretrained_path

    game = fourfold.game(name, **options)
    path = pretrained_path(game)
    assert path.stat().st_size < 2_000_000
    assert evaluate("pretrained", game, "careful", games=720, seed=3).results[0].interval[0] > 1 / game.players
    run = train(name, tmp_path, config=path.with_suffix(".toml"), steps=0, eval_games=2)
    assert (run.game, run.settings.architecture) == (game, read_checkpoint(path).architecture)
