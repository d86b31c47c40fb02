"""TorchRL: the native vector environment as a batched `EnvBase`, and trained actors as agents."""

from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from tensordict import TensorDict
from torchrl.data import Binary, Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from fourfold.core import Array, Game
from fourfold.interfaces.vector import VersusVectorEnv


class TorchRLEnv(EnvBase):  # type: ignore[misc]
    """Many games against an opponent. It shows float `observation` and bool `action_mask`, and takes an index `action`.

    Args:
        game: A `Game` or its name.
        num_envs: How many games step together.
        **arguments: The other arguments of `VersusVectorEnv`, such as `opponent`.
    """

    def __init__(self, game: Game | str, num_envs: int, **arguments: Any) -> None:
        games = VersusVectorEnv(game, num_envs, autoreset_mode=AutoresetMode.DISABLED, **arguments)
        size, actions = games.num_envs, games.game.action_count
        super().__init__(batch_size=[size])
        self.games = games
        self._next_seed: int | None = None
        space: Any = games.observation_space
        low, high = torch.from_numpy(space.low).float(), torch.from_numpy(space.high).float()
        self.observation_spec = Composite(
            observation=Bounded(low, high, high.shape),
            action_mask=Binary(actions, (size, actions), dtype=torch.bool),
            shape=[size],
        )
        self.action_spec = Categorical(actions, (size,))
        self.reward_spec = Unbounded((size, 1))
        flags = {name: Categorical(2, (size, 1), dtype=torch.bool) for name in ("done", "terminated", "truncated")}
        self.full_done_spec = Composite(**flags, shape=[size])

    def rand_action(self, tensordict: Any = None) -> Any:
        """Draw a legal action for each game. TorchRL's checker, and a rollout without a policy, play these."""
        masks = torch.from_numpy(self.games.action_masks())
        drawn = TensorDict({"action": (masks + torch.rand(masks.shape)).argmax(dim=1)}, self.batch_size)
        return drawn if tensordict is None else tensordict.update(drawn)

    def _set_seed(self, seed: int | None) -> None:
        self._next_seed = seed

    def _reset(self, tensordict: Any = None, **_: Any) -> Any:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        options = None if chosen is None else {"reset_mask": chosen.reshape(-1).cpu().numpy()}
        observations, infos = self.games.reset(seed=self._next_seed, options=options)
        self._next_seed = None
        return _tensordict(observations, infos["action_mask"])

    def _step(self, tensordict: Any) -> Any:
        observations, rewards, terminated, truncated, infos = self.games.step(tensordict["action"].cpu().numpy())
        columns = {
            "reward": rewards.astype(np.float32),
            "terminated": terminated,
            "truncated": truncated,
            "done": terminated | truncated,
        }
        observed = _tensordict(observations, infos["action_mask"])
        return observed.update({name: torch.from_numpy(column)[:, None] for name, column in columns.items()})


class TorchRLAgent:
    """Plays an actor's likeliest action.

    Args:
        actor: A TorchRL actor that was trained on `TorchRLEnv`.
    """

    name = "torchrl"
    is_deterministic = True

    def __init__(self, actor: Any) -> None:
        self.actor = actor

    def act(self, observations: Array, action_masks: Array) -> Array:
        with torch.no_grad(), set_exploration_type(ExplorationType.MODE):
            return np.asarray(self.actor(_tensordict(observations, action_masks))["action"])


def _tensordict(observations: Array, masks: Array) -> Any:
    tensors = {"observation": torch.from_numpy(observations).float(), "action_mask": torch.from_numpy(masks != 0)}
    return TensorDict(tensors, [len(observations)])
