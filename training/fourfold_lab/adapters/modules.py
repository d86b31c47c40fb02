"""fourfold's networks as plain torch modules on raw observations, for any framework's trainer."""

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.core import Array, Game, State, find_game
from fourfold.core.states import describing_loop
from fourfold.core.status import seat_shares
from fourfold.jit.bits import write_mask
from fourfold.jit.decorators import unchecked
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.networks import ModuleNetwork, new_network, outside_torch


class ActorCritic(nn.Module):
    """Maps observations `[..., D]` to logits `[..., A]`, and to values for each seat from the acting one.

    Args:
        game: A `Game` or its name.
        network: "symmetric", "board" or "mlp".
        width: The units in each hidden layer.
        depth: How many hidden layers there are.
    """

    def __init__(self, game: Game | str, network: str = "symmetric", width: int = 64, depth: int = 2) -> None:
        super().__init__()
        self.game = find_game(game)
        self.network = new_network(self.game, Architecture(network, width, depth), int(torch.randint(2**31, ())))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        game, network, observations = self.game, self.network, torch.as_tensor(observations)
        rows = observations.reshape(-1, game.observation_size).to(network.device)
        if isinstance(network, ModuleNetwork):  # It reads the masks, and gives only the acting seat's value.
            logits, values = network.heads(rows, legal_actions(game, rows))
            values = values * values.new_tensor(seat_shares(game.players))
        else:
            logits, values = network.heads(network.encode_tensor(rows), rows.new_empty(0))
        leading = observations.shape[:-1]
        return logits.view(*leading, game.action_count), values.view(*leading, game.players)


def legal_actions(game: Game, observations: Tensor) -> Tensor:
    """Work out the masks of observations `[n, D]`. A row that `game` shows to no acting player gets an empty one."""
    masks = np.zeros((len(observations), game.action_count), np.bool_)
    describing_loop(game.rules().restore, _write_mask)(game.new_states(1), outside_torch(observations), masks)
    return torch.from_numpy(masks).to(observations.device)


@unchecked
def _write_mask(state: State, mask: Array) -> None:
    write_mask(mask, state.legal, len(mask))
