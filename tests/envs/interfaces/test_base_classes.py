"""What the libraries' base classes promise, beyond what their own checkers look at."""

import gymnasium
import numpy as np
import pettingzoo
import pytest

import fourfold
from fourfold import FourfoldError


def play_out(env):
    """Return how many actions were played, and how each agent's game ended."""
    steps, ends = 0, {}
    for agent in env.agent_iter():
        view, *end, _ = env.last()
        if any(end[1:]):
            ends[agent] = end
        steps += agent not in ends
        env.step(None if agent in ends else view["action_mask"].argmax())
    return steps, list(ends.values())


@pytest.mark.parametrize("ended", [["player_0"], ["player_0", "player_1", "player_2"]])
def test_a_wrapper_can_truncate_the_aec_environment(ended):
    env = fourfold.env("uno-quatro", players=3)
    env.reset(seed=0)
    env.truncations.update(dict.fromkeys(ended, True))
    assert play_out(env) == (0, [[0, False, True]] * 3)


def test_pettingzoos_own_wrapper_ends_a_game_on_an_illegal_action():
    env = pettingzoo.utils.TerminateIllegalWrapper(fourfold.env("quarto"), illegal_reward=-5)
    env.reset()
    env.last()
    env.step(0)
    assert sorted(reward for reward, *_ in play_out(env)[1]) == [-5, 0]


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="this PettingZoo has no registry")
def test_max_cycles_truncates_every_game():
    env = pettingzoo.make("aec", "fourfold/quarto-v0", max_cycles=3)
    for _ in range(2):
        env.reset()
        assert play_out(env) == (6, [[0, False, True]] * 2)


def test_an_argument_of_another_interface_says_what_to_use():
    with pytest.raises(FourfoldError, match='vectorization_mode="sync"'):
        gymnasium.make_vec("fourfold/Quarto-v0", 2, max_episode_steps=5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: fourfold.env("uno-quatro"),
        lambda: gymnasium.make("fourfold/UnoQuatro-v0"),
        lambda: gymnasium.make_vec("fourfold/UnoQuatro-v0", 2),
    ],
    ids=["aec", "single", "vector"],
)
def test_an_assigned_generator_governs_the_games(make):
    def deals(seed):
        env = make()
        env.np_random = np.random.default_rng(seed)
        return [(env.reset(), env.unwrapped.position())[1] for _ in range(3)]

    assert deals(1) == deals(1) != deals(2)
    assert len(set(deals(1))) == 3


@pytest.mark.parametrize("is_read_first", [False, True])
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_np_random_seed_reproduces_unseeded_games(make, is_read_first):
    def games(env, seed):
        shown = []
        for index in range(5):
            info = env.reset(seed=None if index else seed)[1]
            shown.append(env.step(info["action_mask"].argmax(axis=-1))[0].tobytes())
        return shown

    first, second, third = (make("fourfold/UnoQuatro-v0", opponent="random") for _ in range(3))
    early_seed = first.np_random_seed if is_read_first else None
    played = games(first, None)
    assert len(set(played)) == 5
    assert games(second, early_seed or first.np_random_seed) == played != games(third, None)


def test_a_seeded_reset_of_one_row_leaves_the_others_draws_alone():
    class First:
        def act(self, observations, action_masks):
            return action_masks.argmax(1)

    def courses(seed):
        envs = gymnasium.make_vec("fourfold/UnoQuatro-v0", 2, opponent=First())
        envs.reset(seed=0)
        infos = envs.reset(seed=seed, options={"reset_mask": np.array([True, False])})[1]
        for _ in range(3):
            infos = envs.step(infos["action_mask"].argmax(1))[-1]
        return envs.position(0), envs.position(1)

    assert courses(7) == courses(7)
    assert courses(7)[0] != courses(8)[0]
    assert courses(7)[1] == courses(8)[1] == courses(None)[1]
    with pytest.raises(FourfoldError, match="a list of 2"):
        courses([1, 2, 3])


def test_sb3s_vec_env_renders_in_every_mode():
    from fourfold_lab import VersusVecEnv

    def frame(mode):
        env = VersusVecEnv("quarto", 2, render_mode=mode)
        env.reset()
        drawn = env.render()
        env.close()
        return drawn

    assert frame("ansi").count("left:") == 2
    assert frame("rgb_array").shape == (960, 768, 3)
    assert frame("human") is None
    with pytest.raises(FourfoldError, match="render_mode"):
        frame("bogus")


@pytest.mark.parametrize("opponent", ["random", "greedy"])
def test_the_one_call_step_plays_as_the_opponents_act_does(game, opponent):
    class Wrapped:
        def __init__(self):
            agent = fourfold.agent(opponent, game)
            self.act, self.seed = agent.act, agent.seed

    def course(opponent):
        env = gymnasium.make(f"fourfold/{game.gymnasium_name}-v0", opponent=opponent, **game.options)
        info = env.reset(seed=3)[1]
        for index in range(150):
            observation, *result, info = env.step(info["action_mask"].argmax() if index % 40 else 3)
            yield observation.tobytes(), result, str(info)
            info = env.reset()[1] if any(result[1:]) else info

    assert list(course(opponent)) == list(course(Wrapped()))
