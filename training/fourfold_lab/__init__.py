"""Training, evaluation and play for fourfold. Each name here loads its module, and torch, only when it is used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fourfold_lab.judge.evaluation import evaluate
    from fourfold_lab.judge.tournaments import tournament
    from fourfold_lab.learn.policy import load_maskable_ppo
    from fourfold_lab.learn.training import train
    from fourfold_lab.learn.vec_env import VersusVecEnv

__all__ = ["VersusVecEnv", "evaluate", "load_maskable_ppo", "tournament", "train"]

_HOMES = {
    "VersusVecEnv": "learn.vec_env",
    "evaluate": "judge.evaluation",
    "load_maskable_ppo": "learn.policy",
    "tournament": "judge.tournaments",
    "train": "learn.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("VersusVecEnv", "load_maskable_ppo"):
        from fourfold.errors import require_extra

        require_extra("train", "torch", "sb3_contrib")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
