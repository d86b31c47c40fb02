"""Quarto in the lab: features, networks, tuned settings, grading and play."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from fourfold.core.errors import whole_number
from fourfold_lab.kits import Features, Kit, Oracle, Scenes

_TUNED: dict[str, dict[str, Any]] = {
    "ppo": {"minutes": 2.0, "gae_lambda": 0.7},
    "alphazero": {
        "minutes": 2.0,
        "learning_rate": 3e-3,
        "batch_size": 256,
        "n_epochs": 4,
        "n_envs": 128,
        "td_lambda": 0.3,
        "value_scale": 1.0,
        "opening_actions": 16,
    },
}


class QuartoKit(Kit):
    pretrained = Path(__file__).with_name("pretrained")
    page = Path(__file__).with_name("play")

    def tuned_settings(self, algo: str, network: str) -> dict[str, Any]:
        return _TUNED[algo]

    def features(self, version: int) -> Features:
        from fourfold_lab.games.quarto import features

        whole_number("the features' version", version, 1, 1)
        return Features(features.ROW_SIZE, features.describe_actions)

    def scenes(self) -> Scenes:
        from fourfold_lab.games.quarto.play import scene

        return scene

    def oracle(self) -> Oracle:
        from fourfold_lab.games.quarto.play.oracle import SolverOracle

        return SolverOracle()
