"""SB3's custom policies and saved VecNormalize statistics. Both are pickles, and load only with `--trust-code`."""

from __future__ import annotations

import base64
import inspect
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.agents.factories import user_folder
from fourfold.core import Game
from fourfold.core.errors import FourfoldError, error_text, require_extra, warn
from fourfold.core.seeding import OwnGenerators
from fourfold_lab.models.sb3_archive import SPACE_TAG, Archive, tagged_game


class _CustomPolicy(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, Tensor | None]:
        policy = self.policy
        for name in ("q_net", "quantile_net"):
            if hasattr(policy, name):
                return getattr(policy, name)(observations), None
        takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters
        masks = {"action_masks": legal} if takes_masks else {}
        return policy.get_distribution(observations, **masks).distribution.logits, policy.predict_values(observations)


class _Normaliser(nn.Module):
    """What `VecNormalize.normalize_obs` does, in its own double precision."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, saved: Any) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(saved.obs_rms.mean))
        self.register_buffer("deviation", torch.tensor(np.sqrt(saved.obs_rms.var + saved.epsilon)))
        self.limit = float(saved.clip_obs)

    def forward(self, observations: Tensor) -> Tensor:
        return ((observations.to(self.mean.dtype) - self.mean) / self.deviation).float().clamp(-self.limit, self.limit)


def unpickled_normaliser(archive: Archive, game: Game, statistics: bytes, name: object) -> nn.Module:
    """Load what `VecNormalize.save()` wrote, and check it against all that the zip shows."""
    require_extra("train", "stable_baselines3")
    try:
        saved = pickle.loads(statistics)
        space, normaliser = saved.observation_space, _Normaliser(saved) if saved.norm_obs else nn.Identity()
    except Exception as error:
        raise FourfoldError(f"{name} is not what VecNormalize.save() writes ({error_text(error)})") from None
    own = tagged_game(getattr(space, SPACE_TAG, None)) or game
    fitting = (game.without_limits(), archive.playable(None).without_limits())
    if space.shape != (game.observation_size,) or own.without_limits() not in fitting:
        raise FourfoldError(f"the statistics in {name} are not those of {game}" + f", but of {own}" * (own != game))
    if (seen := archive.observations("_last_obs")) is None:
        return normaliser
    if not saved.norm_obs:
        raise FourfoldError(f"its observations were normalised, but {name} has norm_obs=False")

    # The model's own statistics turn its last observations back into whole numbers.
    moments, steps = saved.obs_rms, archive.settings.get("num_timesteps", 0)
    restored = seen * np.sqrt(moments.var + saved.epsilon) + moments.mean
    gaps = np.abs(restored - restored.round())[(np.abs(seen) < saved.clip_obs) & (moments.var > 0.01)]
    # A callback saves them one step later, which moves the median by about a tenth of that step's share of the count.
    gap, rounding = np.median(gaps) if gaps.size else 0, 1e-5 + 0.3 * len(seen) / moments.count
    # Statistics from another moment of the same run have moved by less than half the share of the steps in between.
    if gap > rounding + 0.5 * abs(moments.count - len(seen) - steps) / max(moments.count, steps):
        raise FourfoldError(f"the statistics in {name} are another run's: they do not give its last observations")
    if gap > rounding:
        warn(
            f"{name} was not saved with {archive.path}, and may be another run's: it counts {moments.count:,.0f} "
            f"observations, and the model {steps:,} steps."
        )
    return normaliser


def unpickled_policy(archive: Archive, weights: dict[str, Tensor]) -> nn.Module:
    require_extra("train", "stable_baselines3")

    def setting(name: str) -> Any:
        value = archive.setting(name)
        return pickle.loads(base64.b64decode(value[":serialized:"])) if ":serialized:" in value else value

    try:
        with OwnGenerators(0), user_folder(Path.cwd()).entered():
            spaces = setting("observation_space"), setting("action_space")
            policy = setting("policy_class")(*spaces, lambda _: 0.0, **setting("policy_kwargs"))
            policy.load_state_dict(weights)
    except Exception as error:
        raise FourfoldError(f"its custom policy could not be rebuilt ({error_text(error)})") from error
    return _CustomPolicy(policy)
