"""SB3 models that learned on scores or with replacement, and recurrent ones."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import TQC, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

import fourfold
from commands import assert_refused, run_here
from fourfold import FourfoldError
from fourfold_lab import VersusVecEnv, evaluate, export
from fourfold_lab.models.network_agent import sample_positions
from own_wrappers import Shaping
from paths import FIXTURES

QUARTO, UNO = "fourfold/Quarto-v0", "fourfold/UnoQuatro-v0"
SCORES = {"observation": "lookahead", "action": "scores"}
SQUASHING = {"use_sde": True, "squash_output": True}
CUSTOM = {"activation_fn": lambda: nn.ELU(0.3)}


def model_of(algorithm=PPO, env=None, policy=None, use_sde=False, head=8.0, **arguments):
    """Return a model in which every weight matters. With the default `head`, many scores tie at their bounds."""
    if algorithm is RecurrentPPO:
        arguments["lstm_hidden_size"] = 12
    policy = policy or ("MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy")
    env = env or gymnasium.make(QUARTO, **SCORES)
    model = algorithm(policy, env, use_sde=use_sde, policy_kwargs={"net_arch": [16]} | arguments, seed=0)
    for parameter in model.policy.parameters():
        nn.init.normal_(parameter, std=0.3)
    nn.init.normal_(model.policy.action_net.weight, std=head)
    return model


def best_legal(scores, mask):
    return max(np.flatnonzero(mask), key=scores.__getitem__)


def predicted_moves(model, observations, masks):
    """Return the moves that the environment would play, and how many of them a tie decided."""
    seen = fourfold.game("quarto").encode(observations, "lookahead")
    seen = model.env.normalize_obs(seen) if model.get_vec_normalize_env() else seen
    scores = np.where(masks, model.predict(seen, deterministic=True)[0], -np.inf)
    is_tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return scores.argmax(axis=1).tolist(), is_tied.sum()


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        (PPO, {}),
        (A2C, {"activation_fn": nn.ReLU}),
        (TRPO, {"net_arch": []}),
        (PPO, {"use_sde": True, "full_std": False}),
        (PPO, SQUASHING),
        (PPO, CUSTOM),
        (PPO, CUSTOM | SQUASHING),
    ],
)
def test_a_model_on_scores_plays_as_predict_does(tmp_path, algorithm, arguments):
    model = model_of(algorithm, **arguments)
    model.save(tmp_path / "model")
    observations, masks = sample_positions(fourfold.game("quarto"), 300)
    moves, ties = predicted_moves(model, observations, masks)
    assert 10 < ties < 290
    stored = fourfold.agent(tmp_path / "model", trust_code=arguments.get("activation_fn") is CUSTOM["activation_fn"])
    for agent in (fourfold.agent(model), copy.deepcopy(stored)):
        assert agent.act(observations, masks).tolist() == moves
        assert agent.masked_choices is None
        assert agent.act(observations[:0], masks[:0]).shape == (0,)


def test_a_normalised_model_on_scores_works_wherever_an_agent_is_named(tmp_path):
    model = PPO("MlpPolicy", VecNormalize(VersusVecEnv("quarto", 4, **SCORES)), n_steps=16, n_epochs=1).learn(64)
    model.save(path := tmp_path / "model.zip")
    model.env.save(tmp_path / "statistics")
    loading = {"vecnormalize": tmp_path / "statistics", "trust_code": True}
    positions = sample_positions(fourfold.game("quarto"), 100)
    agent = pickle.loads(pickle.dumps(fourfold.agent(path, **loading)))
    assert agent.act(*positions).tolist() == predicted_moves(model, *positions)[0]
    for name in (path, f"{path}@4"):
        assert evaluate(name, against="random", games=4, **loading).results[0].masked_choices is None


def shares(moves):
    return np.bincount(moves, minlength=32) / len(moves)


def one_position(count):
    observations, masks = sample_positions(fourfold.game("quarto"), 8)
    return observations[[1] * count], masks[[1] * count]


@pytest.mark.parametrize(
    ("arguments", "log_std"),
    [
        ({}, 0.0),
        ({}, 2.5),  # Many draws tie at the bounds.
        ({"use_sde": True}, -1.0),
        ({"use_sde": True, "use_expln": True, "head": 2.0}, 2.0),
        ({"use_sde": True, "full_std": False}, -1.0),
        (SQUASHING, 1.0),
        (CUSTOM | SQUASHING, 0.0),
    ],
)
def test_sampling_draws_as_training_does(arguments, log_std):
    model, count = model_of(**{"head": 0.3} | arguments), 20_000
    policy = model.policy
    nn.init.normal_(policy.log_std, mean=log_std, std=0.3)
    observations, masks = one_position(count)
    if model.use_sde:
        policy.reset_noise(count)
    scores = model.predict(fourfold.game("quarto").encode(observations, "lookahead"))[0]
    expected = shares(np.where(masks, scores, -np.inf).argmax(axis=1))

    moves = fourfold.agent(model, seed=1, sample=True).act(observations, masks)
    assert expected.max() < 0.9
    np.testing.assert_allclose(shares(moves), expected, atol=0.015)
    assert np.array_equal(fourfold.agent(model, seed=1, sample=True).act(observations, masks), moves)


@pytest.mark.parametrize("log_std", [-0.5, 1.0])
def test_priors_are_close_to_how_often_each_move_is_drawn(log_std):
    model = model_of(head=0.3)
    nn.init.constant_(model.policy.log_std, log_std)
    observations, masks = one_position(20_000)
    agent = fourfold.agent(model, seed=0, sample=True)
    priors, values = agent.evaluate(observations[:1], masks[:1])
    np.testing.assert_allclose(priors[0], shares(agent.act(observations, masks)), atol=0.05)
    seen = torch.tensor(agent.game.encode(observations[:1], "lookahead"))
    assert values[0] == pytest.approx(model.policy.predict_values(seen).clamp(-1, 1).item(), abs=1e-5)


class Negating(ActorCriticPolicy):
    def _predict(self, observation, deterministic=False):
        return -super()._predict(observation, deterministic)


class Laplacian(ActorCriticPolicy):
    def _get_action_dist_from_latent(self, latent_pi):
        choice = DiagGaussianDistribution(32)
        choice.distribution = torch.distributions.Laplace(self.action_net(latent_pi), 1.0)
        return choice


def rescaled(env):
    return gymnasium.wrappers.RescaleAction(env, np.float32(-1), np.float32(1))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (partial(SAC, "MlpPolicy", buffer_size=1), "SAC and TD3"),
        (partial(TD3, "MlpPolicy", buffer_size=1), "SAC and TD3"),
        (partial(TQC, "MlpPolicy", buffer_size=1), "SAC and TD3"),
        (lambda env: PPO("MlpPolicy", rescaled(env)), "rescaled its actions"),
        (partial(PPO, Negating), "other scores"),
        (partial(PPO, Laplacian), "Gaussian"),
    ],
    ids=["sac", "td3", "tqc", "rescaled", "own predict", "own distribution"],
)
def test_what_would_play_otherwise_is_refused_with_the_cause(tmp_path, make, cause):
    model = make(gymnasium.make(QUARTO, **SCORES))
    model.save(tmp_path / "model")
    assert_refused(run_here("eval", tmp_path / "model", "--trust-code"), cause, "write a player")
    with pytest.raises(FourfoldError, match=cause):
        fourfold.agent(model)


class NegatingInPlace(gymnasium.ActionWrapper):
    def action(self, action):
        action *= -1
        return action


class OwnScores(gymnasium.ActionWrapper):
    """Gives a game of indices the space of one of scores."""

    def __init__(self, env):
        super().__init__(env)
        self.action_space = gymnasium.spaces.Box(-10, 10, (32,))

    def action(self, action):
        return best_legal(-action, self.unwrapped.action_masks())


class Penalising(gymnasium.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward - 0.1 * info["replaced"], terminated, truncated, info


def test_the_wrappers_of_a_live_model_are_tried_with_its_own_form_of_action():
    def wrapped(wrapper, **arguments):
        return make_vec_env(QUARTO, 1, wrapper_class=wrapper, env_kwargs=arguments)

    def dqn(wrapper):
        return DQN("MlpPolicy", wrapped(wrapper, on_illegal="replace"), buffer_size=1)

    assert fourfold.agent(model_of(env=wrapped(Shaping, **SCORES))).masked_choices is None
    assert fourfold.agent(dqn(Penalising)).masked_choices == (0, 0)
    for model in (
        model_of(env=wrapped(NegatingInPlace, **SCORES)),
        model_of(env=wrapped(OwnScores)),
        dqn(lambda env: gymnasium.wrappers.TransformAction(env, lambda action: action ^ 1, None)),
    ):
        with pytest.raises(FourfoldError, match="a wrapper changes"):
            fourfold.agent(model)


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [{}, SQUASHING | {"head": 0.5}, CUSTOM | {"use_sde": True}])
def test_a_model_on_scores_exports_with_its_gaussian(tmp_path, arguments):
    export(model := model_of(**arguments), path := tmp_path / "model.onnx")
    positions = sample_positions(fourfold.game("quarto"), 200)
    assert fourfold.agent(path).act(*positions).tolist() == predicted_moves(model, *positions)[0]
    exported, original = (fourfold.agent(each, seed=0, sample=True) for each in (path, model))
    assert np.array_equal(exported.act(*positions), original.act(*positions))
    assert exported.masked_choices is None


def test_a_stored_export_on_scores_plays_as_its_stored_zip():
    positions = sample_positions(fourfold.game("quarto"), 200)
    paths = FIXTURES / "export-v2-scores.onnx", FIXTURES / "ppo-scores-0.3.0.zip"
    moves = []
    for sample in (False, True):
        exported, original = (fourfold.agent(path, seed=0, sample=sample).act(*positions).tolist() for path in paths)
        assert exported == original
        moves.append(exported)
    assert moves[0] != moves[1]


class ByPredict:
    """A player as sb3-contrib's manual would have it written."""

    def __init__(self, model, game, forgets=False):
        self.policy, self.game, self.forgets = model.policy, game, forgets

    def __deepcopy__(self, memo):
        return copy.copy(self)

    def start(self, seat):
        self.state = None

    def choose(self, observation, action_mask):
        seen = self.game.encode(observation[None], "lookahead")
        action, state = self.policy.predict(seen, self.state, deterministic=True)
        self.state = None if self.forgets else state
        if action.ndim == 2:
            return best_legal(action[0], action_mask)
        logits = self.policy.action_dist.distribution.logits[0].numpy()
        assert logits.argmax() == action[0]
        return best_legal(logits, action_mask)


def games_against(opponent, game):
    """Return the positions of several games at a time, and one after another, with the opponent in the other seats."""
    envs, positions = VersusVecEnv(game, 3, opponent, seed=0, random_openings=False), []
    envs.reset()
    for _ in range(40):
        envs.step(envs.action_masks().argmax(axis=1))
        positions += envs.env_method("position")
    return positions


@pytest.mark.parametrize(
    ("env_id", "options", "arguments"),
    [
        (QUARTO, SCORES, {}),
        (UNO, SCORES | {"players": 3}, {"n_lstm_layers": 2, "shared_lstm": True, "enable_critic_lstm": False}),
        (QUARTO, SCORES, SQUASHING),
        (QUARTO, {"observation": "lookahead"}, {"enable_critic_lstm": False}),
        (QUARTO, SCORES, {"n_lstm_layers": 2, "lstm_kwargs": {"dropout": 0.5}}),
        (QUARTO, {"observation": "lookahead"}, CUSTOM),
    ],
)
def test_a_recurrent_model_plays_as_predict_does_with_its_states(tmp_path, env_id, options, arguments):
    env = gymnasium.make(env_id, **options)
    model, game = model_of(RecurrentPPO, env, **arguments), env.unwrapped.game
    model.save(tmp_path / "model")
    expected = games_against(ByPredict(model, game), game)
    assert expected != games_against(ByPredict(model, game, forgets=True), game)
    is_custom = bool(arguments.keys() & {"lstm_kwargs", "activation_fn"})
    assert games_against(model, game) == expected
    assert games_against(fourfold.agent(tmp_path / "model", trust_code=is_custom), game) == expected


@pytest.mark.parametrize("action", ["index", "scores"])
def test_a_recurrent_model_is_scored_and_sampled_as_other_networks_are(tmp_path, action):
    env = VersusVecEnv("quarto", 2, action=action, on_illegal="replace" if action == "index" else None)
    model = RecurrentPPO("MlpLstmPolicy", env, n_steps=8, batch_size=16, policy_kwargs={"lstm_hidden_size": 4})
    model.learn(16).save(path := tmp_path / "model.zip")
    game = env.game

    named, given = (
        evaluate(each, against="random", games=20, seed=0).results[0] for each in (path, fourfold.agent(path))
    )
    assert (named.score, named.masked_choices) == (given.score, given.masked_choices)
    if action == "index":
        assert 20 < named.masked_choices.illegal < named.masked_choices.choices
    else:
        assert named.masked_choices is None

    plain, sampling = fourfold.agent(path), pickle.loads(pickle.dumps(fourfold.agent(path, sample=True)))
    assert (plain.is_deterministic, sampling.is_deterministic) == (True, False)
    assert games_against(sampling, game) == games_against(sampling, game) != games_against(plain, game)
    assert_refused(run_here("eval", f"{path}@8"), "cannot guide a search")
    assert_refused(run_here("export", path, tmp_path / "model.onnx"), "recurrent", "no memory")


@pytest.mark.slow
def test_a_recurrent_models_results_do_not_depend_on_the_workers():
    model = model_of(RecurrentPPO, gymnasium.make(QUARTO), head=0.3)
    alone, shared = (evaluate(model, against=model, games=300, seed=0, workers=count, sample=True) for count in (1, 2))
    assert alone.results[0].masked_choices.illegal > 0
    for name in ("score", "masked_choices", "opponent_masked_choices"):
        assert getattr(alone.results[0], name) == getattr(shared.results[0], name)
