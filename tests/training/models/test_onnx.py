import json
import pickle

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
import own_networks
from commands import assert_refused, run_here
from fourfold_lab import VersusVecEnv, evaluate, export, network, save_checkpoint
from fourfold_lab.models.network_agent import sample_positions
from paths import FIXTURES


def assert_same_answers(exported, original):
    assert exported.game == original.game
    positions = sample_positions(original.game, 77)
    (priors, values), (own_priors, own_values) = exported.evaluate(*positions), original.evaluate(*positions)
    np.testing.assert_allclose(priors, own_priors, atol=1e-4)
    np.testing.assert_allclose(values, own_values.reshape(77, -1)[:, 0], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("own_networks:Net", fourfold.game("uno-quatro", players=3)),
        ("board", fourfold.game("quarto", squares=True)),
        ("board", fourfold.game("uno-quatro", players=4)),
        ("mlp", fourfold.game("quarto")),
    ],
    ids=str,
)
def test_an_exported_checkpoint_plays_the_same_without_trust(tmp_path, name, game):
    save_checkpoint(network(name, game), game, path := tmp_path / "model.safetensors")
    result = run_here("export", path, tmp_path / "model.onnx", "--trust-code")
    assert (result.returncode, result.stderr) == (0, "")
    agent = pickle.loads(pickle.dumps(fourfold.agent(tmp_path / "model.onnx")))
    assert_same_answers(agent, fourfold.agent(path, trust_code=True))
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_an_exported_zip_holds_its_normalisation_and_says_if_it_knew_masks(tmp_path, algorithm):
    env = VecNormalize(VersusVecEnv("uno-quatro", 4, "random", players=3, seed=0))
    arguments = {"buffer_size": 100} if algorithm is DQN else {"n_steps": 16}
    algorithm("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, **arguments).learn(64).save(tmp_path / "model.zip")
    env.save(tmp_path / "env.pkl")
    loading = {"vecnormalize": tmp_path / "env.pkl", "trust_code": True}
    export(tmp_path / "model.zip", tmp_path / "model.onnx", **loading)
    agent = fourfold.agent(tmp_path / "model.onnx")
    assert_same_answers(agent, fourfold.agent(tmp_path / "model.zip", **loading))
    assert (agent.masked_choices is None) == (algorithm is MaskablePPO)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [MaskablePPO, PPO])
def test_a_zip_with_custom_classes_exports_and_then_needs_no_trust(tmp_path, algorithm):
    arguments = {"net_arch": [8], "activation_fn": lambda: torch.nn.ELU(0.3)}
    algorithm("MlpPolicy", VersusVecEnv("quarto", 1), policy_kwargs=arguments).save(path := tmp_path / "model.zip")
    export(path, tmp_path / "model.onnx", trust_code=True)
    assert_same_answers(fourfold.agent(tmp_path / "model.onnx"), fourfold.agent(path, trust_code=True))


@pytest.mark.slow
def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    save_checkpoint(network("own_networks:Net", "quarto"), "quarto", path := tmp_path / "model.safetensors")
    forward = own_networks.Net.forward
    monkeypatch.setattr(
        own_networks.Net,
        "forward",
        lambda net, seen, masks: forward(net, seen * (1 + torch.compiler.is_compiling()), masks),
    )
    assert_refused(run_here("export", path, tmp_path / "model.onnx", "--trust-code"), "answers differently")
    assert not (tmp_path / "model.onnx").exists()


@pytest.mark.parametrize(
    ("name", "file", "cause"),
    [
        ("pretrained", "a.onnx", "features"),
        ("greedy", "a.onnx", "no torch network"),
        ("greedy", "a.zip", "end in .onnx"),
    ],
)
def test_what_cannot_be_exported_is_refused_with_the_reason(tmp_path, name, file, cause):
    assert_refused(run_here("export", name, tmp_path / file, "--game", "quarto"), cause)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_export_plays_and_guides_a_search(version):
    path = FIXTURES / f"export-v{version}.onnx"
    assert_same_answers(fourfold.agent(path), fourfold.agent(FIXTURES / "maskable-ppo-0.3.0.zip"))
    assert_same_answers(fourfold.agent(f"{path}@16").guide, fourfold.agent(path))
    assert evaluate(f"{path}@16", against="random", games=2).results[0].games == 2
    assert_refused(run_here("eval", path, "--game", "uno-quatro"), "is for quarto-v0")


def foreign(path, shape=("n", 155), actions=32, name="observation", fill=0.01, external=None):
    """Write a linear model as any framework might, without metadata or a mask."""
    weights = [
        numpy_helper.from_array(np.full((shape[1], size), fill, np.float32), f"w{size}") for size in (actions, 1)
    ]
    if external:
        path.with_name("weights.bin").write_bytes(weights[1].raw_data)
        onnx.external_data_helper.set_external_data(weights[1], "weights.bin")
        weights[1].ClearField("raw_data")
    nodes = [helper.make_node("Constant", [], ["w1"], value=weights.pop())] if external == "attribute" else []
    nodes += [
        helper.make_node("MatMul", [name, f"w{size}"], [out]) for size, out in ((actions, "logits"), (1, "value"))
    ]
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
    outputs = [helper.make_tensor_value_info(out, TensorProto.FLOAT, None) for out in ("logits", "value")]
    graph = helper.make_graph(nodes, "linear", inputs, outputs, weights)
    path.write_bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()
    )
    return path


def test_a_file_without_metadata_needs_the_game(tmp_path):
    path = foreign(tmp_path / "model.onnx")
    assert_refused(run_here("eval", path), "--game")
    assert json.loads(run_here("eval", path, "--game", "quarto", "--games", 2, "--json").stdout)["game"] == "quarto"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"name": "input"}, "must map"),
        ({"shape": ("n", 154)}, "[n, 155]"),
        ({"shape": (1, 155)}, "for any n"),
        ({"actions": 31}, "logits [1, 32]"),
        ({"fill": np.nan}, "NaN"),
        ({"external": "initializer"}, "other files"),
        ({"external": "attribute"}, "other files"),
    ],
)
def test_a_faulty_file_gets_a_clear_error(tmp_path, monkeypatch, fault, cause):
    monkeypatch.chdir(tmp_path)
    assert_refused(run_here("eval", foreign(tmp_path / "bad.onnx", **fault), "--game", "quarto"), "bad.onnx", cause)


@pytest.mark.parametrize("size", [0, 100, 3000])
def test_a_file_cut_short_gets_a_clear_error(tmp_path, size):
    (tmp_path / "bad.onnx").write_bytes((FIXTURES / "export-v1.onnx").read_bytes()[:size])
    assert_refused(run_here("eval", tmp_path / "bad.onnx", "--game", "quarto"), "bad.onnx")
