"""SB3 models on the other observations, and as agents while they are still in memory."""

import copy
import pickle
import random
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecCheckNan, VecEnvWrapper, VecNormalize

import fourfold
from commands import assert_refused, run_here
from fourfold.core.encodings import Encoder
from fourfold_lab import BoardPolicy, VersusVecEnv, evaluate, export
from fourfold_lab.models.network_agent import sample_positions
from own_wrappers import Halving, Logging, Narrowing, Reseeding, Shaping, without_first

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
    env = VecNormalize(
        VersusVecEnv("quarto", 8, "random", observation="lookahead", on_illegal="forfeit"), norm_obs=normalised
    )
    model = algorithm("MlpPolicy", env, seed=0, **settings).learn(64)
    model.save(tmp_path / "model")
    env.save(tmp_path / "statistics")
    if normalised or algorithm is PPO:
        assert_refused(run_here("eval", tmp_path / "model"), "--vecnormalize FILE")
    live, saved = (
        fourfold.agent(model),
        fourfold.agent(tmp_path / "model", vecnormalize=tmp_path / "statistics", trust_code=True),
    )
    positions = sample_positions(live.game, 50)
    assert np.array_equal(live.evaluate(*positions)[0], saved.evaluate(*positions)[0])
    assert "ormalize" not in caplog.text


def test_a_normalised_dqn_is_never_played_raw_though_its_last_observations_look_raw(tmp_path):
    env = VecNormalize(VersusVecEnv("quarto", 1, "random", seed=0, observation="lookahead", on_illegal="forfeit"))
    model = DQN("MlpPolicy", env, buffer_size=1, learning_starts=10**6, seed=0).learn(200)
    encoder = Encoder(env.game, "lookahead")
    while not encoder.looks_raw(model._last_obs):
        assert model.num_timesteps < 1000
        model.learn(1, reset_num_timesteps=False)
    model.save(path := tmp_path / "model.zip")
    env.save(statistics := tmp_path / "statistics")
    assert_refused(run_here("eval", path), "--vecnormalize FILE")
    with pytest.raises(fourfold.FourfoldError, match="was trained under VecNormalize"):
        fourfold.agent(model, vecnormalize="none")

    observations, masks = sample_positions(env.game, 50)
    seen = torch.tensor(env.normalize_obs(encoder(observations)))
    values = np.where(masks, model.q_net(seen).detach().numpy(), -np.inf).max(axis=1)
    for agent in (fourfold.agent(model), fourfold.agent(path, vecnormalize=statistics, trust_code=True)):
        np.testing.assert_allclose(agent.network.predict(observations, masks)[1], values, atol=1e-5)


@pytest.mark.parametrize("wrap", [lambda env: env, partial(VecNormalize, norm_obs=False)], ids=["plain", "rewards"])
def test_the_zip_of_a_dqn_shows_that_its_lookahead_was_raw(tmp_path, wrap):
    env = wrap(VersusVecEnv("uno-quatro", 8, "random", seed=0, observation="lookahead", on_illegal="forfeit"))
    DQN("MlpPolicy", env, buffer_size=99, seed=0).learn(64).save(tmp_path / "model")
    assert run_here("eval", tmp_path / "model", "--against", "random", "--games", 2).returncode == 0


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


class Negating(VecEnvWrapper):
    def reset(self):
        return -self.venv.reset()

    def step_wait(self):
        observations, *others = self.venv.step_wait()
        return -observations, *others


def wrapped(wrapper, **arguments):
    return make_vec_env("fourfold:fourfold/Quarto-v0", 2, wrapper_class=wrapper, env_kwargs=LOOKAHEAD, **arguments)


def negated(env):
    return gymnasium.wrappers.TransformObservation(env, np.negative, env.observation_space)


LOOKAHEAD = {"observation": "lookahead"}
CHANGING = {
    "observation wrapper": lambda: wrapped(negated),
    "own step": lambda: wrapped(Halving),
    "under another": lambda: wrapped(lambda env: Shaping(Halving(env))),
    "actions": lambda: wrapped(lambda env: gymnasium.wrappers.TransformAction(env, lambda action: action ^ 1, None)),
    "masker": lambda: wrapped(partial(ActionMasker, action_mask_fn=without_first)),
    "own masks": lambda: wrapped(lambda env: Shaping(Narrowing(env))),
    "vec wrapper": lambda: Negating(wrapped(None)),
}


@pytest.mark.parametrize("make", CHANGING.values(), ids=CHANGING)
def test_a_wrapper_that_keeps_the_space_is_found_in_a_live_models_environment(make):
    with pytest.raises(fourfold.FourfoldError, match=r"the MaskablePPO model: .*wrapper.*write a player"):
        evaluate(MaskablePPO("MlpPolicy", make(), **QUICK))


def test_a_wrapper_is_found_in_any_of_the_environments():
    plain = partial(gymnasium.make, "fourfold/Quarto-v0", **LOOKAHEAD)
    with pytest.raises(fourfold.FourfoldError, match="<Halving<"):
        evaluate(MaskablePPO("MlpPolicy", DummyVecEnv([plain, lambda: Halving(plain())]), **QUICK))


def test_other_wrappers_pass_and_are_left_as_they_were(tmp_path):
    env = wrapped(Shaping, monitor_dir=tmp_path)
    model = MaskablePPO("MlpPolicy", VecCheckNan(env), **QUICK).learn(16)
    env.envs[0].model = model
    before = env.envs[0].steps, env.env_method("position"), (tmp_path / "0.monitor.csv").read_text()
    assert_plays_as(fourfold.agent(model), model, "lookahead")
    assert (env.envs[0].steps, env.env_method("position"), (tmp_path / "0.monitor.csv").read_text()) == before


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: ActionMasker(env, lambda inner: inner.unwrapped.action_masks()),
        lambda env: ActionMasker(env, lambda inner: inner.get_wrapper_attr("action_masks")().astype(int).tolist()),
        lambda env: ActionMasker(env.unwrapped, lambda inner: inner.action_masks()),
    ],
    ids=["usual", "list", "bare"],
)
def test_a_masker_that_gives_the_games_own_masks_passes(wrap):
    model = MaskablePPO("MlpPolicy", wrapped(wrap), **QUICK)
    assert_plays_as(fourfold.agent(model), model, "lookahead")


def test_a_wrapper_logs_no_game_of_the_trial(tmp_path):
    log = tmp_path / "results"
    model = MaskablePPO("MlpPolicy", wrapped(partial(Logging, path=log)), **QUICK).learn(64)
    before = log.read_text()
    fourfold.agent(model)
    assert log.read_text() == before


def test_training_goes_on_after_a_trial_as_it_would_without():
    def episodes(between):
        model = MaskablePPO("MlpPolicy", wrapped(Reseeding), **QUICK).learn(32)
        between(model)
        model.learn(64, reset_num_timesteps=False)
        return [model.env.env_method(name) for name in ("position", "get_episode_lengths", "get_total_steps")]

    assert episodes(fourfold.agent) == episodes(lambda model: None)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("make", [gymnasium.make, partial(gymnasium.make_vec, num_envs=2)], ids=["single", "vector"])
def test_an_environment_with_a_live_opponent_can_be_copied_and_made_again(make):
    env = make("fourfold/Quarto-v0", opponent=trained("quarto", "flat"), seat=1)
    first = env.reset(seed=0)[0]
    for other in (copy.deepcopy(env), make(env.spec)):
        assert np.array_equal(other.reset(seed=0)[0], first)


@pytest.mark.slow
def test_wrappers_are_found_in_subprocesses_and_closed_ones_are_not_asked():
    model = MaskablePPO("MlpPolicy", wrapped(Halving, vec_env_cls=SubprocVecEnv), **QUICK)
    with pytest.raises(fourfold.FourfoldError, match="<Halving<"):
        fourfold.agent(model)
    model.env.close()
    model.set_env(wrapped(Shaping, vec_env_cls=SubprocVecEnv))
    outer = Negating(model.env)
    assert_plays_as(fourfold.agent(model), model, "lookahead")
    model.env.close()
    assert_plays_as(fourfold.agent(model), model, "lookahead")
    model.env = outer
    with pytest.raises(fourfold.FourfoldError, match="the wrapper Negating"):
        fourfold.agent(model)


def test_a_model_of_mixed_rules_is_asked_which_to_play():
    makers = [partial(gymnasium.make, "fourfold/UnoQuatro-v0", players=count, **LOOKAHEAD) for count in (2, 3)]
    model = MaskablePPO("MlpPolicy", DummyVecEnv(makers), **QUICK)
    with pytest.raises(fourfold.FourfoldError, match="--players"):
        evaluate(model)
    assert evaluate(model, against="random", games=3, players=3).game.players == 3


@pytest.mark.parametrize(("own", "other"), [(2, 3), (3, 2)])
def test_an_observation_of_another_number_of_players_is_not_encoded_as_zeros(own, other):
    game = fourfold.game("uno-quatro", players=own)
    observations, masks = sample_positions(fourfold.game("uno-quatro", players=other), 5)
    with pytest.raises(fourfold.FourfoldError, match=f"players={other}"):
        game.encode(observations, "lookahead")
    for agent in (trained("uno-quatro", "lookahead", players=own), "pretrained"):
        with pytest.raises(fourfold.FourfoldError, match=r"players|is not an observation"):
            fourfold.agent(agent, game).act(observations, masks)
