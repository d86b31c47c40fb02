"""One game against a symmetric network takes a way around `act`, which must change nothing."""

from typing import Any

import gymnasium
import numpy as np
import pytest

import fourfold


class Through:
    def __init__(self, agent: Any) -> None:
        self.act = agent.act


def played(env_id: str, opponent: Any) -> list[str]:
    env: Any = gymnasium.make(env_id, opponent=opponent)
    info, random, positions = env.reset(seed=0)[1], np.random.default_rng(0), []
    for _ in range(200):
        *_, terminated, truncated, info = env.step(random.choice(info["action_mask"].nonzero()[0]))
        positions.append(env.unwrapped.position())
        info = env.reset()[1] if terminated or truncated else info
    return positions


@pytest.mark.parametrize(
    ("name", "env_id"), [("quarto", "fourfold/Quarto-v0"), ("uno-quatro", "fourfold/UnoQuatro-v0")]
)
def test_a_network_plays_one_game_as_it_does_through_act(name: str, env_id: str) -> None:
    agent = fourfold.agent("pretrained", name)
    assert played(env_id, agent) == played(env_id, Through(agent))
