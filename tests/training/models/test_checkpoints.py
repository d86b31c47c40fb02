import json
import pickle
import shlex
import shutil
import socket
from pathlib import PurePosixPath

import gymnasium
import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fourfold
from commands import assert_refused, run_here
from fourfold.agents.specs import parse_agent
from fourfold_lab import evaluate, network, save_checkpoint, train
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.models.network_agent import NetworkAgent, sample_positions
from fourfold_lab.models.networks import restored_network
from paths import FIXTURES

RELEASED = FIXTURES / "released" / "0.1.0"
CHECKPOINT = FIXTURES / "checkpoint-v1-quarto.safetensors"
ANSWERS = json.loads((FIXTURES / "checkpoint-v1-answers.json").read_text())
PRETRAINED = [
    ("quarto", {}),
    ("quarto", {"squares": True}),
    *(("uno-quatro", {"players": players}) for players in (2, 3, 4)),
]


def stored():
    with safe_open(CHECKPOINT, "numpy") as file:
        return load_file(CHECKPOINT), file.metadata()


def test_metadata_names_the_format_game_and_architecture(tmp_path):
    save_checkpoint(network("symmetric", "quarto", width=8), "quarto", tmp_path / "new")
    with safe_open(tmp_path / "new", "numpy") as file:
        metadata = file.metadata()
    assert [metadata[key] for key in ("format_version", "game", "game_version")] == ["1", "quarto", "0"]
    assert json.loads(metadata["options"]) == {"squares": False}
    assert json.loads(metadata["architecture"]) == {"network": "symmetric", "width": 8, "depth": 2, "features": 1}


@pytest.mark.both_builds
@pytest.mark.parametrize("name", ANSWERS)
def test_stored_checkpoints_still_give_their_recorded_answers(name):
    """This pins the computed features too, which the weights depend on."""
    agent = fourfold.agent(FIXTURES / name)
    for position, likeliest, value in ANSWERS[name]:
        step = fourfold.batch(agent.game, 1).reset(position=position)
        priors, values = agent.evaluate(step.observation, step.action_mask)
        assert (priors.max(), values[0, 0]) == pytest.approx((likeliest, value), abs=1e-4)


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
        (raw(lambda data: b"\xff" * 7 + data[7:]), "damaged"),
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
        (edited(architecture=architecture(features=3)), "features"),
        (edited(architecture=architecture(heads=2)), "architecture"),
        (with_tensors(lambda tensors: tensors | {"head.bias": tensors["head.bias"] * np.nan}), "NaN"),
        (with_tensors(lambda tensors: {k: v for k, v in tensors.items() if k != "head.bias"}), "missing"),
        (with_tensors(lambda tensors: {k: v * 1e30 for k, v in tensors.items()}), "NaN or infinite"),
    ],
)
def test_a_bad_checkpoint_exits_2_with_the_cause(tmp_path, write, cause):
    write(tmp_path / "bad.safetensors")
    assert_refused(run_here("eval", tmp_path / "bad.safetensors", "--games", 2), "bad.safetensors", cause)


def test_the_way_to_another_number_of_players_is_named_and_works(tmp_path):
    run = shutil.copytree(RELEASED / "run-ppo", tmp_path / "my run")
    assert_refused(refusal := run_here("eval", run, "--players", 4), "fourfold train uno-quatro --init")
    command = shlex.split(refusal.stderr.rpartition("fourfold ")[2])
    assert (
        run_here(*command, "--steps", 1, "--n-envs", 4, "--eval-games", 4, "--out", tmp_path / "four").returncode == 0
    )
    assert evaluate(tmp_path / "four", against="random", games=4).game.players == 4


@pytest.mark.parametrize(
    "url",
    [
        "https://models.invalid/model.zip",
        "https://models.invalid/model.zip?download=true",
        "https://models.invalid/agent.py:make",
        "hf://someone/model@main",
        "s3://bucket/run@100",
    ],
)
def test_a_url_is_to_be_downloaded_first(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("getaddrinfo", "socket"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was used"))
    for command in (
        ("eval", url),
        ("eval", url, "--all"),
        ("eval", "greedy", "--game", "quarto", "--against", url),
        ("tournament", url, "random"),
        ("compare", url),
        ("train", "quarto", "--init", url),
    ):
        assert_refused(run_here(*command), "is a URL", "download it first")
    with pytest.raises(fourfold.FourfoldError, match="download it first"):
        fourfold.agent(PurePosixPath(url))


def test_an_agent_takes_the_games_options():
    assert fourfold.agent("pretrained", "uno-quatro", players=3).game == fourfold.game("uno-quatro", players=3)
    with pytest.raises(fourfold.FourfoldError, match="Did you mean 'players'"):
        fourfold.agent("greedy", "uno-quatro", player=3)


def test_a_checkpoint_plays_only_its_own_game_and_table_size():
    uno = RELEASED / "run-ppo"
    assert_refused(run_here("eval", CHECKPOINT, "--game", "uno-quatro"), "is for quarto-v0, not uno-quatro-v0")
    assert_refused(run_here("eval", CHECKPOINT, "--against", uno), "is for uno-quatro-v0, not quarto-v0")
    assert_refused(run_here("eval", uno, "--players", 2), "for 3 players, not 2")
    game = evaluate("greedy", against=uno, games=3, max_turns=5).game
    assert (game.players, game.max_turns) == (3, 5)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "options"), PRETRAINED)
def test_pretrained_agents_beat_careful_and_their_settings_are_valid(name, options, tmp_path):
    game = fourfold.game(name, **options)
    path = stored_checkpoint("pretrained", game, False).path
    assert path.stat().st_size < 2_000_000
    assert evaluate("pretrained", game, "careful", games=720, seed=3).results[0].interval[0] > 1 / game.players
    run = train(name, tmp_path, config=path.with_suffix(".toml"), init=path, steps=0, eval_games=2)
    assert (run.game, run.settings.architecture) == (game, read_checkpoint(path).architecture)


@pytest.mark.parametrize("game", ["quarto", "uno-quatro"])
@pytest.mark.parametrize("name", ["pretrained", "pretrained-v0"])
def test_numpy_answers_as_torch_does(name, game):
    in_numpy = fourfold.agent(name, game)
    in_torch = NetworkAgent(restored_network(stored_checkpoint(name, in_numpy.game, False)))
    assert not isinstance(in_numpy.network, torch.nn.Module)
    positions = sample_positions(in_numpy.game, 300)
    for found, expected in zip(in_numpy.evaluate(*positions), in_torch.evaluate(*positions), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_results_name_the_pretrained_version():
    evaluation = evaluate("Pretrained@2", "quarto", "pretrained,pretrained-v0", games=2)
    names = [evaluation.agent, *(result.opponent for result in evaluation.results)]
    assert names == ["pretrained-v1@2", "pretrained-v1", "pretrained-v0"]
    assert_refused(run_here("eval", "pretrained-v9", "--game", "quarto"), "newest")


@pytest.mark.parametrize("players", [2, 3])
def test_values_that_ppo_never_trained_are_not_shown(players):
    agent = fourfold.agent("pretrained-v0", fourfold.game("uno-quatro", players=players))
    values = agent.evaluate(*sample_positions(agent.game, 50))[1]
    assert values[:, 0].std() > 0.1
    np.testing.assert_allclose(values[:, 1:], -values[:, :1].repeat(players - 1, axis=1) / (players - 1), atol=1e-6)


def test_a_run_without_its_best_file_plays_the_same_weights_and_resuming_restores_it(tmp_path):
    out = shutil.copytree(RELEASED / "run-alphazero", tmp_path / "run")
    best = read_checkpoint(out / "best.safetensors").training["steps"]
    (out / "best.safetensors").unlink()
    assert parse_agent(out).checkpoint.training["steps"] == best
    train("quarto", out, resume=True)
    assert read_checkpoint(out / "best.safetensors").training["steps"] == best


@pytest.mark.parametrize("name", [r"C:\runs\model", "C:/runs/model", r"runs\model"])
def test_a_missing_windows_path_is_not_taken_for_a_factory(name):
    assert_refused(run_here("eval", name), "there is no checkpoint")


def test_models_of_different_options_need_the_flag(tmp_path, caplog):
    game = fourfold.game("quarto", squares=True)
    save_checkpoint(network("mlp", game, width=4), game, squares := tmp_path / "squares.safetensors")
    assert evaluate(squares, "quarto", "random", games=2).game == game
    assert_refused(run_here("eval", squares, "--against", CHECKPOINT), "different squares", "--squares")
    assert evaluate(squares, against=CHECKPOINT, games=2, squares=True).game == game
    assert "was trained on quarto-v0, and now plays quarto-v0 (squares=True)" in caplog.text


def test_the_device_may_be_in_capitals():
    assert evaluate(FIXTURES / "checkpoint-v1-mlp.safetensors", against="random", games=6, device="CPU").results


@pytest.mark.parametrize("name", ["careful", "perfect", "pretrained-v0"])
def test_an_agent_object_never_plays_by_other_rules(name):
    agent = fourfold.agent(name, "quarto")
    with pytest.raises(fourfold.FourfoldError, match="wrong rules"):
        evaluate(agent, "quarto", games=2, squares=True)
    with pytest.raises(fourfold.FourfoldError, match="wrong rules"):
        gymnasium.make("fourfold/Quarto-v0", squares=True, opponent=agent)


def test_a_saved_checkpoint_takes_the_games_options_and_replaces_only_its_own_kind(tmp_path):
    squares, module = fourfold.game("quarto", squares=True), network("mlp", "quarto", width=4)
    for _ in range(2):
        save_checkpoint(module, squares, tmp_path / "own.safetensors")
    assert fourfold.agent(f"{tmp_path}/own.safetensors@2", "quarto").game == squares
    save_file({"a": np.zeros(1)}, tmp_path / "other.safetensors")
    for path in (tmp_path / "other.safetensors", shutil.copy(RELEASED / "run-alphazero/resume.safetensors", tmp_path)):
        with pytest.raises(fourfold.FourfoldError, match="left as it is"):
            save_checkpoint(module, "quarto", path)


def test_the_default_plot_of_eval_all_replaces_no_other_file(tmp_path):
    out = shutil.copytree(RELEASED / "run-alphazero", tmp_path / "run")
    result = run_here("eval", out, "--all", "--against", "random", "--games", 2, "--record", out / "eval.png")
    assert (result.returncode, "step 37" in result.stdout) == (2, True)
    assert (out / "eval.png").read_text().count("fourfold-game") == 4
