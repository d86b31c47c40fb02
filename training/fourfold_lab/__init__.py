"""Training, evaluation and play for fourfold. Each name here loads its module, and torch, only when it is used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import require_extra
from fourfold_lab.games.quarto import QuartoKit
from fourfold_lab.games.uno_quatro import UnoQuatroKit
from fourfold_lab.kits import KITS

if TYPE_CHECKING:
    from fourfold_lab.adapters.sb3_policy import load_maskable_ppo
    from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv
    from fourfold_lab.evaluation.evaluation import evaluate
    from fourfold_lab.evaluation.tournaments import tournament
    from fourfold_lab.trainers.training import train

__all__ = ["VersusVecEnv", "evaluate", "load_maskable_ppo", "tournament", "train"]

KITS.update({"quarto": QuartoKit, "uno-quatro": UnoQuatroKit})

_HOMES = {
    "VersusVecEnv": "adapters.sb3_vec_env",
    "evaluate": "evaluation.evaluation",
    "load_maskable_ppo": "adapters.sb3_policy",
    "tournament": "evaluation.tournaments",
    "train": "trainers.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("VersusVecEnv", "load_maskable_ppo"):
        require_extra("train", "torch", "sb3_contrib")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
