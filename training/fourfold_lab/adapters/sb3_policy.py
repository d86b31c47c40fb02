"""fourfold's networks as policies for sb3-contrib's MaskablePPO."""

from __future__ import annotations

import os
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from fourfold.core.errors import FourfoldError
from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold.interfaces.spaces import observation_space
from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import read_checkpoint
from fourfold_lab.models.loading import pretrained_path, stored_path
from fourfold_lab.models.networks import Network, new_network, require_finite, restored_network


class NetworkPolicy(MaskableActorCriticPolicy):
    """Reads the game's observations, or observations that the network has already encoded.

    Its `policy_kwargs` are plain values: the game's name, its options and the architecture's fields.
    """

    def __init__(
        self,
        *args: Any,
        game: str,
        options: dict[str, Any],
        architecture: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        self._game = find_game(game, **options)
        self._architecture = Architecture.from_json(architecture)
        super().__init__(*args, **kwargs)
        self._encodes = self.observation_space == observation_space(self._game)

    def _build(self, lr_schedule: Any) -> None:
        self.network = new_network(self._game, self._architecture, int(torch.randint(2**31, ())))
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | _policy_kwargs(self.network)

    def _assess(self, observations: Any, masks: Any) -> tuple[MaskableDistribution, Tensor]:
        if self._encodes:
            encoded = self.network.encode(observations.cpu().numpy().astype(np.int8, copy=False))
            observations = torch.from_numpy(encoded).to(self.device)
        shape = (len(observations), self._game.action_count)
        legal = torch.as_tensor(np.ones(shape) if masks is None else masks, device=self.device).bool().reshape(shape)
        logits, values = self.network.heads(observations, legal)
        require_finite(logits.sum(), values.sum())
        distribution = self.action_dist.proba_distribution(action_logits=logits)
        if masks is not None:
            distribution.apply_masking(masks)
        return distribution, values[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._assess(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._assess(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        distribution = self._assess(obs, None)[0]
        if action_masks is not None:
            distribution.apply_masking(action_masks)
        return distribution

    def predict_values(self, obs: Any) -> Tensor:
        return self._assess(obs, None)[1]


def _policy_kwargs(network: Network) -> dict[str, Any]:
    return {"game": network.game.id, "options": network.game.options, "architecture": asdict(network.architecture)}


def maskable_ppo(network: Network, env: Any, **arguments: Any) -> MaskablePPO:
    """Make a MaskablePPO whose policy starts as a copy of a network."""
    policy_kwargs = _policy_kwargs(network) | arguments.pop("policy_kwargs", {})
    model = MaskablePPO(NetworkPolicy, env, policy_kwargs=policy_kwargs, **arguments)
    network_of(model).load_state_dict(network.state_dict())
    return model


def network_of(model: MaskablePPO) -> Network:
    assert isinstance(model.policy, NetworkPolicy)
    return model.policy.network


def load_maskable_ppo(
    checkpoint: str | os.PathLike[str], env: Any = None, *, game: Game | str | None = None, **arguments: Any
) -> MaskablePPO:
    """Load a checkpoint, a run folder or `pretrained` (with `game`) into a MaskablePPO, for further training.

    `env` is any environment of that game; by default a `VersusVecEnv` against `greedy`. `arguments` are MaskablePPO's.
    """
    name, wanted = os.fspath(checkpoint), None if game is None else find_game(game)
    path = pretrained_path(wanted) if name == "pretrained" else stored_path(name)
    if path is None:
        raise FourfoldError(f"there is no checkpoint or run folder at {name}")
    stored = read_checkpoint(path)
    network = restored_network(stored, stored.playable(wanted))
    if env is None:
        env = VersusVecEnv(network.game, 64)
        arguments = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 1.0} | arguments
    if getattr(env, "observation_space", observation_space(network.game)) != observation_space(network.game):
        raise FourfoldError(f"the checkpoint {path} is for {network.game.id}, and this environment is not")
    return maskable_ppo(network, env, **arguments)
