"""A Stable-Baselines3 model is scored in the setting that it was trained in, or not at all."""

import json

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import DtypeObservation, FlattenObservation
from safetensors.torch import save_file
from sb3_contrib import ARS, MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecNormalize

import fourfold
from commands import assert_refused, run_here
from fourfold_lab import BoardPolicy, VersusVecEnv, evaluate, tournament, train
from fourfold_lab.models import sb3_zip
from fourfold_lab.models.network_agent import sample_positions
from paths import FIXTURES

FIXTURE = FIXTURES / "maskable-ppo-0.3.0.zip"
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


@pytest.mark.parametrize(
    "wrap", [FlattenObservation, lambda env: DtypeObservation(env, np.float32)], ids=["flatten", "dtype"]
)
def test_without_a_tag_a_zip_is_asked_for_its_rules_and_a_live_model_is_not(tmp_path, wrap, caplog):
    env = wrap(gymnasium.make("fourfold/Quarto-v0", squares=True))
    model = MaskablePPO("MlpPolicy", env, **QUICK | {"batch_size": 8}).learn(8)
    assert evaluate(model, against="random", games=2).game.squares
    model.save(path := tmp_path / "model.zip")
    for command in (("eval", path), ("eval", path, "--game", "quarto"), ("tournament", FIXTURE, path), ("grade", path)):
        assert_refused(run_here(*command), "model.zip does not say which rules", "--squares or --no-squares")
    with pytest.raises(fourfold.FourfoldError, match="which rules"):
        fourfold.agent(path)
    assert fourfold.agent(path, squares=True).game.squares
    assert json.loads(run_here("eval", path, "--squares", "--games", 2, "--json").stdout)["options"]["squares"]
    assert not caplog.text


@pytest.mark.parametrize("observation", ["flat", "lookahead"])
def test_every_rule_that_a_zip_does_not_show_is_asked_for(tmp_path, observation):
    env = FlattenObservation(gymnasium.make("fourfold/UnoQuatro-v0", players=3, observation=observation))
    MaskablePPO("MlpPolicy", env, **QUICK | {"batch_size": 8}).learn(8).save(path := tmp_path / "model.zip")
    assert_refused(result := run_here("eval", path), "--tiles", "standard", "--no-win-before-action")
    assert ("--players" in result.stderr) == (observation == "lookahead")
    rules = {"tiles": "standard", "win_before_action": False} | ({"players": 3} if observation == "lookahead" else {})
    assert evaluate(path, against="random", games=3, **rules).game == fourfold.game("uno-quatro", players=3)


def test_a_zip_from_before_spaces_had_tags_plays_once_its_rules_are_given():
    old = FIXTURES / "maskable-ppo-quarto.zip"
    assert_refused(run_here("eval", old), "--no-squares")
    assert run_here("eval", old, "--no-squares", "--against", "random", "--games", 2).returncode == 0
    assert MaskablePPO.load(old, env=gymnasium.make("fourfold/Quarto-v0")).learn(0)


@pytest.mark.parametrize(
    ("game", "rules", "policy", "observation"),
    [
        ("uno-quatro", {"players": 3}, "MlpPolicy", "lookahead"),
        ("quarto", {"squares": True}, "MlpPolicy", "flat"),
        ("quarto", {"squares": True}, BoardPolicy, "flat"),
    ],
)
def test_a_model_goes_over_to_other_rules_only_with_its_space(tmp_path, caplog, game, rules, policy, observation):
    env, other = (VersusVecEnv(game, 2, "random", observation=observation, **each) for each in ({}, rules))
    model = MaskablePPO(policy, env, n_steps=8, batch_size=16, n_epochs=1).learn(16)
    model.save(path := tmp_path / "model.zip")
    for move in (lambda: MaskablePPO.load(path, env=other), lambda: model.set_env(other)):
        with pytest.raises(ValueError, match="custom_objects"):
            move()
    model = MaskablePPO.load(path, env=other, custom_objects={"observation_space": other.observation_space})
    model.learn(16).save(path)
    assert policy == "MlpPolicy" or model.policy.network.game == other.game
    assert evaluate(path, against="random", games=2).game == other.game
    assert evaluate(path, against="random", games=2, **rules).game == other.game
    assert not caplog.text


def test_max_turns_is_no_fact_of_a_model(tmp_path):
    short, usual = (VersusVecEnv("uno-quatro", 2, "random", max_turns=turns) for turns in (5, 200))
    (model := MaskablePPO("MlpPolicy", short, **QUICK)).save(path := tmp_path / "model.zip")
    MaskablePPO.load(path, env=usual)
    run = train("uno-quatro", tmp_path / "run", max_turns=5, steps=0, eval_games=2)
    for agent in (path, model, run.path, fourfold.agent("greedy", short.game)):
        assert tournament([agent, "random"], games=2).game == usual.game
    assert tournament([run.path, "random"], games=2, max_turns=7).game.max_turns == 7
    assert train("uno-quatro", tmp_path / "next", init=run.path, steps=0, eval_games=2).game == usual.game


def test_a_zip_keeps_its_games_options(tmp_path):
    MaskablePPO("MlpPolicy", gymnasium.make("fourfold/Quarto-v0", squares=True), **QUICK).save(tmp_path / "model.zip")
    assert evaluate(tmp_path / "model.zip", against="random", games=2).game.squares


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda env: ARS("LinearPolicy", env), "ARS"),
        (lambda env: PPO("MlpPolicy", gymnasium.wrappers.NormalizeObservation(env), **QUICK), "wrapper"),
    ],
    ids=["ars", "wrapper"],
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
    assert train("quarto", tmp_path / "run", resume=True, trust_code=True).steps > 0


def test_statistics_reach_only_the_zip_that_they_belong_to(tmp_path, caplog):
    *_, path, statistics = normalised_model(tmp_path)
    *_, rewards_only = normalised_model(tmp_path, "rewards", norm_obs=False)
    assert_refused(run_here("eval", path, "--vecnormalize", rewards_only, "--trust-code"), "norm_obs=False")

    raw = normalised_model(tmp_path, "rewards", norm_obs=False)[2]
    assert_refused(run_here("eval", raw, "--vecnormalize", statistics, "--trust-code"), "no effect")
    assert_refused(run_here("eval", path, "--vecnormalize", "none"), "was trained under VecNormalize")
    for agents in ((raw, "--vecnormalize", rewards_only), (path, "--against", raw, "--vecnormalize", statistics)):
        assert run_here("eval", *agents, "--trust-code", "--games", 3).returncode == 0


@pytest.mark.parametrize("normalised", [False, True])
def test_a_dqn_that_was_loaded_and_saved_again_is_asked_about(tmp_path, normalised):
    plain = VersusVecEnv("quarto", 8, "random", on_illegal="forfeit")
    env = VecNormalize(plain) if normalised else plain
    model = DQN("MlpPolicy", env, buffer_size=20).learn(64)
    model.save(path := tmp_path / "model.zip")
    DQN.load(path, env=env).save(path)
    assert_refused(run_here("eval", path), "--vecnormalize none", "--vecnormalize FILE")
    if normalised:
        env.save(tmp_path / "statistics")
    agent = fourfold.agent(path, vecnormalize=tmp_path / "statistics" if normalised else "none", trust_code=True)
    assert_same_priors(agent, fourfold.agent(model))


def assert_same_priors(first, second):
    positions = sample_positions(first.game, 50)
    assert np.array_equal(first.evaluate(*positions)[0], second.evaluate(*positions)[0])


def test_a_loaded_model_plays_with_the_statistics_that_it_learned_under(tmp_path):
    trained, env, path, statistics = normalised_model(tmp_path)
    own, plain = fourfold.agent(trained), env.venv
    assert_same_priors(fourfold.agent(MaskablePPO.load(path, env=VecNormalize.load(statistics, plain))), own)
    for other in (None, plain, VecNormalize(plain), VecNormalize(plain, norm_obs=False)):
        model = MaskablePPO.load(path, env=other)
        with pytest.raises(fourfold.FourfoldError, match=r"the MaskablePPO model: .*vecnormalize=FILE") as refusal:
            fourfold.agent(model)
        assert "zip" not in str(refusal.value)
        assert_same_priors(fourfold.agent(model, vecnormalize=statistics, trust_code=True), own)

    raw = MaskablePPO("MlpPolicy", plain, **QUICK).learn(64)
    raw.save(path)
    moved = MaskablePPO.load(path, env=VecNormalize(plain))
    with pytest.raises(fourfold.FourfoldError, match=r'learned from raw ones.*vecnormalize="none"'):
        fourfold.agent(moved)
    assert_same_priors(fourfold.agent(moved, vecnormalize="none"), fourfold.agent(raw))


def test_a_model_that_went_on_under_frozen_statistics_is_loaded_with_them(tmp_path):
    model, env, path, _ = normalised_model(tmp_path, steps=1024)
    env.training = False
    model.learn(128, reset_num_timesteps=False).save(path)
    assert_same_priors(fourfold.agent(MaskablePPO.load(path, env=env)), fourfold.agent(model))
    trial = normalised_model(tmp_path, "trial")[1]
    with pytest.raises(fourfold.FourfoldError, match="has not learned under"):
        fourfold.agent(MaskablePPO.load(path, env=trial))


def test_vecnormalize_takes_only_a_file_or_none(tmp_path):
    model, env, path, _ = normalised_model(tmp_path)
    for agent, value in ((path, env), (model, True), (path, False)):
        with pytest.raises(fourfold.FourfoldError, match="vecnormalize takes the file"):
            evaluate(agent, vecnormalize=value, trust_code=True)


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
    VecNormalize(env.venv).save(tmp_path / "new.pkl")
    for statistics in (tmp_path / "new.pkl", normalised_model(tmp_path, "trial")[3]):
        assert_refused(run_here("eval", path, "--vecnormalize", statistics, "--trust-code"), "has not learned under")
    fourfold.agent(path, vecnormalize=own, trust_code=True)
    assert not caplog.text
    model.learn(2048, reset_num_timesteps=False)
    env.save(later := tmp_path / "later.pkl")
    fourfold.agent(path, vecnormalize=later, trust_code=True)
    model.save(path)
    fourfold.agent(path, vecnormalize=own, trust_code=True)
    assert caplog.text.count("of another step") == 2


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


def test_sound_files_of_other_kinds_are_called_what_they_are(tmp_path):
    keyed = gymnasium.wrappers.TimeAwareObservation(gymnasium.make("CartPole-v1"), flatten=False)
    PPO("MultiInputPolicy", keyed).save(tmp_path / "keyed.zip")
    PPO("MlpPolicy", "Pendulum-v1").save(tmp_path / "pendulum.zip")
    torch.save({"weight": torch.ones(2)}, tmp_path / "weights.pt")
    save_file({"weight": torch.ones(2, dtype=torch.bfloat16)}, tmp_path / "other.safetensors")
    causes = {
        "keyed.zip": "observations are a Dict, and its actions a Discrete of 2",
        "pendulum.zip": "its actions a Box of shape [1]",
        "weights.pt": "written by torch.save",
        "other.safetensors": "fourfold did not write it",
        normalised_model(tmp_path)[3]: "is no checkpoint, SB3 zip or ONNX file",
    }
    for name, cause in causes.items():
        assert_refused(result := run_here("eval", tmp_path / name), cause)
        assert "damaged" not in result.stderr
