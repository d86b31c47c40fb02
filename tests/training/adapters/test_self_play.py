"""`SelfPlay`, on each kind of environment and algorithm."""

import csv
import random
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback, EveryNTimesteps
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecNormalize

from fourfold import FourfoldError
from fourfold_lab import BoardPolicy, SelfPlay, VersusVecEnv, evaluate
from fourfold_lab.models.network_agent import sample_positions
from own_wrappers import Halving, Narrowing

#: With four games, a rollout is 32 steps. The rate is so high that each rollout changes the model's choices.
QUICK = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "learning_rate": 0.01, "seed": 0}


def native(players=2):
    return VersusVecEnv("uno-quatro", 4, observation="lookahead", players=players)


def made(players=2, count=4, **keywords):
    settings = {"observation": "lookahead", "players": players}
    return make_vec_env("fourfold:fourfold/UnoQuatro-v0", count, env_kwargs=settings, **keywords)


def ppo(env):
    return MaskablePPO("MlpPolicy", env, **QUICK)


def pool_of(env, index=0):
    return env.get_attr("opponents", index)[0]


def chances_of_copy(copy):
    return copy.evaluate(*sample_positions(copy.game, 20))[0]


def chances_of_model(model, game):
    observations, masks = sample_positions(game, 20)
    seen = game.encode(observations, "lookahead")
    seen = model.env.normalize_obs(seen) if model.get_vec_normalize_env() else seen
    with torch.no_grad():
        return model.policy.get_distribution(torch.tensor(seen), masks).distribution.probs.numpy()


class History(BaseCallback):
    """Notes how the model would play at the start of each rollout."""

    def __init__(self):
        super().__init__()
        self.chances = []

    def _on_rollout_start(self):
        self.chances.append(chances_of_model(self.model, self.training_env.get_attr("game")[0]))

    def _on_step(self):
        return True

    def rollouts_of(self, pool):
        """Return the rollout at which each copy was made."""
        return [
            rollout
            for copy in pool
            for rollout, chances in enumerate(self.chances)
            if np.allclose(chances_of_copy(copy), chances, atol=1e-5)
        ]


def logged_scores(model, folder, *arguments, **keywords):
    model.set_logger(configure(str(folder), ["csv"]))
    model.learn(*arguments, **keywords)
    model.logger.close()
    with (folder / "progress.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.get("self_play/score")]
    return {int(row["time/total_timesteps"]): float(row["self_play/score"]) for row in rows}


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(("make", "players"), [(native, 2), (native, 4), (made, 3)])
def test_the_pool_holds_the_latest_copies_each_as_the_model_then_played(make, players, normalised):
    env = VecNormalize(make(players)) if normalised else make(players)
    history = History()
    ppo(env).learn(7 * 32, [SelfPlay(every=50, pool_size=3, games=0), history])
    assert history.rollouts_of(pool_of(env)) == [2, 4, 6]
    assert all(copy.sample and copy.game.players == players for copy in pool_of(env))


@pytest.mark.parametrize("observation", ["flat", "lookahead"])
def test_one_normalised_game_is_enough(observation):
    env = VecNormalize(DummyVecEnv([partial(gymnasium.make, "fourfold/Quarto-v0", observation=observation)]))
    ppo(env).learn(24, SelfPlay(every=1, games=2))
    assert len(pool_of(env)) == 3


@pytest.mark.parametrize("vec_env_cls", [DummyVecEnv, pytest.param(SubprocVecEnv, marks=pytest.mark.slow)])
def test_each_environment_has_the_whole_pool_with_random_streams_of_its_own(vec_env_cls):
    env = VecNormalize(made(count=2, vec_env_cls=vec_env_cls))
    history = History()
    ppo(env).learn(32, [SelfPlay(every=1, games=2), history])
    pools = [pool_of(env, index) for index in range(2)]
    env.close()
    assert [history.rollouts_of(pool) for pool in pools] == [[0, 1], [0, 1]]
    # These have not yet drawn anything, so with one seed they would choose alike.
    fresh = made(count=2, vec_env_cls=vec_env_cls)
    ppo(fresh).learn(0, SelfPlay(games=0))
    (first,), (second,) = pool_of(fresh, 0), pool_of(fresh, 1)
    fresh.close()
    positions = sample_positions(first.game, 50)
    assert (first.act(*positions) != second.act(*positions)).any()


@pytest.mark.parametrize("reset_num_timesteps", [False, True])
def test_the_pool_and_the_count_of_steps_last_through_calls_of_learn(reset_num_timesteps):
    model, self_play, history = ppo(native()), SelfPlay(every=64, games=0), History()
    for _ in range(5):
        model.set_env(native())
        model.learn(32, [self_play, history], reset_num_timesteps=reset_num_timesteps)
    assert history.rollouts_of(pool_of(model.env)) == [0, 2, 4]


@pytest.mark.parametrize("reset_num_timesteps", [False, True])
@pytest.mark.parametrize("normalised", [False, True])
def test_a_loaded_model_begins_a_pool_of_its_own(tmp_path, normalised, reset_num_timesteps):
    self_play, history = SelfPlay(every=32, games=2), History()
    model = ppo(VecNormalize(native()) if normalised else native()).learn(64, self_play)
    model.save(tmp_path / "model")
    env = native()
    if normalised:
        model.env.save(tmp_path / "statistics")
        env = VecNormalize.load(tmp_path / "statistics", env)
    loaded = MaskablePPO.load(tmp_path / "model", env)
    loaded.learn(64, [self_play, history], reset_num_timesteps=reset_num_timesteps)
    assert len(pool_of(env)) == 2
    assert history.rollouts_of(pool_of(env)) == [0, 1]


@pytest.mark.parametrize("normalised", [False, True])
def test_an_off_policy_algorithm_is_copied_by_steps_and_not_by_rollouts(tmp_path, normalised):
    env = VersusVecEnv("uno-quatro", 4, observation="lookahead", on_illegal="forfeit")
    settings = {"train_freq": 1, "learning_starts": 16, "buffer_size": 200, "seed": 0}
    model = DQN("MlpPolicy", VecNormalize(env) if normalised else env, **settings)
    assert list(logged_scores(model, tmp_path, 100, SelfPlay(every=40, games=2))) == [0, 40, 80, 100]
    assert len(env.opponents) == 3


def test_fourfolds_own_policy_is_copied():
    env = VersusVecEnv("quarto", 4)
    MaskablePPO(BoardPolicy, env, **QUICK).learn(64, SelfPlay(every=1, games=2))
    assert [copy.sample for copy in env.opponents] == [True, True]


@pytest.mark.parametrize(("baseline", "against"), [(None, "greedy"), ("random", "random")])
def test_the_logged_score_is_that_of_evaluate(tmp_path, baseline, against):
    before = evaluate(ppo(native(players=3)), against=against, games=60).results[0].score
    model = ppo(native(players=3))
    scores = logged_scores(model, tmp_path, 96, SelfPlay(every=64, baseline=baseline, games=60))
    assert list(scores) == [0, 64, 96]
    assert scores[0] == before
    assert scores[96] == evaluate(model, against=against, games=60).results[0].score


class Careless:
    """Draws from every global generator."""

    def act(self, observations, action_masks):
        noise = np.random.random(action_masks.shape) * random.random() * torch.rand(()).item()
        return (action_masks + noise).argmax(axis=1)


@pytest.mark.parametrize("make", [native, made])
def test_a_seed_fixes_the_weights_with_or_without_scores(make):
    def weights(**keywords):
        return ppo(make()).learn(96, SelfPlay(every=1, **keywords)).policy.parameters_to_vector()

    assert np.array_equal(weights(games=0), weights(games=4, baseline=Careless()))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (partial(made, wrapper_class=Halving), "a wrapper changes its observations.*<Halving<"),
        (partial(made, wrapper_class=Narrowing), "a wrapper changes its observations.*<Narrowing<"),
        (lambda: VecFrameStack(native(), 2), "a wrapper changed its spaces"),
    ],
)
def test_a_model_whose_copy_would_play_in_another_setting_is_refused_before_it_learns(make, cause):
    model = ppo(make())
    with pytest.raises(FourfoldError, match=f"SelfPlay cannot copy the model.*{cause}"):
        model.learn(32, SelfPlay(games=0))
    assert model.num_timesteps == 0


def test_a_wrapper_that_comes_between_calls_of_learn_is_refused():
    self_play = SelfPlay(games=0)
    model = ppo(made()).learn(32, self_play)
    model.set_env(made(wrapper_class=Narrowing))
    with pytest.raises(FourfoldError, match="<Narrowing<"):
        model.learn(32, self_play)


def test_it_is_refused_where_it_could_not_work():
    with pytest.raises(FourfoldError, match="fourfold plays the other seats"):
        PPO("MlpPolicy", "CartPole-v1", **QUICK).learn(8, SelfPlay())
    with pytest.raises(FourfoldError, match="inside EveryNTimesteps"):
        ppo(native()).learn(32, EveryNTimesteps(8, SelfPlay()))
    model = ppo(native())
    with pytest.raises(FourfoldError, match="Did you mean 'greedy'"):
        model.learn(32, SelfPlay(baseline="gredy"))
    assert model.num_timesteps == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"every": 0}, "every must be from 1"),
        ({"every": 0.5}, "every must be an integer"),
        ({"pool_size": 0}, "pool_size must be from 1"),
        ({"games": -1}, "games must be from 0"),
        ({"baseline": 3}, "an agent is a name"),
        ({"baseline": "careful", "games": 0}, "baseline has no effect"),
    ],
)
def test_bad_arguments_are_named(keywords, message):
    with pytest.raises(FourfoldError, match=message):
        SelfPlay(**keywords)


def test_each_copy_plays_by_the_rules_of_its_own_environment():
    settings = {"id": "fourfold/UnoQuatro-v0", "observation": "lookahead"}
    env = DummyVecEnv([partial(gymnasium.make, players=players, **settings) for players in (2, 3)])
    ppo(env).learn(32, SelfPlay(every=1, games=2))
    assert [[copy.game.players for copy in pool_of(env, index)] for index in range(2)] == [[2, 2], [3, 3]]


@pytest.mark.parametrize(
    ("algorithm", "policy", "cure"),
    [
        (partial(PPO, **QUICK), "MlpPolicy", {"action": "scores"}),
        (partial(RecurrentPPO, **QUICK), "MlpLstmPolicy", {"action": "scores"}),
        (partial(DQN, learning_starts=8, seed=0), "MlpPolicy", {"on_illegal": "replace"}),
    ],
    ids=["ppo", "recurrent", "dqn"],
)
def test_algorithms_without_masks_play_their_own_copies(algorithm, policy, cure):
    env = VersusVecEnv("quarto", 4, observation="lookahead", **cure)
    algorithm(policy, env).learn(96, SelfPlay(every=32, games=2))
    assert len(pool_of(env)) == 3


def test_a_refusal_gives_a_cure_for_training():
    with pytest.raises(FourfoldError, match="Train without that wrapper") as refusal:
        ppo(VecFrameStack(native(), 2)).learn(32, SelfPlay())
    assert "To score it" not in str(refusal.value)
