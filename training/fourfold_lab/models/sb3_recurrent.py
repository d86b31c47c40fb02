"""A RecurrentPPO model as a player. Each seat of each game has a memory of its own, and all share the network."""

from dataclasses import dataclass

from fourfold.agents.players import Players
from fourfold.core import Array
from fourfold_lab.models.sb3_policies import Memory
from fourfold_lab.models.sb3_zip import ZipNetwork
from fourfold_lab.models.scores_agent import model_agent


class _Remembering:
    """A model that takes each observation as the next of one game."""

    def __init__(self, network: ZipNetwork) -> None:
        self.game = network.game
        self.network = network
        self.memory: Memory | None = None

    def predict(self, observations: Array, masks: Array) -> tuple[Array, ...]:
        fields, self.memory = self.network.predict_from(self.memory, observations, masks)
        return fields


class _RecurrentPlayer:
    """It has no `watch`: in training, too, it saw the game only on its own turns."""

    def __init__(self, network: ZipNetwork, seed: int, sample: bool, uses_masks: bool) -> None:
        self._model = _Remembering(network)
        self.agent = model_agent(self._model, network.bounding, seed, sample, uses_masks)

    def seed(self, seed: int) -> None:
        self.agent.seed(seed)

    def start(self, seat: int) -> None:
        self._model.memory = None

    def choose(self, observation: Array, action_mask: Array) -> int:
        return int(self.agent.act(observation[None], action_mask[None])[0])


@dataclass(frozen=True, kw_only=True)
class RecurrentFactory:
    network: ZipNetwork
    sample: bool
    uses_masks: bool

    def __call__(self, seed: int) -> _RecurrentPlayer:
        return _RecurrentPlayer(self.network, seed, self.sample, self.uses_masks)


class RecurrentPlayers(Players):
    """Says of its players what a `NetworkAgent` says of itself."""

    make: RecurrentFactory

    @property
    def is_deterministic(self) -> bool:
        return not self.make.sample

    @property
    def masked_choices(self) -> tuple[int, int] | None:
        if self.make.uses_masks or self.make.network.bounding:
            return None
        counts = [player.agent.masked_choices for place, player in self._instances.items() if place not in self._stale]
        return sum(illegal for illegal, _ in counts), sum(total for _, total in counts)
