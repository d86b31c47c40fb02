"""Quarto in the lab: features, networks, tuned settings, grading and play."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from fourfold.core import Actor
from fourfold.core.errors import whole_number
from fourfold.games.quarto import Quarto
from fourfold_lab.kits import Adversary, Features, Kit, Oracle, Scenes

if TYPE_CHECKING:
    from torch import nn


class QuartoKit(Kit):
    pretrained = Path(__file__).with_name("pretrained")
    page = Path(__file__).with_name("play")
    tuned: ClassVar[dict[str, dict[str, Any]]] = {
        "ppo": {"minutes": 2.0, "gae_lambda": 0.6, "opening_actions": 12},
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
        "ppo board": {
            "learning_rate": 5e-3,
            "batch_size": 256,
            "n_envs": 256,
            "gae_lambda": 0.5,
            "ent_coef": 0.05,
            "vf_coef": 4.0,
            "baseline_share": 0.5,
            "evaluations": 4,
            "eval_games": 1000,
        },
        "alphazero board": {"num_simulations": 16},
    }

    def board_network(self, width: int, depth: int) -> nn.Module:
        from fourfold_lab.games.quarto.board import QuartoBoard

        return QuartoBoard(cast(Quarto, self.game).lines, width, depth)

    def features(self, version: int) -> Features:
        from fourfold_lab.games.quarto import features

        whole_number("the features' version", version, 1, len(features.ROW_SIZES))
        return Features(features.ROW_SIZES[version], features.describe_actions)

    def scenes(self) -> Scenes:
        from fourfold_lab.games.quarto.play import scene

        return scene

    def oracle(self) -> Oracle:
        from fourfold_lab.games.quarto.play.oracle import SolverOracle

        return SolverOracle(self.game.options["squares"])

    def adversary(self, copy_of_agent: Callable[[int], Actor], questions: int) -> Adversary:
        from fourfold_lab.games.quarto.exploit import TrapSetter

        return TrapSetter(self.game, copy_of_agent, questions)
