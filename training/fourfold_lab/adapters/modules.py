"""fourfold's networks as plain torch modules on raw observations, for any framework's trainer."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from fourfold.core.game import Game
from fourfold.core.registry import find_game
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.networks import new_network


class ActorCritic(nn.Module):
    """Maps observations `[..., D]` of any dtype to logits `[..., A]` and values `[..., players]`.

    Values are for each seat in turn from the acting one. `network` is `symmetric` or `mlp`.
    """

    def __init__(self, game: Game | str, network: str = "symmetric", width: int = 64, depth: int = 2) -> None:
        super().__init__()
        self.game = find_game(game)
        seed = int(torch.randint(2**31, ()))  # So that torch.manual_seed decides the weights, as for any module.
        self.network = new_network(self.game, Architecture(network, width, depth), seed)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        observations = torch.as_tensor(observations)
        rows = observations.detach().reshape(-1, self.game.observation_size).to("cpu", torch.int8).numpy()
        logits, values = self.network.heads(
            torch.from_numpy(self.network.encode(rows)).to(self.network.device), torch.empty(0)
        )
        leading = observations.shape[:-1]
        return logits.view(*leading, self.game.action_count), values.view(*leading, self.game.players)
