"""The single-agent Gymnasium environment, alone and under Stable-Baselines3."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import fourfold
from fourfold import FourfoldError
from fourfold.interfaces import rendering

QUARTO, UNO_QUATRO = "fourfold/Quarto-v0", "fourfold/UnoQuatro-v0"


def make(game, **settings):
    return gymnasium.make(f"fourfold/{game.gymnasium_name}-v0", **game.changed_options, **settings)


def episode(env, **reset):
    observation, info = env.reset(**reset)
    shown, over = [observation.tobytes()], False
    while not over:
        observation, reward, terminated, truncated, info = env.step(info["action_mask"].argmax())
        shown.append((observation.tobytes(), reward))
        over = terminated or truncated
    return shown


@pytest.mark.filterwarnings("error")
def test_gymnasium_check_env(game, monkeypatch):
    monkeypatch.setattr(rendering, "RENDER_FPS", 0)  # No waiting between frames.
    check_env(make(game).unwrapped)


@pytest.mark.filterwarnings("error::UserWarning")
def test_sb3_check_env(game):
    from stable_baselines3.common.env_checker import check_env

    check_env(make(game, render_mode="rgb_array"), skip_render_check=False)


def test_every_step_keeps_the_contract(game, random_actions):
    env, seats = make(game), set()
    assert isinstance(env.observation_space, gymnasium.spaces.Box)
    assert env.observation_space.shape == (game.observation_size,)
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        reward, over = 0.0, False
        while True:
            assert {key: type(value) for key, value in info.items()} == {
                "action_mask": np.ndarray,
                "seat": int,
                "forfeit": bool,
                "winner": int,
            }
            mask, wrapped_mask = info["action_mask"], env.get_wrapper_attr("action_masks")()
            assert (mask.dtype, wrapped_mask.dtype) == (np.int8, np.bool_)
            assert np.array_equal(mask, wrapped_mask)
            assert mask.any() != over
            assert game.views(observation)["to_act"][0] != over
            if over:
                break
            assert (reward, info["winner"]) == (0, -1)
            kept = (observation, observation.copy(), info, mask.copy())
            observation, reward, terminated, truncated, info = env.step(random_actions(mask))
            assert np.array_equal(kept[0], kept[1]) and np.array_equal(mask, kept[3]) and info is not kept[2]
            assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
            over = terminated or truncated
        assert reward == {info["seat"]: 1, -1: 0}.get(info["winner"], -1 / (game.players - 1))
        seats.add(info["seat"])
    assert seats == set(range(game.players))


def test_a_losing_give_is_paid_on_that_very_step():
    env = gymnasium.make(QUARTO, opponent="greedy")
    assert env.reset(options={"position": "012./..../..../.... -"})[1]["seat"] == 1
    _, reward, terminated, _, info = env.step(16 + 3)
    assert (reward, terminated, info["winner"]) == (-1, True, 0)
    with pytest.raises(FourfoldError, match="reset"):
        env.step(0)


def test_a_draw_terminates_and_the_time_limit_truncates():
    env = gymnasium.make(UNO_QUATRO, tiles="R0 " * 3 + "G1 " * 4 + "B5 " * 5)
    env.reset(options={"position": "R0/G1/R0/G1/R0/G1/- G1,B5/B5 0 place"})
    assert env.step(6)[1:4] == (0, True, False)
    env = gymnasium.make(UNO_QUATRO, max_turns=1)
    assert env.reset(options={"position": "-/-/-/-/-/-/- R0/B5 0 place"})[1]["seat"] == 0
    assert env.step(0)[1:4] == (0, False, True)


def test_a_seat_that_never_gets_to_act_is_an_error():
    with pytest.raises(FourfoldError, match="before seat 1 gets to act"):
        gymnasium.make(UNO_QUATRO, max_turns=1, seat=1).reset()


@pytest.mark.parametrize("seat", [0, 1])
def test_a_fixed_seat(seat):
    env = gymnasium.make(QUARTO, seat=seat)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(10)} == {seat}


@pytest.mark.parametrize("name", [QUARTO, UNO_QUATRO])
def test_the_seed_decides_deals_seats_and_the_opponent(name):
    env = gymnasium.make(name, opponent="random")
    first = [episode(env, seed=3), episode(env), episode(env)]
    assert first[0] != first[1] != first[2]
    assert episode(env, seed=4) not in first
    for again in (env, gymnasium.make(name, opponent="random")):
        assert [episode(again, seed=3), episode(again), episode(again)] == first
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env.unwrapped))]
    assert episode(twins[0]) == episode(twins[1]) == episode(env)


def test_opponents_as_objects_and_set_opponent():
    class First:
        def __init__(self):
            self.seeds = []

        def act(self, observations, action_masks):
            return action_masks.argmax(1)

        def seed(self, seed):
            self.seeds.append(seed)

    env = gymnasium.make(QUARTO, opponent=fourfold.agent("careful", "quarto"), seat=1).unwrapped
    env.set_opponent(opponent := First())
    for seed in (1, None, 1):
        env.reset(seed=seed)
        assert env.position() == "..../..../..../.... 0"
    assert len(opponent.seeds) == 2 and opponent.seeds[0] == opponent.seeds[1]


def test_the_picture_hides_the_opponents_hand():
    env = gymnasium.make(UNO_QUATRO, render_mode="rgb_array")

    def picture(hands):
        env.reset(options={"position": f"-/-/-/-/-/-/- {hands} 0 place"})
        return env.render().tobytes()

    assert picture("R0/G1") == picture("R0/B5") != picture("R2/B5")


@pytest.mark.parametrize("name", [QUARTO, UNO_QUATRO])
def test_sb3_make_vec_env(name):
    from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
    from stable_baselines3.common.env_util import make_vec_env

    env = make_vec_env(name, n_envs=3, seed=0, env_kwargs={"on_illegal": "raise"})
    assert is_masking_supported(env)
    env.reset()
    env.env_method("set_opponent", "random")
    infos = [info for _ in range(40) for info in env.step(get_action_masks(env).argmax(1))[3]]
    assert sum("terminal_observation" in info and "episode" in info for info in infos) >= 3


@pytest.mark.slow
def test_sb3_subproc_vec_env_under_spawn():
    from sb3_contrib.common.maskable.utils import get_action_masks
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import SubprocVecEnv

    def observations(**settings):
        # The module's name before the id makes a fresh process import it.
        env = make_vec_env(f"fourfold:{UNO_QUATRO}", n_envs=2, seed=0, **settings)
        seen = [env.reset(), *(env.step(get_action_masks(env).argmax(1))[0] for _ in range(50))]
        env.close()
        return np.stack(seen)

    assert np.array_equal(
        observations(), observations(vec_env_cls=SubprocVecEnv, vec_env_kwargs={"start_method": "spawn"})
    )


class Counting:
    """Plays its first legal action, and counts how often."""

    calls = 0

    def act(self, observations, action_masks):
        self.calls += 1
        return action_masks.argmax(axis=1)


def test_each_game_draws_one_opponent_from_a_pool():
    env = gymnasium.make(UNO_QUATRO, players=3)
    pool = [Counting(), Counting(), Counting()]
    env.unwrapped.set_opponents(pool, weights=[1, 1, 0])
    met = set()
    for seed in range(12):
        for opponent in pool:
            opponent.calls = 0
        episode(env, seed=seed)
        met.add(tuple(opponent.calls > 0 for opponent in pool))
    assert met == {(True, False, False), (False, True, False)}
