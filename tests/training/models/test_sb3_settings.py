"""A Stable-Baselines3 model is scored in the setting that it was trained in, or not at all."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
from commands import assert_refused, run_here
from fourfold_lab import VersusVecEnv, evaluate, train
from fourfold_lab.models import sb3_zip
from fourfold_lab.models.network_agent import sample_positions

QUICK = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "seed": 0, "policy_kwargs": {"net_arch": [8]}}


def normalised_model(folder, name="model", seed=0, players=3, steps=128, **arguments):
    env = VecNormalize(VersusVecEnv("uno-quatro", 8, "random", players=players), **arguments)
    model = MaskablePPO("MlpPolicy", env, **QUICK | {"seed": seed}).learn(steps)
    model.save(folder / f"{name}.zip")
    env.save(folder / f"{name}.pkl")
    return model, env, folder / f"{name}.zip", folder / f"{name}.pkl"


def test_normalised_observations_need_their_statistics_and_then_play_as_in_sb3(tmp_path):
    model, env, path, statistics = normalised_model(tmp_path)
    assert_refused(run_here("eval", path), "VecNormalize", "--vecnormalize FILE")
    assert_refused(run_here("eval", path, "--vecnormalize", statistics), "pickle", "--trust-code")
    assert_refused(run_here("eval", path, "--vecnormalize", path, "--trust-code"), "VecNormalize.save()")
    result = run_here("eval", path, "--vecnormalize", statistics, "--trust-code", "--games", 3, "--json")
    assert json.loads(result.stdout)["options"]["players"] == 3

    agent = fourfold.agent(path, vecnormalize=statistics, trust_code=True)
    observations, masks = sample_positions(agent.game, 300)
    own, raw = (
        model.predict(seen, action_masks=masks, deterministic=True)[0]
        for seen in (env.normalize_obs(observations), observations)
    )
    assert np.array_equal(agent.act(observations, masks), own)
    assert not np.array_equal(own, raw)


def test_statistics_in_double_precision_stay_off_the_device(tmp_path, monkeypatch):
    """Apple's GPUs have no float64. The device "meta" stands in for one, though it gives no numbers to try out."""
    *_, path, statistics = normalised_model(tmp_path)
    monkeypatch.setattr(sb3_zip, "torch_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(sb3_zip, "_try_out", lambda _: None)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: torch.zeros(tensor.shape))
    agent = fourfold.agent(path, vecnormalize=statistics, trust_code=True)
    places = {(tensor.device.type, tensor.dtype) for tensor in agent.network.state_dict().values()}
    assert places == {("cpu", torch.float64), ("meta", torch.float32)}
    observations, masks = sample_positions(agent.game, 4)
    assert agent.network.predict(observations, masks)[0].shape == masks.shape


def test_normalised_rewards_alone_are_harmless(tmp_path):
    assert evaluate(normalised_model(tmp_path, norm_obs=False)[2], against="random", games=3).game.players == 3


def test_a_normalised_zip_that_was_saved_again_still_needs_its_statistics(tmp_path):
    _, env, path, _ = normalised_model(tmp_path)
    MaskablePPO.load(path, env=env).save(path)
    assert_refused(run_here("eval", path), "--vecnormalize FILE")


def test_one_file_of_statistics_never_serves_two_zips(tmp_path):
    (*_, first, statistics), (*_, second, _) = (normalised_model(tmp_path, name) for name in "ab")
    assert_refused(run_here("tournament", first, second, "--vecnormalize", statistics, "--trust-code"), "export")


def test_a_zip_that_does_not_say_how_many_played_asks(tmp_path):
    env = VersusVecEnv("uno-quatro", 2, "random", players=3)
    MaskablePPO("MlpPolicy", env, **QUICK).learn(16).save(path := tmp_path / "model.zip")
    MaskablePPO.load(path, env=env).save(path)
    for flags in ((), ("--game", "uno-quatro")):
        assert_refused(run_here("eval", path, *flags), "does not say", "--players")
    with pytest.raises(fourfold.FourfoldError, match="--players"):
        evaluate(fourfold.agent(path))
    assert evaluate(path, against="random", games=3, players=3).game.players == 3


def test_a_zip_keeps_its_games_options(tmp_path):
    MaskablePPO("MlpPolicy", gymnasium.make("fourfold/Quarto-v0", squares=True), **QUICK).save(tmp_path / "model.zip")
    assert evaluate(tmp_path / "model.zip", against="random", games=2).game.squares


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda env: RecurrentPPO("MlpLstmPolicy", env, policy_kwargs={"lstm_hidden_size": 4}), "recurrent"),
        (lambda env: ARS("LinearPolicy", env), "ARS"),
        (lambda env: PPO("MlpPolicy", gymnasium.wrappers.NormalizeObservation(env), **QUICK), "wrapper"),
    ],
    ids=["recurrent", "ars", "wrapper"],
)
def test_what_no_flag_can_mend_is_not_sent_to_a_flag(tmp_path, make, cause):
    make(gymnasium.make("fourfold/Quarto-v0")).save(tmp_path / "model.zip")
    for flags in ((), ("--trust-code",)):
        assert_refused(result := run_here("eval", tmp_path / "model.zip", *flags), cause, "module:factory")
        assert "--trust" not in result.stderr


@pytest.mark.parametrize("algorithm", [PPO, DQN, MaskablePPO])
def test_a_model_without_masks_counts_its_illegal_choices(tmp_path, algorithm):
    model = algorithm(
        "MlpPolicy", gymnasium.make("fourfold/Quarto-v0"), **({"buffer_size": 1} if algorithm is DQN else {})
    )
    model.save(tmp_path / "model.zip")
    agent = fourfold.agent(tmp_path / "model.zip")
    observations, masks = sample_positions(agent.game, 100)
    agent.act(observations, masks)
    illegal = int((~masks[np.arange(100), model.predict(observations, deterministic=True)[0]]).sum())
    assert illegal > 20
    assert agent.masked_choices == (None if algorithm is MaskablePPO else (illegal, 100))


def test_train_takes_the_flag_that_a_custom_opponent_asks_for(tmp_path):
    arguments = QUICK | {"policy_kwargs": {"net_arch": [4], "activation_fn": lambda: torch.nn.ELU(0.3)}}
    MaskablePPO("MlpPolicy", gymnasium.make("fourfold/Quarto-v0"), **arguments).save(tmp_path / "custom.zip")
    command = ("train", "quarto", "--against", tmp_path / "custom.zip", "--steps", 1, "--n-envs", 4, "--eval-games", 2)
    assert_refused(run_here(*command, "--out", tmp_path / "run"), "--trust-code")
    assert run_here(*command, "--out", tmp_path / "run", "--trust-code").returncode == 0
    assert train("quarto", tmp_path / "run", resume=True, trust_pickle=True).steps > 0


def test_statistics_reach_only_the_zip_that_they_belong_to(tmp_path, caplog):
    *_, path, statistics = normalised_model(tmp_path)
    *_, rewards_only = normalised_model(tmp_path, "rewards", norm_obs=False)
    assert_refused(run_here("eval", path, "--vecnormalize", rewards_only, "--trust-code"), "norm_obs=False")

    env = VersusVecEnv("uno-quatro", 2, "random", players=3)
    for algorithm, arguments in ((MaskablePPO, QUICK), (DQN, {"buffer_size": 20})):
        algorithm("MlpPolicy", env, **arguments).learn(16).save(again := tmp_path / f"{algorithm.__name__}.zip")
        algorithm.load(again, env=env).save(again)
    positions, raw = sample_positions(env.game, 50), tmp_path / "MaskablePPO.zip"
    plain, offered = (fourfold.agent(raw, env.game, vecnormalize=file, trust_code=True) for file in (None, statistics))
    assert np.array_equal(plain.evaluate(*positions)[0], offered.evaluate(*positions)[0])
    fourfold.agent(again)
    assert "does not say whether it was trained under VecNormalize" in caplog.text
    assert_refused(run_here("eval", path, "--against", again, "--vecnormalize", statistics, "--trust-code"), "export")


def test_a_games_name_leaves_a_zip_its_options_and_other_options_are_pointed_out(tmp_path, caplog):
    path = normalised_model(tmp_path, norm_obs=False)[2]
    assert fourfold.agent(path, "uno-quatro").game.players == 3
    assert not caplog.text
    gymnasium.make("fourfold/UnoQuatro-v0", opponent=str(path))
    assert "was trained on uno-quatro-v0 (players=3), and now plays uno-quatro-v0" in caplog.text


@pytest.mark.slow
def test_statistics_are_checked_against_all_that_the_zip_shows(tmp_path, caplog):
    model, env, path, own = normalised_model(tmp_path, steps=2048)
    others = {"another run's": {"seed": 1}, "not those of": {"players": 2}}
    for cause, difference in others.items():
        statistics = normalised_model(tmp_path, "other", steps=2048, **difference)[3]
        assert_refused(run_here("eval", path, "--vecnormalize", statistics, "--trust-code"), cause)
    fourfold.agent(path, vecnormalize=own, trust_code=True)
    assert not caplog.text
    model.learn(2048)
    env.save(later := tmp_path / "later.pkl")
    fourfold.agent(path, vecnormalize=later, trust_code=True)
    assert "was not saved with" in caplog.text


def test_statistics_that_a_callback_saved_with_the_model_pass(tmp_path, caplog):
    env = VecNormalize(VersusVecEnv("quarto", 8, "random"))
    MaskablePPO("MlpPolicy", env, **QUICK).learn(1024, CheckpointCallback(60, tmp_path, save_vecnormalize=True))
    for steps in (480, 960):
        statistics = tmp_path / f"rl_model_vecnormalize_{steps}_steps.pkl"
        fourfold.agent(tmp_path / f"rl_model_{steps}_steps", vecnormalize=statistics, trust_code=True)
    assert not caplog.text


def test_a_zip_saved_before_learning_takes_the_statistics(tmp_path):
    _, env, path, statistics = normalised_model(tmp_path)
    (model := MaskablePPO("MlpPolicy", env, **QUICK)).save(path)
    observations, masks = sample_positions(env.game, 100)
    own = model.predict(env.normalize_obs(observations), action_masks=masks, deterministic=True)[0]
    agent = fourfold.agent(path, env.game, vecnormalize=statistics, trust_code=True)
    assert np.array_equal(agent.act(observations, masks), own)


@pytest.mark.parametrize(
    ("change", "high", "steps"),
    [
        (lambda seen: 2 * seen, 2, 0),
        (lambda seen: 2 * seen, 2, 8),
        (lambda seen: seen[::-1], 1, 8),
        (lambda seen: 1 - seen, 1, 8),
    ],
    ids=["doubled and untrained", "doubled", "reversed", "inverted"],
)
def test_a_zip_of_other_observations_of_the_same_shape_is_refused(tmp_path, change, high, steps):
    env = gymnasium.make("fourfold/Quarto-v0")
    space = gymnasium.spaces.Box(0, high, env.observation_space.shape, np.int8)
    model = PPO("MlpPolicy", gymnasium.wrappers.TransformObservation(env, change, space), **QUICK | {"batch_size": 8})
    (model.learn(steps) if steps else model).save(tmp_path / "model.zip")
    assert_refused(run_here("eval", tmp_path / "model.zip"), "a wrapper changed")
