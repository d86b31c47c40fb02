"""Rebuilds an SB3 policy that has custom classes. This unpickles, so it runs only under `--trust-pickle`."""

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

from fourfold.agents.checks import error_text
from fourfold.core.errors import FourfoldError, require_extra
from fourfold_lab.models.sb3_archive import Archive


class _CustomPolicy(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, Tensor | None]:
        policy = self.policy
        if hasattr(policy, "q_net"):
            return policy.q_net(observations), None
        takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters
        masks = {"action_masks": legal.cpu().numpy()} if takes_masks else {}
        return policy.get_distribution(observations, **masks).distribution.logits, policy.predict_values(observations)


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
