"""The names of fourfold's networks, and the description of one that a checkpoint stores. Nothing here loads torch."""

from dataclasses import dataclass
from typing import Any, Self

from fourfold.agents.factories import is_factory
from fourfold.core import Game
from fourfold.core.errors import FourfoldError, quoted, unknown, whole_number
from fourfold_lab.kits import kit_for

MAX_WIDTH = 2048
MAX_DEPTH = 16
DEFAULT_SIZES = {"width": 64, "depth": 2, "features": 1}
#: Each network, with the training settings that it needs in every game. `networks.new_network` builds them.
NETWORKS: dict[str, dict[str, Any]] = {
    "symmetric": {},
    "board": {},
    "mlp": {"width": 256, "learning_rate": 1e-3},
}
_FACTORY_SETTINGS = {"learning_rate": 1e-3}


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

    @property
    def is_symmetric(self) -> bool:
        """Whether it is the network that reads computed features, and that plays without torch."""
        return self.network == "symmetric"

    @property
    def unused_sizes(self) -> tuple[str, ...]:
        """The sizes that have no effect on this kind of network."""
        if self.is_factory:
            return tuple(DEFAULT_SIZES)
        return () if self.is_symmetric else ("features",)

    @classmethod
    def tuned(cls, game: Game, network: str, **sizes: int | None) -> Self:
        """Take the sizes that are given, and for the others those that are tuned for PPO in this game."""
        given = {name: size for name, size in sizes.items() if size is not None}
        if given and network not in NETWORKS:
            raise FourfoldError(f"{min(given)} has no effect here: {network} decides its own sizes")
        settings = tuned_settings(game, "ppo", network) | given
        return cls(network, **{name: settings.get(name, size) for name, size in DEFAULT_SIZES.items()})

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        try:
            return cls(**stored)
        except TypeError:
            raise FourfoldError(f"its architecture {quoted(stored)} is not one of fourfold's") from None


def network_name(name: object) -> str:
    if isinstance(name, str) and is_factory(name.strip()):
        return name.strip()
    if not isinstance(name, str) or name.strip().lower() not in NETWORKS:
        raise FourfoldError(f'{unknown("network", name, NETWORKS)} Name your own as the text "module:factory".')
    return name.strip().lower()


def tuned_settings(game: Game, algo: str, network: str) -> dict[str, Any]:
    """Return the settings in which a game and a network differ from the declared defaults."""
    return kit_for(game).tuned_settings(algo, network) | NETWORKS.get(network_name(network), _FACTORY_SETTINGS)
