"""UNO Quatro in the lab: features, networks, tuned settings, records and play."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from fourfold.core import Array, State
from fourfold.core.errors import whole_number
from fourfold_lab.kits import Features, Kit, Scenes

if TYPE_CHECKING:
    from torch import nn

    from fourfold.games.uno_quatro.notation import Position


class UnoQuatroKit(Kit):
    pretrained = Path(__file__).with_name("pretrained")
    page = Path(__file__).with_name("play")
    tuned: ClassVar[dict[str, dict[str, Any]]] = {
        "ppo": {"minutes": 4.0, "ent_coef": 0.01, "baselines": ("greedy", "careful"), "baseline_share": 0.4},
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

    def board_network(self, width: int, depth: int) -> nn.Module:
        from fourfold_lab.games.uno_quatro.board import UnoQuatroBoard

        return UnoQuatroBoard(self.game, width, depth)

    def features(self, version: int) -> Features:
        from fourfold_lab.games.uno_quatro import features

        whole_number("the features' version", version, 1, len(features.ROW_SIZES))
        return Features(features.ROW_SIZES[version], features.describe_actions)

    def recorded_step(self, before: State, action: int, played: Array, recorded: str) -> Array | None:
        """Chance may change only which tiles are drawn, and which a Minus 2 takes."""
        from fourfold.games.uno_quatro import layout, notation

        stored = self.game.load(recorded, allow_finished=True)
        start, expected, found = notation.read(before), notation.read(played[0]), notation.read(stored[0])
        if _public(found) != _public(expected):
            return None
        for seat, (old, new) in enumerate(zip(start.hands, found.hands, strict=True)):
            held, holds = Counter(old), Counter(new)
            if seat == start.seat and action < layout.DRAW and before["legal"] >> action & 1:
                held[old[action // layout.TRAYS if action < layout.DISCARD else action - layout.DISCARD]] -= 1
            if not (held <= holds if seat == start.seat else holds <= held):
                return None
            drawn = [layout.TILE_NAMES[tile] for tile in holds - held]
            if seat == start.seat and found.phase == "drawn" and drawn != [found.detail]:
                return None
        # Position text holds neither of these.
        stored["turns"], stored["status"] = played["turns"], played["status"]
        return stored

    def scenes(self) -> Scenes:
        from fourfold_lab.games.uno_quatro.play import scene

        return scene


def _public(position: Position) -> tuple[object, ...]:
    """Return the parts of a position that no draw can change."""
    phase = position.phase.replace("discard", "place"), "" if position.phase == "drawn" else position.detail
    return position.trays, [len(hand) for hand in position.hands], position.seat, phase
