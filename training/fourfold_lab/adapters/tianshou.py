"""Tianshou: masks inside the observation, where it looks for them, and trained policies as agents."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from tianshou.data import Batch
from tianshou.utils.torch_utils import torch_train_mode

from fourfold.core import Array, Game
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold_lab.adapters.modules import ActorCritic


class TianshouEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """The Gymnasium environment, observed as `{"obs": ..., "mask": ...}`.

    Args:
        game: A `Game` or its name.
        **arguments: The other arguments of `VersusEnv`, such as `opponent`.
    """

    def __init__(self, game: Game | str, **arguments: Any) -> None:
        super().__init__(env := VersusEnv(game, **arguments))
        mask = spaces.Box(0, 1, (env.game.action_count,), np.bool_)  # type: ignore[arg-type]
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return {"obs": observation, "mask": info.pop("action_mask") != 0}, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return {"obs": observation, "mask": info.pop("action_mask") != 0}, reward, terminated, truncated, info


class QNetwork(torch.nn.Module):
    """Action values from `ActorCritic`: the state's value plus each action's score.

    Args:
        game: A `Game` or its name.
        **arguments: The other arguments of `ActorCritic`: `network`, `width` and `depth`.
    """

    def __init__(self, game: Game | str, **arguments: Any) -> None:
        super().__init__()
        self.model = ActorCritic(game, **arguments)

    def forward(self, obs: Array, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        scores, values = self.model(obs)
        return scores + values[..., :1], state


class TianshouAgent:
    """Plays a policy, without its exploration.

    Args:
        policy: A Tianshou policy that was trained on `TianshouEnv`.
    """

    name = "tianshou"
    is_deterministic = True

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    def act(self, observations: Array, action_masks: Array) -> Array:
        batch = Batch(obs=Batch(obs=observations, mask=action_masks != 0), info=Batch())
        with torch.no_grad(), torch_train_mode(self.policy, False):
            return np.asarray(self.policy(batch).act)
