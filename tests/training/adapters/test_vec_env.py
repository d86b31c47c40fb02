import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common.evaluation import evaluate_policy as unmasked_evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

import fourfold
from fourfold_lab import VersusVecEnv


def finished_games(env, random_actions, steps):
    env.reset()
    for _ in range(steps):
        observations, rewards, dones, infos = env.step(random_actions(get_action_masks(env)))
        assert not rewards[~dones].any()
        for row in np.flatnonzero(dones):
            yield rewards[row], infos[row], observations[row]


@pytest.mark.parametrize(("game", "players"), [("quarto", 2), ("uno-quatro", 2), ("uno-quatro", 4)])
def test_the_learner_is_paid_for_its_own_random_seat(game, players, random_actions):
    env = VersusVecEnv(game, 64, opponent="random", seed=0, **({"players": players} if game != "quarto" else {}))
    games = list(finished_games(env, random_actions, 80))
    assert {info["seat"] for _, info, _ in games} == set(range(players))
    for reward, info, observation in games:
        paid = 0 if info["winner"] < 0 else 1 if info["winner"] == info["seat"] else -1 / (players - 1)
        assert reward == pytest.approx(paid) == info["episode"]["r"]
        assert not info["TimeLimit.truncated"]
        assert not env.game.views(info["terminal_observation"])["phase"].any()
        assert env.game.views(observation)["to_act"][0] == 1


def test_a_losing_give_is_paid_on_that_very_step():
    env = VersusVecEnv("quarto", 2, opponent="greedy", seed=0)
    env.set_options({"position": "013./..../..../.... -"})
    env.reset()
    _, rewards, dones, _ = env.step(np.array([16 + 2, 16 + 12]))
    assert (rewards.tolist(), dones.tolist()) == ([-1, 0], [True, False])


def test_random_openings_place_two_pieces_before_anyone_plays():
    env = VersusVecEnv("quarto", 50, seat=1, seed=0, random_openings=True)
    env.reset()
    positions = env.env_method("position")
    assert len(set(positions)) == 50
    assert all(position.count(".") == 14 and not position.endswith("-") for position in positions)


def test_a_time_limit_is_marked(random_actions):
    games = list(finished_games(VersusVecEnv("uno-quatro", 8, seed=0, max_turns=3), random_actions, 10))
    assert games
    assert all(info["TimeLimit.truncated"] and reward == 0 for reward, info, _ in games)


def test_neighbouring_seeds_share_no_deals():
    deals = [
        {row.tobytes() for row in VersusVecEnv("uno-quatro", 32, seat=0, players=2, seed=seed).reset()}
        for seed in (0, 0, 1)
    ]
    assert deals[0] == deals[1]
    assert len(deals[0] & deals[2]) <= 1  # Two first hands agree by chance one time in 13,244.


def test_a_pool_is_drawn_by_its_weights(random_actions):
    env = VersusVecEnv("quarto", 128, seed=0)
    env.set_opponents(["random", fourfold.agent("greedy", "quarto"), "careful"], [1, 3, 0])
    drawn = [info["opponent"] for _, info, _ in finished_games(env, random_actions, 100)]
    assert np.bincount(drawn, minlength=3) / len(drawn) == pytest.approx([0.25, 0.75, 0], abs=0.04)


def test_stock_maskable_ppo_runs_on_it_through_a_wrapper():
    env = VecMonitor(VersusVecEnv("quarto", 8, opponent="random", on_illegal="raise"))
    assert is_masking_supported(env)
    assert not env.has_attr("no_such_thing")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(256)
    env.env_method("set_opponent", "careful")
    assert evaluate_policy(model, env, n_eval_episodes=16)[0] < 0


@pytest.mark.parametrize("actions", [[16], [16, 32], [16, -1], [16.0, 17.0]])
def test_bad_actions_change_nothing(actions):
    env = VersusVecEnv("quarto", 2, seat=0)
    env.reset()
    with pytest.raises(fourfold.FourfoldError):
        env.step(np.array(actions))
    assert env.env_method("position") == ["..../..../..../.... -"] * 2


@pytest.mark.parametrize(
    ("env_id", "name"), [("fourfold/Quarto-v0", "quarto"), ("fourfold:fourfold/UnoQuatro-v0", "uno-quatro")]
)
def test_a_gymnasium_id_is_answered_with_the_games_name(env_id, name):
    with pytest.raises(fourfold.FourfoldError, match=f"name the game '{name}'"):
        VersusVecEnv(env_id, 1)


def test_videos_have_the_other_interfaces_rate():
    assert VersusVecEnv("quarto", 2).metadata["render_fps"] == fourfold.env("quarto").metadata["render_fps"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda env: env.env_method("set_opponent", "random", indices=[0]), "applies to all 3 games"),
        (lambda env: env.env_method("set_opponents", ["random"], indices=1), "applies to all 3 games"),
        (lambda env: env.set_attr("opponent", "random", indices=[0, 1, 1]), "applies to all 3 games"),
        (lambda env: env.set_attr("seat", 1, indices=[0]), "applies to all 3 games"),
        (lambda env: env.set_opponents("greedy"), "must be a list"),
        (lambda env: env.set_opponents(fourfold.agent("greedy", "quarto")), "must be a list"),
        (lambda env: env.set_attr("oponent", "random"), "would have no effect"),
        (lambda env: env.set_attr("seed", 1), "would have no effect"),
        (lambda env: env.set_attr("squares", True), "cannot change"),
        (lambda env: env.env_method("reset"), r"call reset\(\) on the VecEnv"),
        (lambda env: env.get_attr("seat", indices=[3]), "an index must be from -3 to 2"),
    ],
)
def test_what_cannot_be_done_as_asked_is_refused(call, words):
    env = VecMonitor(VersusVecEnv("quarto", 3))
    with pytest.raises(fourfold.FourfoldError, match=words):
        call(env)
    assert [opponent.name for opponent in env.get_attr("opponent")] == ["greedy"] * 3
    assert env.get_attr("seat") == [None] * 3


def test_settings_for_all_games_take_effect(random_actions):
    env = VersusVecEnv("quarto", 3, seed=0)
    env.set_attr("seat", 1, indices=[2, 1, 0])
    env.set_attr("seat", 0, indices=[])
    env.set_attr("render_mode", "ansi")
    env.env_method("set_wrapper_attr", "opponent", "random")
    assert {info["seat"] for _, info, _ in finished_games(env, random_actions, 60)} == {1}
    assert env.get_attr("opponent", 0)[0].name == "random"
    assert env.render().count("left:") == 3


def test_each_index_gets_its_own_games_answer(random_actions):
    env = VersusVecEnv("uno-quatro", 8, seed=0)
    env.set_opponents(["random", "greedy"])
    env.reset()
    assert env.env_method("position", indices=[-1, 2]) == [env.position(7), env.position(2)]
    assert env.get_attr("position", 5)[0]() == env.position(5)
    assert np.array_equal(env.env_method("action_masks", indices=[6, 1]), env.action_masks()[[6, 1]])
    for _ in range(40):
        names = [opponent.name for opponent in env.get_attr("opponent")]
        _, _, dones, infos = env.step(random_actions(env.action_masks()))
        assert all(names[row] == ["random", "greedy"][infos[row]["opponent"]] for row in np.flatnonzero(dones))


def test_sb3s_own_evaluate_policy_is_stopped_on_the_environment_that_was_trained_on():
    env = VersusVecEnv("quarto", 8, seed=0)
    model = MaskablePPO("MlpPolicy", env, n_steps=128, n_epochs=1, seed=0).learn(1024)
    with pytest.raises(fourfold.FourfoldError, match=r"sb3_contrib\.common\.maskable"):
        unmasked_evaluate_policy(model, env, n_eval_episodes=100, warn=False)
