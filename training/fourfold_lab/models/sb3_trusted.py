"""SB3's custom policies and saved VecNormalize statistics. Both are pickles, and load only with `--trust-code`."""

from __future__ import annotations

import base64
import inspect
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.core.errors import FourfoldError, error_text, require_extra
from fourfold.core.game import Game
from fourfold.core.limits import MAX_CHECKPOINT_BYTES
from fourfold_lab.files import read_bytes
from fourfold_lab.models.sb3_archive import Archive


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


def unpickled_normaliser(path: Path, game: Game) -> nn.Module:
    require_extra("train", "stable_baselines3")
    data = read_bytes(path, "VecNormalize file", MAX_CHECKPOINT_BYTES)
    try:
        saved = pickle.loads(data)
        normaliser = _Normaliser(saved) if saved.norm_obs else nn.Identity()
    except Exception as error:
        raise FourfoldError(f"{path} is not what VecNormalize.save() writes ({error_text(error)})") from None
    if isinstance(normaliser, _Normaliser) and normaliser.mean.shape != (game.observation_size,):
        raise FourfoldError(f"the statistics in {path} are not those of {game.title}")
    return normaliser


def unpickled_policy(archive: Archive, weights: dict[str, Tensor]) -> nn.Module:
    require_extra("train", "stable_baselines3")
    # A console script, unlike `python -m`, does not look in the current folder for the user's modules.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))

    def setting(name: str) -> Any:
        value = archive.setting(name)
        return pickle.loads(base64.b64decode(value[":serialized:"])) if ":serialized:" in value else value

    try:
        with _random_state_kept():
            spaces = setting("observation_space"), setting("action_space")
            policy = setting("policy_class")(*spaces, lambda _: 0.0, **setting("policy_kwargs"))
            policy.load_state_dict(weights)
    except Exception as error:
        raise FourfoldError(f"its custom policy could not be rebuilt ({error_text(error)})") from error
    return _CustomPolicy(policy)


@contextmanager
def _random_state_kept() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
