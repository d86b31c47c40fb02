"""fourfold's networks as policies for sb3-contrib's MaskablePPO."""

import os
from dataclasses import asdict
from typing import Any

import gymnasium
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import Tensor

from fourfold.core import AnyPath, Game, find_game
from fourfold.core.errors import FourfoldError
from fourfold.core.registry import tagged_game
from fourfold_lab.adapters.modules import legal_actions
from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.models.networks import Network, new_network, require_finite, restored_network

_RAW_ONLY = "fourfold's networks read observations as the game gives them; use VecNormalize(env, norm_obs=False)"
#: No logit is lower than this, so an action that the given mask allows always beats one that it forbids.
_LOWEST_LOGIT = -1e4


class NetworkPolicy(MaskableActorCriticPolicy):
    """Its `policy_kwargs` are plain values: the game's name, its options and the architecture's fields."""

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        *args: Any,
        game: str,
        options: dict[str, Any],
        architecture: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        if "use_sde" in kwargs:
            raise FourfoldError("this policy needs action masks: use sb3_contrib's MaskablePPO")
        # The space comes first, since it is what a user replaces to carry a model over to other rules.
        self._game = tagged_game(observation_space) or find_game(game, **options)
        self._architecture = Architecture.from_json(architecture)
        super().__init__(observation_space, *args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.network = new_network(self._game, self._architecture, int(torch.randint(2**31, ())))
        self.optimizer = self.optimizer_class(self.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | _policy_kwargs(self._game, self._architecture)

    def _heads(self, observations: Any, masks: Any) -> tuple[MaskableDistribution, Tensor]:
        if observations.is_floating_point() and not torch.equal(observations, observations.round()):
            raise FourfoldError(_RAW_ONLY)
        legal = legal_actions(self._game, observations)  # SB3 asks for values without masks.
        given = legal if masks is None else torch.as_tensor(masks, device=self.device).bool().reshape(legal.shape)
        if (given.any(dim=1) & ~legal.any(dim=1)).any():
            raise FourfoldError(f"this policy is for {self._game}, and is shown observations of another game")
        logits, values = self.network.heads(self.network.encode_tensor(observations), legal)
        require_finite(logits.sum(), values.sum())
        distribution = self.action_dist.proba_distribution(action_logits=logits.clamp(min=_LOWEST_LOGIT))
        distribution.apply_masking(given)
        return distribution, values[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        distribution, values = self._heads(obs, action_masks)
        actions = distribution.get_actions(deterministic=deterministic)
        return actions, values, distribution.log_prob(actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution, values = self._heads(obs, action_masks)
        return values, distribution.log_prob(actions), distribution.entropy()

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        return self._heads(obs, action_masks)[0]

    def predict_values(self, obs: Any) -> Tensor:
        return self._heads(obs, None)[1]


class BoardPolicy(NetworkPolicy):
    """The `board` network, as in `MaskablePPO(BoardPolicy, env)`. Its `policy_kwargs` may hold `width` and `depth`."""

    def __init__(self, observation_space: spaces.Space[Any], *args: Any, **kwargs: Any) -> None:
        sizes = {name: kwargs.pop(name) for name in ("width", "depth") if name in kwargs}
        if "game" not in kwargs:
            game = _game_of_space(observation_space)
            kwargs |= _policy_kwargs(game, Architecture.tuned(game, "board", **sizes))
        super().__init__(observation_space, *args, **kwargs)


def _game_of_space(space: object) -> Game:
    game = tagged_game(space)
    if game is None or getattr(space, "shape", None) != (game.observation_size,):
        raise FourfoldError("the environment must be one of fourfold's, with its flat observations unchanged")
    return game


def _policy_kwargs(game: Game, architecture: Architecture) -> dict[str, Any]:
    return {"game": game.id, "options": game.options, "architecture": asdict(architecture)}


def load_maskable_ppo(
    checkpoint: AnyPath,
    env: Any = None,
    *,
    game: Game | str | None = None,
    trust_code: bool = False,
    **arguments: Any,
) -> MaskablePPO:
    """Load one of fourfold's networks into a MaskablePPO.

    Args:
        checkpoint: A checkpoint, a run folder or "pretrained".
        env: The environment to learn in, by default a `VersusVecEnv` of the game against greedy.
        game: A `Game` or its name. A checkpoint or an environment knows its own.
        trust_code: Let a checkpoint run the factory that makes its network.
        **arguments: MaskablePPO's own keywords, such as `learning_rate`.
    """
    if env is not None:
        game = _game_of_env(env, game)
    stored = stored_checkpoint(os.fspath(checkpoint), game, trust_code)
    network: Network = restored_network(stored, stored.playable(game))
    if env is None:
        env = VersusVecEnv(network.game, 64, network.game.default_opponent)
        arguments = {"n_steps": 32, "batch_size": 512, "n_epochs": 2, "gamma": 1.0} | arguments
    policy_kwargs = _policy_kwargs(network.game, network.architecture) | arguments.pop("policy_kwargs", {})
    model = MaskablePPO(NetworkPolicy, env, policy_kwargs=policy_kwargs, **arguments)
    model.policy.get_submodule("network").load_state_dict(network.state_dict())
    return model


def _game_of_env(env: Any, wanted: Game | str | None) -> Game:
    if isinstance(env, VecEnv) and (normaliser := unwrap_vec_normalize(env)) and normaliser.norm_obs:
        raise FourfoldError(_RAW_ONLY)
    if isinstance(env, str):
        env = gymnasium.make(env)
    game = _game_of_space(getattr(env, "observation_space", None))
    if isinstance(wanted, Game):
        is_wanted = wanted.without_limits() == game
    else:
        is_wanted = wanted is None or find_game(wanted).id == game.id
    if not is_wanted:
        raise FourfoldError(f"the environment plays {game}, not {find_game(wanted or game)}")
    return game
