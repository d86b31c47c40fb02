import base64
import functools
import io
import json
import pickle
import random
import zipfile
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import fourfold
from fourfold.agents.mcts.agent import SearchAgent
from fourfold.core.errors import FourfoldError
from fourfold_lab import evaluate, tournament
from fourfold_lab.models import sb3_archive
from paths import FIXTURES

# MaskablePPO("MlpPolicy", Quarto, policy_kwargs={"net_arch": [4]}, seed=0), as sb3-contrib 2.9.2 saved it.
FIXTURE = FIXTURES / "maskable-ppo-0.3.0.zip"
QUARTO, UNO = "fourfold/Quarto-v0", "fourfold/UnoQuatro-v0"


def saved_model(folder, algorithm, env_id=QUARTO, policy="MlpPolicy", **arguments):
    """Save a model whose weights, biases too, are large enough for every layer and activation to matter."""
    extra = {"buffer_size": 1} if algorithm in (DQN, QRDQN) else {}
    model = algorithm(policy, gymnasium.make(env_id), policy_kwargs=arguments, seed=0, **extra)
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter, std=0.3)
    model.save(folder / "model.zip")
    return model, folder / "model.zip"


def positions(game, random_actions):
    batch = fourfold.batch(game, 30, seed=0)
    steps = [batch.reset()]
    for _ in range(12):
        steps.append(batch.step(random_actions(steps[-1].action_mask)))
    return np.concatenate([step.observation for step in steps]), np.concatenate([step.action_mask for step in steps])


def assert_same_moves(agent, model, random_actions):
    observations, masks = positions(agent.game, random_actions)
    moves = agent.act(observations, masks)
    assert masks[np.arange(len(masks)), moves].all()
    if isinstance(model, MaskablePPO):
        assert np.array_equal(moves, model.predict(observations, action_masks=masks, deterministic=True)[0])
        return
    unmasked = model.predict(observations, deterministic=True)[0]
    assert np.array_equal(agent.act(observations, np.ones_like(masks)), unmasked)
    with torch.no_grad():
        tensor = torch.as_tensor(observations)
        is_q = isinstance(model, DQN)
        if isinstance(model, QRDQN):
            scores = model.quantile_net(tensor).mean(dim=1)
        else:
            scores = model.q_net(tensor) if is_q else model.policy.get_distribution(tensor).distribution.logits
    assert np.array_equal(moves, np.where(masks, scores.numpy(), -np.inf).argmax(axis=1))


def edited(folder, settings=None, weights=None, members=None):
    """Copy the fixture, with its settings or weights changed in place by a function, or members replaced."""
    with zipfile.ZipFile(FIXTURE) as source:
        contents = {name: source.read(name) for name in source.namelist()}
    if settings:
        data = json.loads(contents["data"])
        settings(data)
        contents["data"] = json.dumps(data)
    if weights:
        tensors, buffer = torch.load(io.BytesIO(contents["policy.pth"])), io.BytesIO()
        weights(tensors)
        torch.save(tensors, buffer)
        contents["policy.pth"] = buffer.getvalue()
    (folder / "edited.zip").write_bytes(zipped(contents | (members or {})))
    return folder / "edited.zip"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)
    return buffer.getvalue()


def random_state():
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))


@pytest.mark.parametrize(
    ("algorithm", "env_id", "arguments"),
    [
        (MaskablePPO, QUARTO, {}),
        (MaskablePPO, UNO, {"net_arch": {"pi": [32, 16, 8], "vf": [5]}, "activation_fn": nn.ReLU}),
        (MaskablePPO, QUARTO, {"net_arch": []}),
        (MaskablePPO, QUARTO, {"net_arch": [8] * 6, "activation_fn": nn.ELU, "share_features_extractor": False}),
        (MaskablePPO, QUARTO, {"activation_fn": functools.partial(nn.LeakyReLU, 0.4, inplace=True)}),
        (MaskablePPO, QUARTO, {"activation_fn": functools.partial(nn.GELU, approximate="tanh")}),
        (MaskablePPO, QUARTO, {"activation_fn": nn.PReLU, "optimizer_class": torch.optim.AdamW}),
        (MaskablePPO, QUARTO, {"activation_fn": nn.Identity, "net_arch": {"pi": [], "vf": [4]}}),
        (PPO, QUARTO, {"activation_fn": nn.SiLU}),
        (A2C, UNO, {}),
        (DQN, QUARTO, {}),
        (QRDQN, QUARTO, {"n_quantiles": 5}),
        (DQN, UNO, {"net_arch": [16], "activation_fn": nn.Tanh}),
    ],
)
def test_a_stock_zip_plays_as_its_model_does(tmp_path, random_actions, algorithm, env_id, arguments):
    model, path = saved_model(tmp_path, algorithm, env_id, **arguments)
    before = random_state()
    agent = fourfold.agent(path)
    assert random_state() == before
    assert agent.game == model.env.envs[0].unwrapped.game
    assert_same_moves(agent, model, random_actions)


@pytest.mark.parametrize("algorithm", [MaskablePPO, DQN])
def test_evaluate_gives_the_models_values_and_legal_priors(tmp_path, random_actions, algorithm):
    model, path = saved_model(tmp_path, algorithm, net_arch=[4])
    observations, masks = positions("quarto", random_actions)
    priors, values = fourfold.agent(path).evaluate(observations, masks)
    with torch.no_grad():
        tensor = torch.as_tensor(observations)
        outputs = (model.q_net(tensor) if algorithm is DQN else model.policy.predict_values(tensor)).numpy()
    expected = np.where(masks, outputs, -np.inf).max(axis=1)
    assert np.allclose(values, expected.clip(-1, 1), atol=1e-5)
    assert np.allclose((priors * masks).sum(axis=1), 1, atol=1e-5)


def test_a_zip_works_wherever_an_agent_is_named():
    assert evaluate(FIXTURE, against="random", games=20).results[0].games == 20
    assert tournament(["random", str(FIXTURE.with_suffix(""))], games=20).game.name == "quarto"
    assert gymnasium.make(QUARTO, opponent=str(FIXTURE), seat=1).reset(seed=0)[1]["action_mask"].sum() == 14


def test_a_zip_guides_a_search(random_actions):
    inputs = positions("quarto", random_actions)
    plain, searching = (fourfold.agent(f"{FIXTURE}{simulations}", seed=0) for simulations in ("", "@2"))
    by_hand = SearchAgent(plain.game, 2, plain, 0)
    assert np.array_equal(searching.evaluate(*inputs)[1], by_hand.evaluate(*inputs)[1])


def test_sampling_follows_the_agents_own_seed(random_actions):
    inputs, before = positions("quarto", random_actions), random_state()
    first, again, other = (fourfold.agent(FIXTURE, seed=seed, sample=True).act(*inputs) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert random_state() == before


def test_a_zip_knows_how_many_players_it_trained_with(tmp_path):
    env = gymnasium.make(UNO, players=3, opponent="random")
    MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1).learn(4).save(tmp_path / "three")
    assert fourfold.agent(tmp_path / "three.zip").game.players == 3
    assert evaluate(tmp_path / "three.zip", against="random", games=4, players=4).game.players == 4


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    witness = Touch(tmp_path / "ran")

    def plant(data):
        for name, value in data.items():
            if isinstance(value, dict) and name != "policy_class":
                value[":serialized:"] = base64.b64encode(pickle.dumps(witness)).decode()

    assert fourfold.agent(edited(tmp_path, settings=plant)).game.name == "quarto"
    with pytest.raises(FourfoldError, match="more than tensors"):
        fourfold.agent(edited(tmp_path, weights=lambda tensors: tensors.update(extra=witness)))
    assert not witness.path.exists()


class Narrow(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 8)
        self.layer = nn.Linear(space.shape[0], 8)

    def forward(self, observations):
        return self.layer(observations).sin()


class OwnPolicy(MaskableActorCriticPolicy):
    pass


class Tanh(nn.Module):
    def forward(self, values):
        return -values


@pytest.mark.parametrize(
    ("algorithm", "arguments", "reason"),
    [
        (MaskablePPO, {"features_extractor_class": Narrow}, "extractor.*Narrow"),
        (PPO, {"features_extractor_class": Narrow, "share_features_extractor": False}, "extractor.*Narrow"),
        (MaskablePPO, {"policy": OwnPolicy}, "policy class"),
        (QRDQN, {"features_extractor_class": Narrow, "n_quantiles": 3}, "extractor.*Narrow"),
        (MaskablePPO, {"activation_fn": Tanh}, "activation.*Tanh"),
        (DQN, {"activation_fn": lambda: nn.ELU(0.3)}, "activation.*lambda"),
    ],
)
def test_custom_classes_need_trust(tmp_path, random_actions, algorithm, arguments, reason):
    model, path = saved_model(tmp_path, algorithm, **arguments)
    with pytest.raises(FourfoldError, match=f"{reason}.*--trust-"):
        fourfold.agent(path)
    before = random_state()
    assert_same_moves(fourfold.agent(path, trust_code=True), model, random_actions)
    assert random_state() == before
    assert evaluate(path, against="random", games=2, trust_code=True).game.name == "quarto"


def change(name, value):
    return lambda table: table.update({name: value})


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"members": {"data": None}}, "holds no 'data'"),
        ({"members": {"policy.pth": None}}, "holds no 'policy.pth'"),
        ({"members": {"data": "{"}}, "damaged"),
        ({"members": {"data": "[]"}}, "damaged"),
        ({"members": {"data": "[" * 100_000}}, "damaged"),
        ({"members": {"policy.pth": "text"}}, "damaged"),
        ({"members": {"policy.pth": zipped({"other": "text"})}}, "weights are damaged"),
        ({"settings": change("policy_class", {":serialized:": "@"})}, "policy_class is damaged"),
        ({"settings": change("policy_kwargs", 3)}, "no valid policy_kwargs"),
        ({"settings": change("observation_space", {"_shape": [4]})}, r"shape \[4\]"),
        ({"settings": change("action_space", {"n": 10**30})}, "its actions a space of 1000"),
        ({"weights": change("action_net.bias", torch.full((32,), torch.nan))}, "action_net.bias.* NaN"),
        ({"weights": change("action_net.bias", torch.zeros(31))}, "do not fit"),
        ({"weights": change("action_net.bias", [0.0])}, "plain tensors"),
        ({"weights": change("action_net.weight", torch.zeros(32, 5))}, "does not run"),
        ({"weights": change("action_net.weight", torch.zeros(1).expand(10**6, 10**6))}, "over the limit"),
        ({"weights": lambda tensors: [tensor.fill_(3e38) for tensor in tensors.values()]}, "infinite outputs"),
        ({"weights": lambda tensors: tensors.clear()}, "do not fit"),
    ],
)
def test_a_bad_zip_gets_a_clear_error(tmp_path, edit, cause):
    with pytest.raises(FourfoldError, match=f"edited.zip: .*{cause}"):
        fourfold.agent(edited(tmp_path, **edit))


def test_a_zip_cut_short_anywhere_gets_a_clear_error(tmp_path):
    data = FIXTURE.read_bytes()
    for size in range(0, len(data) - 1, len(data) // 20):
        (tmp_path / "short.zip").write_bytes(data[:size])
        with pytest.raises(FourfoldError, match=r"short\.zip"):
            fourfold.agent(tmp_path / "short.zip")


@pytest.mark.parametrize("nested", [False, True])
def test_a_zip_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch, nested):
    monkeypatch.setattr(sb3_archive.limits, "MAX_CHECKPOINT_BYTES", 2**20)
    zeros = bytes(2**21)
    with pytest.raises(FourfoldError, match="unpacks to 2 MB"):
        fourfold.agent(edited(tmp_path, members={"policy.pth": zipped({"data/0": zeros}) if nested else zeros}))


def test_a_zip_of_the_other_game_is_refused():
    with pytest.raises(FourfoldError, match="is for quarto-v0, not uno-quatro-v0"):
        evaluate(FIXTURE, "uno-quatro")
