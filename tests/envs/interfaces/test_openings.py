"""Random openings, without which two networks repeat one game of Quarto."""

import gymnasium
import numpy as np
import pytest

import fourfold
from fourfold_lab import VersusVecEnv, evaluate

QUARTO = "fourfold/Quarto-v0"
MAKERS = {
    "single": lambda **settings: gymnasium.make(QUARTO, **settings).unwrapped,
    "vector": lambda **settings: gymnasium.make_vec(QUARTO, 2, **settings),
    "sb3": lambda **settings: VersusVecEnv("quarto", 2, **settings),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def opens_at_random(env):
    env.reset()
    return env.position().count(".") <= 14


@pytest.mark.parametrize(
    ("opponent", "expected"),
    [("greedy", False), ("mcts@5", False), ("pretrained", True), ("pretrained@5", True)],
)
def test_openings_are_on_by_default_against_an_opponent_that_repeats_its_games(make, opponent, expected):
    assert opens_at_random(make(opponent=opponent)) == expected
    assert opens_at_random(make(opponent=opponent, random_openings=True))
    assert not opens_at_random(make(opponent=opponent, random_openings=False))


def test_the_default_follows_the_opponent(make):
    env = make(opponent=fourfold.agent("pretrained", "quarto", sample=True))
    assert not opens_at_random(env)
    env.set_opponent("pretrained")
    assert opens_at_random(env)
    env.set_opponent("greedy")
    assert not opens_at_random(env)


def test_only_an_opponent_that_can_be_drawn_counts():
    env = VersusVecEnv("quarto", 2)
    env.set_opponents(["greedy", "pretrained"], [100, 1])
    assert opens_at_random(env)
    env.set_opponents(["greedy", "pretrained"], [1, 0])
    assert not opens_at_random(env)


def test_positions_replace_the_opening(make):
    position = "0.../..../..../.... 1"
    env = make(opponent="pretrained", positions=[position])
    env.reset()
    assert env.position() == position
    with pytest.raises(fourfold.FourfoldError, match="no effect when games start from positions"):
        make(positions=[position], random_openings=True)
    with pytest.raises(fourfold.FourfoldError, match="True, False or None"):
        make(random_openings="no")


def test_uno_quatro_begins_as_in_evaluation_either_way():
    envs = [gymnasium.make("fourfold/UnoQuatro-v0", random_openings=chosen) for chosen in (True, False)]
    assert np.array_equal(envs[0].reset(seed=0)[0], envs[1].reset(seed=0)[0])


def test_a_network_against_a_network_scores_as_in_evaluation():
    agent = fourfold.agent("pretrained", "quarto")
    env = gymnasium.make(QUARTO, opponent="pretrained-v0")
    rewards, endings = [], set()
    for seed in range(400):
        observation, info = env.reset(seed=seed)
        over = False
        while not over:
            observation, reward, over, _, info = env.step(agent.act(observation[None], info["action_mask"][None])[0])
        rewards.append(reward)
        endings.add(env.unwrapped.position())
    assert len(endings) == 400
    expected = evaluate(agent, against="pretrained-v0", games=2000, seed=0).results[0].score
    assert (np.mean(rewards) + 1) / 2 == pytest.approx(expected, abs=0.05)
