"""SB3 models on the other observations, and as agents while they are still in memory."""

import pickle
import random

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
from commands import assert_refused, run_here
from fourfold.agents.specs import parse_agent
from fourfold_lab import BoardPolicy, VersusVecEnv, evaluate, export
from fourfold_lab.models.network_agent import sample_positions

QUICK = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0}


def trained(game, observation, normalised=False, **options):
    env = VersusVecEnv(game, 4, "random", observation=observation, **options)
    return MaskablePPO("MlpPolicy", VecNormalize(env) if normalised else env, **QUICK).learn(64)


def assert_plays_as(agent, model, observation):
    observations, masks = sample_positions(agent.game, 200)
    seen = agent.game.encode(observations, observation)
    seen = model.env.normalize_obs(seen) if model.get_vec_normalize_env() else seen
    assert (
        agent.act(observations, masks) == model.predict(seen, action_masks=masks, deterministic=True)[0]
    ).mean() > 0.99


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("observation", ["flat", "planes", "lookahead"])
def test_a_model_plays_on_its_own_observations_live_and_as_a_zip(tmp_path, observation, normalised):
    model, options = trained("uno-quatro", observation, normalised, players=3), {}
    model.save(tmp_path / "model")
    if normalised:
        model.env.save(tmp_path / "statistics")
        assert_refused(run_here("eval", tmp_path / "model"), "--vecnormalize")
        options = {"vecnormalize": tmp_path / "statistics", "trust_code": True}
    for agent in (fourfold.agent(model), fourfold.agent(tmp_path / "model", **options)):
        assert agent.game.players == 3
        assert_plays_as(pickle.loads(pickle.dumps(agent)), model, observation)


@pytest.mark.slow
@pytest.mark.parametrize(("game", "observation"), [("quarto", "planes"), ("uno-quatro", "lookahead")])
def test_it_exports_and_needs_no_flag(tmp_path, game, observation):
    export(model := trained(game, observation), tmp_path / "model.onnx")
    assert_plays_as(fourfold.agent(tmp_path / "model.onnx"), model, observation)
    assert run_here("eval", f"{tmp_path}/model.onnx@2", "--against", "random", "--games", 2).returncode == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("observation", ["planes", "lookahead"])
def test_sb3s_checker_passes(observation):
    check_env(gymnasium.make("fourfold/Quarto-v0", observation=observation).unwrapped)


@pytest.mark.parametrize("policy", ["MlpPolicy", BoardPolicy])
def test_a_live_model_is_frozen_and_nothing_else_changes(policy):
    env = gymnasium.make("fourfold/Quarto-v0")
    model, positions = MaskablePPO(policy, env, **QUICK | {"batch_size": 8}), sample_positions(env.unwrapped.game, 50)

    def state():
        weights = [tensor.tolist() for tensor in model.policy.state_dict().values()]
        return (
            random.getstate(),
            np.random.get_state()[1].tolist(),
            torch.get_rng_state().tolist(),
            model.policy.training,
            weights,
        )

    before, agent = state(), fourfold.agent(model)
    env.unwrapped.set_opponent(model)
    gymnasium.make("fourfold/Quarto-v0", opponent=model, seat=1).reset()
    assert evaluate(model, against=model, games=4).agent == "MaskablePPO"
    assert state() == before
    priors = agent.evaluate(*positions)[0]
    model.learn(16)
    assert np.array_equal(agent.evaluate(*positions)[0], priors)
    assert not np.array_equal(fourfold.agent(model).evaluate(*positions)[0], priors)


def test_an_untrained_live_model_knows_its_players_and_whether_it_knew_masks():
    model = DQN("MlpPolicy", gymnasium.make("fourfold/UnoQuatro-v0", players=4), buffer_size=1)
    evaluation = evaluate(model, against="random", games=4)
    assert evaluation.game.players == 4
    assert evaluation.results[0].masked_choices.choices > 0


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(
    ("algorithm", "settings"), [(PPO, {"n_steps": 8, "batch_size": 8}), (DQN, {"buffer_size": 99})]
)
def test_lookahead_values_that_look_raw_are_not_taken_for_it(tmp_path, caplog, algorithm, settings, normalised):
    env = VecNormalize(VersusVecEnv("quarto", 8, "random", observation="lookahead"), norm_obs=normalised)
    model = algorithm("MlpPolicy", env, seed=0, **settings).learn(64)
    model.save(tmp_path / "model")
    env.save(tmp_path / "statistics")
    assert parse_agent(tmp_path / "model").archive.is_normalised() is not False
    live, saved = (
        fourfold.agent(model),
        fourfold.agent(tmp_path / "model", vecnormalize=tmp_path / "statistics", trust_code=True),
    )
    positions = sample_positions(live.game, 50)
    assert np.array_equal(live.evaluate(*positions)[0], saved.evaluate(*positions)[0])
    assert "ormalize" not in caplog.text


def test_a_pickle_given_with_a_live_model_still_needs_trust(tmp_path):
    trained("quarto", "flat", normalised=True).save(tmp_path / "model")
    (tmp_path / "statistics").touch()
    with pytest.raises(fourfold.FourfoldError, match="is a pickle"):
        fourfold.agent(MaskablePPO.load(tmp_path / "model"), vecnormalize=tmp_path / "statistics")
    with pytest.raises(fourfold.FourfoldError, match=r"an SB3 model .*, not <class"):
        fourfold.agent(MaskablePPO)


def test_fourfolds_own_policy_asks_for_flat_observations():
    with pytest.raises(fourfold.FourfoldError, match="flat observations"):
        MaskablePPO(BoardPolicy, gymnasium.make("fourfold/Quarto-v0", observation="planes"))
