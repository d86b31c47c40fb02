"""Networks for a user's own training loop: getting one, and saving it as a checkpoint."""

import os
from dataclasses import replace
from pathlib import Path

from torch import nn

from fourfold.agents.factories import is_factory
from fourfold.core import AnyPath, Game, find_game
from fourfold.core.errors import FourfoldError
from fourfold_lab.files import check_outputs
from fourfold_lab.models.architectures import NETWORKS, Architecture, network_name
from fourfold_lab.models.checkpoints import write_checkpoint
from fourfold_lab.models.loading import stored_checkpoint
from fourfold_lab.models.networks import ModuleNetwork, Network, new_network, restored_network


def network(
    name: AnyPath,
    game: Game | str | None = None,
    *,
    width: int | None = None,
    depth: int | None = None,
    trust_code: bool = False,
) -> Network:
    """Return a torch module: `logits, values = module(observations, action_masks)`, with illegal actions masked.

    Args:
        name: For fresh weights: symmetric, board, mlp or module:factory. For stored ones, in eval mode: pretrained, a
            checkpoint or a run folder.
        game: A `Game` or its name. A model's file knows its own.
        width: The units in each hidden layer of a fresh network, by default as tuned for the game.
        depth: How many hidden layers it has, by default as tuned for the game.
        trust_code: Let a checkpoint run the factory that makes its network.
    """
    name = os.fspath(name)
    if name.lower() in NETWORKS or is_factory(name):
        if game is None:
            raise FourfoldError(f"a new {name} network needs a game")
        game = find_game(game)
        return new_network(game, Architecture.tuned(game, network_name(name), width=width, depth=depth))
    if width is not None or depth is not None:
        raise FourfoldError(f"{name} has a width and a depth of its own")
    checkpoint = stored_checkpoint(name, game, trust_code)
    # The call returns only the acting seat's value, so further training leaves the others behind.
    return restored_network(replace(checkpoint, seat_values=False), checkpoint.playable(game))


def save_checkpoint(module: nn.Module, game: Game | str, path: AnyPath, network: str | None = None) -> None:
    """Save a module as a checkpoint.

    Args:
        module: One of fourfold's networks, a policy that holds one, or a module of your own.
        game: The `Game` that it plays, or its name.
        path: The file to write.
        network: For a module of your own, the "module:factory" that makes it.
    """
    while isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel) or hasattr(module, "_orig_mod"):
        module = next(module.children())  # These wrappers, and that of `torch.compile`, would rename the weights.
    inner = module if network else getattr(module, "network", module)  # As in `ActorCritic` and the SB3 policies.
    if not isinstance(inner, Network):
        if not (isinstance(network, str) and is_factory(network)):
            raise FourfoldError('to save your own module, name the function that makes it: network="module:factory"')
        inner = ModuleNetwork(find_game(game), Architecture.tuned(find_game(game), network), module)
    elif network and network != inner.architecture.network:
        raise FourfoldError(f"network={network!r} has no effect here: the module is {inner.architecture.network}")
    check_outputs(checkpoint=Path(path))
    checkpoint = replace(inner.checkpoint(), path=Path(path))
    with checkpoint.named_in_errors():
        checkpoint.require_finite()
    # What cannot be opened again is refused now.
    write_checkpoint(Path(path), restored_network(checkpoint, checkpoint.playable(game)).checkpoint())
