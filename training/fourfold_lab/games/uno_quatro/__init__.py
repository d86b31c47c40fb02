"""UNO Quatro in the lab: features, networks, tuned settings, records and play."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fourfold.core import Array, State
from fourfold.core.errors import whole_number
from fourfold_lab.kits import Features, Kit, Scenes

if TYPE_CHECKING:
    from torch import nn

_TUNED: dict[str, dict[str, Any]] = {
    "ppo": {"minutes": 4.0, "ent_coef": 0.01, "baselines": "greedy,careful", "baseline_share": 0.4},
    "alphazero": {
        "minutes": 4.0,
        "batch_size": 256,
        "n_epochs": 6,
        "n_envs": 64,
        "num_simulations": 16,
        "buffer_size": 8000,
    },
    "ppo board": {"width": 48, "learning_rate": 6e-3, "batch_size": 256, "n_envs": 128, "vf_coef": 2.0},
    "alphazero board": {"width": 48},
}


class UnoQuatroKit(Kit):
    pretrained = Path(__file__).with_name("pretrained")
    page = Path(__file__).with_name("play")
    tuned = _TUNED

    def board_network(self, width: int, depth: int) -> nn.Module:
        from fourfold_lab.games.uno_quatro.board import UnoQuatroBoard

        return UnoQuatroBoard(self.game, width, depth)

    def features(self, version: int) -> Features:
        from fourfold_lab.games.uno_quatro import features

        whole_number("the features' version", version, 1, len(features.ROW_SIZES))
        return Features(features.ROW_SIZES[version], features.describe_actions)

    def recorded_step(self, before: State, action: int, played: Array, recorded: str) -> Array | None:
        from fourfold_lab.games.uno_quatro.chance import recorded_step

        return recorded_step(self.game, before, action, played, recorded)

    def scenes(self) -> Scenes:
        from fourfold_lab.games.uno_quatro.play import scene

        return scene
