"""The registered kinds of network, and the description of one that a checkpoint stores. Nothing here loads torch."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import FourfoldError, one_of, shown, whole_number
from fourfold.core.game import Game
from fourfold_lab.kits import kit_for

if TYPE_CHECKING:
    from fourfold_lab.models.networks import Network

MAX_WIDTH, MAX_DEPTH = 2048, 16


@dataclass(frozen=True)
class Architecture:
    network: str
    width: int
    depth: int
    #: The version of the game's computed features that a symmetric network reads.
    features: int = 1

    def __post_init__(self) -> None:
        network_kind(self.network)
        whole_number("the network's width", self.width, 1, MAX_WIDTH)
        whole_number("the network's depth", self.depth, 1, MAX_DEPTH)
        whole_number("the features' version", self.features, 1, 100)

    @classmethod
    def from_json(cls, stored: Any) -> Architecture:
        try:
            return cls(**stored)
        except TypeError:
            raise FourfoldError(f"its architecture {shown(stored)} is not one of fourfold's") from None


@dataclass(frozen=True)
class NetworkKind:
    build: Callable[[Game, Architecture], Network]
    #: The training settings that it needs in every game.
    settings: dict[str, Any] = field(default_factory=dict)


def _symmetric(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import SymmetricNetwork

    return SymmetricNetwork(game, architecture)


def _mlp(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import MlpNetwork

    return MlpNetwork(game, architecture)


def _board(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import ModuleNetwork

    return ModuleNetwork(game, architecture, kit_for(game).board_network(architecture.width, architecture.depth))


NETWORKS = {
    "symmetric": NetworkKind(_symmetric),
    "board": NetworkKind(_board),
    "mlp": NetworkKind(_mlp, {"width": 256, "depth": 2, "learning_rate": 1e-3}),
}


def network_name(name: object) -> str:
    return one_of("network", name.strip().lower() if isinstance(name, str) else name, NETWORKS)


def network_kind(name: str) -> NetworkKind:
    return NETWORKS[one_of("network", name, NETWORKS)]
