"""RLlib: the games as multi-agent environments, a masked PPO module, and trained modules as agents."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from fourfold.core import Array
from fourfold.interfaces.aec import TurnEnv
from fourfold_lab.adapters.modules import ActorCritic
from fourfold_lab.models.networks import IMPOSSIBLE
from fourfold_lab.parallel.ray_cluster import local_ray

__all__ = ["MaskedModule", "RLlibAgent", "RLlibEnv", "local_ray"]


class RLlibEnv(MultiAgentEnv):  # type: ignore[misc]
    """A multi-agent environment whose observations have RLlib's keys: `observations` and `action_mask`.

    Args:
        config: The arguments of `fourfold.env`.
    """

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        self.env = TurnEnv(**config)
        self.possible_agents = self.env.possible_agents.copy()
        self.agents = self.possible_agents.copy()
        game = self.env.game
        own: Any = self.env.observation_spaces[self.agents[0]]["observation"]
        space = spaces.Dict(
            observations=spaces.Box(own.low.astype(np.float32), own.high.astype(np.float32), dtype=np.float32),
            action_mask=spaces.Box(0, 1, (game.action_count,), np.float32),
        )
        self.observation_spaces = dict.fromkeys(self.agents, space)
        self.action_spaces = self.env.action_spaces
        self._seen: set[str] = set()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        self.env.reset(seed, options)
        self._seen = {self.env.agent_selection}
        return self._observe([self.env.agent_selection]), {}

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, Any, Any, Any, Any]:
        env = self.env
        env.step(actions[env.agent_selection])
        acting = env.agent_selection
        terminated, truncated = env.terminations[acting], env.truncations[acting]
        if terminated or truncated:
            # Every seat hears the result, but RLlib cannot end the episode of one that never had a turn.
            names = [name for name in self.agents if name in self._seen]
        else:
            names = [acting]
            self._seen.add(acting)
        return (
            self._observe(names),
            {name: env.rewards[name] for name in names},
            dict.fromkeys([*names, "__all__"], terminated),
            dict.fromkeys([*names, "__all__"], truncated),
            {name: env.infos[name].copy() for name in names},
        )

    def _observe(self, names: list[str]) -> dict[str, dict[str, Array]]:
        views = {name: self.env.observe(name) for name in names}
        return {name: _floats(view["observation"], view["action_mask"]) for name, view in views.items()}


class MaskedModule(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    """A module for PPO that never picks a masked action. Its `model_config` holds the arguments of `ActorCritic`."""

    def setup(self) -> None:
        names = ("game", "network", "width", "depth")
        self.model = ActorCritic(**{name: self.model_config[name] for name in names if name in self.model_config})

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        return {Columns.ACTION_DIST_INPUTS: self._forward_train(batch)[Columns.ACTION_DIST_INPUTS]}

    def _forward_train(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        logits, values = self.model(batch[Columns.OBS]["observations"])
        logits = logits.masked_fill(batch[Columns.OBS]["action_mask"] == 0, IMPOSSIBLE)
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: values}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return (self._forward_train(batch)[Columns.EMBEDDINGS] if embeddings is None else embeddings)[..., 0]


class RLlibAgent:
    """Plays a module's likeliest action.

    Args:
        module: An RLlib module that was trained on `RLlibEnv`.
    """

    name = "rllib"
    is_deterministic = True

    def __init__(self, module: Any) -> None:
        self.module = module

    def act(self, observations: Array, action_masks: Array) -> Array:
        inputs = {key: torch.from_numpy(value) for key, value in _floats(observations, action_masks).items()}
        logits = self.module.forward_inference({Columns.OBS: inputs})[Columns.ACTION_DIST_INPUTS]
        return np.asarray(logits.argmax(dim=1))


def _floats(observation: Array, mask: Array) -> dict[str, Array]:
    return {"observations": observation.astype(np.float32), "action_mask": mask.astype(np.float32)}
