"""Training, evaluation and play. Each name in `__all__` loads on first use, as in `help(fourfold_lab.evaluate)`."""

import importlib
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import require_extra
from fourfold_lab.games.quarto import QuartoKit
from fourfold_lab.games.uno_quatro import UnoQuatroKit
from fourfold_lab.kits import KITS

if TYPE_CHECKING:
    from fourfold_lab.adapters.sb3_policy import BoardPolicy as BoardPolicy
    from fourfold_lab.adapters.sb3_policy import load_maskable_ppo as load_maskable_ppo
    from fourfold_lab.adapters.sb3_self_play import SelfPlay as SelfPlay
    from fourfold_lab.adapters.sb3_vec_env import VersusVecEnv as VersusVecEnv
    from fourfold_lab.adversary import exploit as exploit
    from fourfold_lab.evaluation.comparisons import compare as compare
    from fourfold_lab.evaluation.evaluation import evaluate as evaluate
    from fourfold_lab.evaluation.tournaments import tournament as tournament
    from fourfold_lab.models.custom import network as network
    from fourfold_lab.models.custom import save_checkpoint as save_checkpoint
    from fourfold_lab.models.onnx_export import export as export
    from fourfold_lab.trainers.training import train as train

KITS.update({"quarto": QuartoKit, "uno-quatro": UnoQuatroKit})

#: Each name's module, and what that needs from the train extra.
_HOMES = {
    "BoardPolicy": ("adapters.sb3_policy", "torch", "sb3_contrib"),
    "SelfPlay": ("adapters.sb3_self_play", "torch", "sb3_contrib"),
    "VersusVecEnv": ("adapters.sb3_vec_env", "torch", "sb3_contrib"),
    "compare": ("evaluation.comparisons",),
    "evaluate": ("evaluation.evaluation",),
    "exploit": ("adversary",),
    "export": ("models.onnx_export", "torch"),
    "load_maskable_ppo": ("adapters.sb3_policy", "torch", "sb3_contrib"),
    "network": ("models.custom", "torch"),
    "save_checkpoint": ("models.custom", "torch"),
    "tournament": ("evaluation.tournaments",),
    "train": ("trainers.training",),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, *needs = _HOMES[name]
    require_extra("train", *needs)
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
