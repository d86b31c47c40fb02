"""The registered kinds of network, and the description of one that a checkpoint stores. Nothing here loads torch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fourfold.agents.names import import_factory, is_factory
from fourfold.core.errors import FourfoldError, error_text, shown, unknown, whole_number
from fourfold.core.game import Game
from fourfold_lab.kits import kit_for

if TYPE_CHECKING:
    from fourfold_lab.models.checkpoints import Checkpoint
    from fourfold_lab.models.network_agent import Model
    from fourfold_lab.models.networks import Network
MAX_WIDTH, MAX_DEPTH = 2048, 16
DEFAULT_SIZES = {"width": 64, "depth": 2, "features": 1}


@dataclass(frozen=True)
class Architecture:
    #: A registered name, or a user's `module:factory`, which decides its own sizes.
    network: str
    width: int
    depth: int
    #: The version of the game's computed features that a symmetric network reads.
    features: int = 1

    def __post_init__(self) -> None:
        if network_name(self.network) != self.network:
            raise unknown("network", self.network, NETWORKS)
        whole_number("the network's width", self.width, 1, MAX_WIDTH)
        whole_number("the network's depth", self.depth, 1, MAX_DEPTH)
        whole_number("the features' version", self.features, 1, 100)

    @property
    def is_factory(self) -> bool:
        return self.network not in NETWORKS

    @classmethod
    def from_settings(cls, network: str, settings: Mapping[str, Any]) -> Architecture:
        return cls(network, **{name: settings.get(name, size) for name, size in DEFAULT_SIZES.items()})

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
    #: Whether a checkpoint holds all its tensors, so that their sizes can be checked before any memory is taken.
    builds_on_meta: bool = False
    #: Makes a model that plays a checkpoint without torch.
    in_numpy: Callable[[Checkpoint, Game], Model] | None = None


def _symmetric(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import SymmetricNetwork

    return SymmetricNetwork(game, architecture)


def _symmetric_in_numpy(checkpoint: Checkpoint, game: Game) -> Model:
    from fourfold_lab.models.symmetric import NumpySymmetricNetwork

    return NumpySymmetricNetwork(checkpoint, game)


def _mlp(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import MlpNetwork

    return MlpNetwork(game, architecture)


def _board(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import ModuleNetwork

    return ModuleNetwork(game, architecture, kit_for(game).board_network(architecture.width, architecture.depth))


def _from_factory(game: Game, architecture: Architecture) -> Network:
    from fourfold_lab.models.networks import ModuleNetwork

    factory = import_factory(architecture.network, "the network")
    try:
        module = factory(game)
    except (Exception, SystemExit) as error:
        raise FourfoldError(
            f"the network {architecture.network}, called with (game), raised {error_text(error)}"
        ) from error
    return ModuleNetwork(game, architecture, module)


NETWORKS = {
    "symmetric": NetworkKind(_symmetric, builds_on_meta=True, in_numpy=_symmetric_in_numpy),
    "board": NetworkKind(_board),
    "mlp": NetworkKind(_mlp, {"width": 256, "depth": 2, "learning_rate": 1e-3}, builds_on_meta=True),
}
_USERS_OWN = NetworkKind(_from_factory, {"learning_rate": 1e-3})


def network_name(name: object) -> str:
    if isinstance(name, str) and is_factory(name.strip()):
        return name.strip()
    if not isinstance(name, str) or name.strip().lower() not in NETWORKS:
        raise FourfoldError(f'{unknown("network", name, NETWORKS)} Name your own as the text "module:factory".')
    return name.strip().lower()


def network_kind(name: str) -> NetworkKind:
    return NETWORKS.get(network_name(name), _USERS_OWN)


def tuned_settings(game: Game, algo: str, network: str) -> dict[str, Any]:
    """Return the settings in which a game and a network differ from the declared defaults."""
    return kit_for(game).tuned_settings(algo, network) | network_kind(network).settings
