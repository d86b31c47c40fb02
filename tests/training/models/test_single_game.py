"""One game against a symmetric network takes a way around `act`, which must change nothing."""

from typing import Any
from unittest import mock

import gymnasium
import numpy as np
import pytest

import fourfold
from fourfold_lab.models.network_agent import NetworkAgent


class Through:
    def __init__(self, agent: Any) -> None:
        self.act = agent.act
        self.is_deterministic = agent.is_deterministic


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
    expected = played(env_id, Through(agent))
    with mock.patch.object(NetworkAgent, "act", side_effect=AssertionError("the fast path did not run")):
        assert played(env_id, agent) == expected


@pytest.mark.parametrize("answer", [-1, 0, 64 + 16])
def test_a_quick_answer_that_cannot_be_played_is_asked_again_through_act(answer: int) -> None:
    class Quick:
        def act(self, observations: Any, action_masks: Any) -> Any:
            return np.array([31])

        def quick_action(self, observation: Any) -> int:
            return answer

    env: Any = gymnasium.make("fourfold/Quarto-v0", opponent=Quick(), seat=1)
    env.reset()
    assert env.unwrapped.position() == "..../..../..../.... f"
