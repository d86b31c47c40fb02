"""A user's own network, starting point, opponents and positions."""

import json
import pickle
import random
import shutil
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.summary.writer.record_writer import RecordWriter

import fourfold
import own_networks
from commands import assert_refused, run_here
from fourfold_lab import evaluate, network, save_checkpoint, train
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.network_agent import sample_positions
from fourfold_lab.models.run_layout import logged_scores
from fourfold_lab.trainers.config import TRAINERS
from fourfold_lab.trainers.learner import Matchup
from fourfold_lab.trainers.ppo import PpoSettings
from paths import FIXTURES

SMALL = {"n_envs": 8, "batch_size": 32, "evaluations": 1, "eval_games": 4, "eval_against": "random"}
ALGOS = {"ppo": SMALL, "alphazero": SMALL | {"algo": "alphazero", "num_simulations": 4, "n_epochs": 1}}
each_algo = pytest.mark.parametrize("settings", ALGOS.values(), ids=ALGOS)
NET = "own_networks:Net"


def same_weights(*paths):
    first, second = (read_checkpoint(path).weights for path in paths)
    return all(np.array_equal(first[name], second[name]) for name in first)


class Watcher:
    """An opponent that keeps what it is shown."""

    def __init__(self):
        self.seen = []

    def act(self, observations, masks):
        self.seen += list(observations)
        return masks.argmax(axis=1)


@each_algo
def test_an_own_network_trains_resumes_and_plays_with_trust(tmp_path, settings):
    own_networks.Net.modes.clear()
    generators = pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))
    run, twin = (train("uno-quatro", tmp_path / name, network=NET, steps=200, players=3, **settings) for name in "ab")
    assert pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy())) == generators
    assert own_networks.Net.modes == {(True, True), (False, False)}
    assert same_weights(run.last, twin.last)
    assert read_checkpoint(run.last).weights["module.body.1.num_batches_tracked"] > 0

    resume = ("train", "uno-quatro", "--out", run.path, "--resume", "--steps", run.steps + 1)
    for command in (("eval", f"{run.last}@2", "--games", 3, "--against", "random"), resume):
        assert_refused(run_here(*command), NET, "--trust-code")
        assert run_here(*command, "--trust-code").returncode == 0
    assert read_checkpoint(run.last).training["steps"] > run.steps


@pytest.mark.slow
def test_an_own_network_reaches_workers(tmp_path):
    settings = ALGOS["alphazero"] | {"n_envs": 140, "steps": 1, "network": NET}
    runs = [train("quarto", tmp_path / str(count), workers=count, **settings) for count in (1, 2)]
    assert same_weights(runs[0].last, runs[1].last)
    scores = [evaluate(runs[0].path, against="random", games=600, workers=count, trust_code=True) for count in (1, 2)]
    assert scores[0].results == scores[1].results


def test_opening_a_checkpoint_imports_nothing_without_trust(monkeypatch):
    monkeypatch.delitem(sys.modules, "own_networks")
    with pytest.raises(fourfold.FourfoldError, match="trust"):
        fourfold.agent(FIXTURES / "checkpoint-v1-factory.safetensors")
    assert "own_networks" not in sys.modules
    assert fourfold.agent(FIXTURES / "checkpoint-v1-factory.safetensors", trust_code=True).game.name == "quarto"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("TwoValues", "[[8, 32], [8]], but returned [[8, 32], [8, 2]]"),
        ("OnlyLogits", "must return logits and values"),
        ("NotANumber", "NaN"),
        ("NoMasks", "(observations, action_masks)"),
        ("no_module", "must be a torch module"),
        ("Nett", "Did you mean 'Net'"),
    ],
)
def test_a_faulty_network_is_refused_before_any_file(tmp_path, name, cause):
    assert_refused(run_here("train", "quarto", "--network", f"own_networks:{name}", "--out", tmp_path / "run"), cause)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "cause"), [({"width": 17}, "now has"), ({"activation": torch.nn.Tanh}, "has changed")]
)
def test_a_changed_factory_is_refused(tmp_path, monkeypatch, change, cause):
    save_checkpoint(network(NET, "quarto"), "quarto", path := tmp_path / "own.safetensors")
    monkeypatch.setattr(own_networks.Net, *next(iter(change.items())))
    assert_refused(run_here("eval", path, "--trust-code"), NET, cause)


@pytest.mark.parametrize("name", ["symmetric", "board", "mlp", "pretrained", "own"])
def test_a_module_from_an_own_loop_is_saved_evaluated_and_fine_tuned(tmp_path, name):
    game, path = fourfold.game("quarto"), tmp_path / "own.safetensors"
    module = own_networks.Net(game) if name == "own" else network(name, game)
    observations, masks = sample_positions(game, 16)
    inputs = torch.tensor(observations).float(), torch.tensor(masks)
    module(*inputs)[1].sum().backward()
    torch.optim.SGD(module.parameters(), 0.001).step()
    save_checkpoint(module, game, path, **({"network": NET} if name == "own" else {}))

    logits, values = module.eval()(*inputs)
    priors, seat_values = fourfold.agent(path, trust_code=True).evaluate(observations, masks)
    np.testing.assert_allclose(priors, logits.softmax(dim=1).detach(), atol=1e-4)
    np.testing.assert_allclose(seat_values[:, 0], values.clamp(-1, 1).detach(), atol=1e-4)
    run = train(game, tmp_path / "run", init=path, steps=1, trust_code=True, **SMALL)
    assert same_weights(path, min((run.path / "checkpoints").iterdir()))
    assert not same_weights(path, run.last)


def test_what_could_not_be_opened_is_not_saved(tmp_path):
    game, path = fourfold.game("quarto"), tmp_path / "own.safetensors"
    with pytest.raises(fourfold.FourfoldError, match="module:factory"):
        save_checkpoint(own_networks.Net(game), game, path)
    with pytest.raises(fourfold.FourfoldError, match="not uno-quatro-v0"):
        save_checkpoint(network("mlp", game), "uno-quatro", path)
    with pytest.raises(fourfold.FourfoldError, match="NaN"):
        save_checkpoint(network(NET, game).module, game, path, network="own_networks:NotANumber")
    assert not path.exists()


@pytest.mark.slow
def test_a_chain_of_runs_records_its_origins_and_may_change_trainer_and_players(tmp_path):
    first = train("uno-quatro", tmp_path / "a", init="pretrained", steps=1, **SMALL)
    second = train("uno-quatro", tmp_path / "b", init=first.last, steps=0, players=3, **ALGOS["alphazero"])
    origin = json.loads((second.path / "run.json").read_text())["init"]
    assert (origin["from"], origin["steps"], origin["init"]["from"]) == (str(first.last), first.steps, "pretrained-v1")
    assert np.array_equal(*(read_checkpoint(run.last).weights["head.weight"] for run in (first, second)))
    shutil.rmtree(first.path)
    assert train("uno-quatro", second.path, resume=True, steps=1).origin == origin
    assert train("uno-quatro", tmp_path / "c", init=second.path, steps=0, **SMALL).game.players == 3
    two = train(fourfold.game("uno-quatro"), tmp_path / "d", init=second.path, steps=0, **SMALL)
    assert two.game.players == train("uno-quatro", tmp_path / "e", config=two.path / "settings.toml").game.players == 2
    assert_refused(run_here("train", "uno-quatro", "--init", second.path, "--width", 3), "has width =")
    assert_refused(run_here("train", "quarto", "--init", second.path), "is for uno-quatro-v0")


@pytest.mark.parametrize("form", ["pairs", "mapping", "keyword"])
def test_opponents_may_be_objects_with_weights(tmp_path, form):
    rare, common = Watcher(), Watcher()
    given = {
        "pairs": {"against": [rare, (common, 9)]},
        "mapping": {"against": {rare: 1, common: 9}},
        "keyword": {"against": [rare, common], "against_weights": [1, 9]},
    }[form]
    run = train("quarto", tmp_path, steps=1500, **given, **SMALL)
    assert len(common.seen) > 4 * len(rare.seen) > 0
    with pytest.raises(fourfold.FourfoldError, match="was an object"):
        train("quarto", tmp_path, resume=True)
    assert train("quarto", tmp_path, resume=True, steps=run.steps + 1, **given).steps > run.steps


def test_a_network_opponent_may_sample(tmp_path):
    settings = SMALL | {"against": FIXTURES / "checkpoint-v1-quarto.safetensors", "steps": 100}
    runs = [
        train("quarto", tmp_path / str(i), sample=sample, **settings) for i, sample in enumerate((True, True, False))
    ]
    assert same_weights(runs[0].last, runs[1].last)
    assert not same_weights(runs[0].last, runs[2].last)


def test_every_game_starts_from_the_positions_even_after_their_file_is_gone(tmp_path):
    (tmp_path / "late.csv").write_text("early;late\r\n0.../..../..../.... -;9.3./..e6/d.../.4.a -\r\n")
    watcher = Watcher()
    run = train(
        "quarto", tmp_path / "run", positions=tmp_path / "late.csv", column="late", against=watcher, steps=200, **SMALL
    )
    (tmp_path / "late.csv").unlink()
    watcher.seen.clear()
    train("quarto", run.path, resume=True, against=watcher, steps=run.steps + 200)
    corners = run.game.views(np.array(watcher.seen))["board"][:, :4, 0, 0]
    assert len(corners) > 50
    assert (corners == [1, 0, 0, 1]).all()


def test_alphazero_starts_from_the_positions(tmp_path):
    run = train("quarto", tmp_path, positions=["9.3./..e6/d.../.4.a -"], steps=1, **ALGOS["alphazero"])
    seen = read_checkpoint(tmp_path / "resume.safetensors").trainer_state["buffer/observations"]
    assert (run.game.views(seen)["board"][:, :4, 0, 0] == [1, 0, 0, 1]).all()


def test_edits_to_a_runs_settings_are_obeyed_or_refused(tmp_path):
    run = train("quarto", tmp_path, steps=1, **SMALL)
    file = tmp_path / "settings.toml"
    file.write_text(edited := "# Longer.\n" + file.read_text().replace("\nsteps = 1\n", f"\nsteps = {run.steps + 1}\n"))
    assert train("quarto", tmp_path, resume=True).steps > run.steps
    assert file.read_text() == edited
    file.write_text(edited := edited.replace("batch_size = 32", "batch_size = 16"))
    assert_refused(run_here("train", "quarto", "--out", tmp_path, "--resume"), "batch_size = 32, not 16", "--init")
    assert file.read_text() == edited


def test_a_run_of_version_1_keeps_its_pretrained_opponent(tmp_path):
    out = shutil.copytree(FIXTURES / "released" / "0.1.0" / "run-against-pretrained", tmp_path / "run")
    for _ in range(2):
        run = train(
            "quarto",
            out,
            resume=True,
            against="pretrained",
            steps=read_checkpoint(out / "last.safetensors").training["steps"] + 1,
        )
    assert run.settings.against == ("pretrained-v0",)
    assert all("score_pretrained" in row for row in run.history)
    assert len(EventAccumulator(str(out / "tensorboard")).Reload().Scalars("games")) == 4


@pytest.mark.slow
def test_scores_against_pretrained_keep_their_plain_column(tmp_path):
    settings = SMALL | {"eval_against": "pretrained,pretrained-v0"}
    train("quarto", tmp_path / "run", steps=1, **settings)
    run = train("quarto", tmp_path / "run", resume=True, steps=10_000)
    assert run.settings.eval_against == ("pretrained-v1", "pretrained-v0")
    assert all(row.keys() >= {"score_pretrained", "score_pretrained-v0"} for row in run.history)
    for opponent in ("pretrained-v1", "pretrained-v0"):
        assert len(logged_scores(run.path, opponent)) == len(run.history)
    assert logged_scores(FIXTURES / "released" / "0.1.0" / "run-against-pretrained", "pretrained-v1") == []


def test_an_open_tensorboard_follows_a_resumed_run(tmp_path):
    first = train("quarto", tmp_path, steps=1, **SMALL)
    board = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    second = train("quarto", tmp_path, resume=True, steps=first.steps + 1)
    assert [event.step for event in board.Reload().Scalars("score/random")] == [0, first.steps, second.steps]


@pytest.mark.parametrize("name", ["metrics.csv", "curve.png"])
def test_a_curve_that_cannot_be_written_does_not_end_the_run(tmp_path, caplog, name):
    def block(run):
        if (tmp_path / name).is_file():
            (tmp_path / name).unlink()
            (tmp_path / name).mkdir()

    assert train("quarto", tmp_path, steps=600, progress=block, **SMALL | {"evaluations": 3}).steps >= 600
    assert caplog.text.count("Training goes on") == 1


def test_an_opponent_that_changes_folder_does_not_move_the_run(tmp_path, monkeypatch):
    class Wanderer(Watcher):
        def act(self, *inputs):
            monkeypatch.chdir(tmp_path / "elsewhere")
            return super().act(*inputs)

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    run = train("quarto", "run", against=Wanderer(), steps=1, device="CPU", **SMALL)
    assert read_checkpoint(tmp_path / "run" / "last.safetensors").training["steps"] == run.steps
    assert not list((tmp_path / "elsewhere").iterdir())


def test_an_opponent_that_fails_costs_no_training(tmp_path):
    class Tiring(Watcher):
        def act(self, *inputs):
            if len(self.seen) > 600:
                raise TimeoutError
            return super().act(*inputs)

    with pytest.raises(fourfold.FourfoldError, match="TimeoutError"):
        train("quarto", tmp_path, against=Tiring(), steps=10**6, **SMALL)
    assert read_checkpoint(tmp_path / "last.safetensors").training["steps"] > 300


@pytest.mark.parametrize("count", [3, 40])
def test_scoring_from_positions_keeps_to_eval_games(tmp_path, monkeypatch, count):
    played = []

    def noting(*arguments, **keywords):
        played.append(evaluate(*arguments, **keywords))
        return played[-1]

    monkeypatch.setattr("fourfold_lab.trainers.loop.evaluate", noting)
    positions = [f"{first:x}.../..../..../.... {second:x}" for first in range(8) for second in range(8, 13)][:count]
    train("quarto", tmp_path, steps=1, n_envs=4, eval_games=20, eval_against="random", positions=positions)
    assert [each.results[0].games for each in played] == [20, 20]
    assert played[0].positions == played[1].positions


@pytest.mark.slow
@pytest.mark.parametrize("wrap", [lambda module: module, torch.nn.DataParallel, torch.compile])
def test_saving_leaves_every_part_in_its_mode_and_sees_through_wrappers(tmp_path, wrap):
    module = network("own_networks:Net", "quarto").module
    for training in (True, False):
        module.train(training).body[1].eval()
        before = [part.training for part in module.modules()]
        save_checkpoint(wrap(module), "quarto", tmp_path / "saved", network="own_networks:Net")
        assert [part.training for part in module.modules()] == before


def test_a_channels_last_network_resumes_with_its_own_moments():
    settings, weights = PpoSettings(network="own_networks:ChannelsLast"), []
    for resumes in (False, True):
        torch.manual_seed(0)
        module = network(settings.network, "quarto")
        learner, inputs = settings.learner(module, Matchup(), 0), (torch.rand(4, 155), torch.ones(4, 32))
        for _ in range(2):
            learner.descend(module(*inputs)[1].square().sum(), 1.0)
            if resumes:
                learner.restore({name: array.copy() for name, array in learner.state().items()})
        weights.append(module.module.convolution.weight)
    assert torch.equal(*weights)


@pytest.mark.parametrize("game", ["quarto", "uno-quatro"])
def test_a_new_trainer_needs_no_tuned_settings(tmp_path, monkeypatch, game):
    monkeypatch.setitem(TRAINERS, "mine", type("Mine", (PpoSettings,), {"algo": "mine"}))
    assert train(game, tmp_path, algo="mine", network="board", steps=1, n_envs=2, eval_games=2).steps > 0


def test_tensorboard_catches_up_after_an_error(tmp_path, monkeypatch):
    failed, write = [], RecordWriter.write

    def full_once(writer, data):
        if b"games" in data and not failed:
            failed.append(writer)
        if writer in failed:
            raise OSError("the disk is full")
        write(writer, data)

    monkeypatch.setattr(RecordWriter, "write", full_once)
    run = train("quarto", tmp_path, steps=200, n_envs=4, eval_games=2, evaluations=2)
    assert failed
    assert len(EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("games")) == len(run.history)


def test_a_folder_that_holds_only_a_file_managers_notes_is_empty(tmp_path):
    (tmp_path / ".DS_Store").write_bytes(b"")
    assert train("quarto", tmp_path, steps=0, eval_games=2).best.exists()


def test_values_may_be_a_column(tmp_path):
    assert train("quarto", tmp_path, network="own_networks:ColumnValues", steps=1, n_envs=4, eval_games=2).steps > 0
