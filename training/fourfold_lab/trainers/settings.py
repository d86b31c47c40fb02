"""The settings that every trainer has. A trainer is a subclass that adds its own, and makes its learner."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from fourfold.agents.specs import agent_list
from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.limits import MAX_GAMES, MAX_THREADS
from fourfold.core.options import Configurable, option
from fourfold_lab.models.architectures import DEFAULT_SIZES, MAX_DEPTH, MAX_WIDTH, Architecture, network_name

if TYPE_CHECKING:
    from fourfold_lab.models.networks import Network
    from fourfold_lab.trainers.learner import Learner, Matchup

#: The most positions that a rollout or the replay buffer may hold: about 3 GB.
MAX_POSITIONS = 2**21
#: The settings that list agents.
AGENT_LISTS = ("against", "eval_against", "baselines")


def agent_names(agents: Any) -> tuple[str, ...]:
    """Check a setting that lists agents. One string is split at its commas, but an item of a list never is."""
    names = []
    for agent in agent_list(agents):
        name = os.fspath(agent).strip() if isinstance(agent, str | os.PathLike) else None
        if not name:
            raise FourfoldError(f"an opponent must be a name or a path, not {quoted(agent)}")
        names.append(name)
    return tuple(names)


class Settings(Configurable, ABC):
    """A network, and then a game's kit, override some of these defaults with their tuned ones.

    Settings are frozen. `config.complete_settings` makes them, from all that flags, keywords and files have given.
    """

    _option_word = "setting"
    algo: ClassVar[str]

    minutes: float | None = option(None, "The budget as training time.", 1e-6, 1e6, kind=float)
    steps: int | None = option(
        None, "The budget in the learner's actions; 0 saves it untrained.", 0, 10**12 - 1, kind=int
    )
    seed: int = option(0, "With --steps on the CPU, the same seed gives the same weights.", 0, 2**63 - 1)
    device: str = option("cpu", "cpu, cuda, cuda:1, mps or auto.")
    threads: int | None = option(
        None,
        "The most threads. By default torch has one, and the features every core.",
        1,
        MAX_THREADS,
        kind=int,
    )

    network: str = option("symmetric", "symmetric, board, mlp, or module:factory for your own.", parse=network_name)
    width: int = option(DEFAULT_SIZES["width"], "Units in each hidden layer.", 1, MAX_WIDTH)
    depth: int = option(DEFAULT_SIZES["depth"], "Hidden layers.", 1, MAX_DEPTH)
    features: int = option(
        DEFAULT_SIZES["features"], "The version of the computed features that a symmetric network reads.", 1, 100
    )

    init: str | None = option(None, "Start from these weights: pretrained, a checkpoint or a run folder.", kind=str)
    positions: str | None = option(None, "Start every game from one of the positions in this file.", kind=str)
    column: str | None = option(None, "The heading or number of their column, if several could be.", kind=str)

    learning_rate: float = option(4e-3, "Adam's rate at the start; it falls linearly to 5%.", 0, 1e30)
    batch_size: int = option(512, "Positions in one gradient step.", 2, MAX_POSITIONS)
    n_epochs: int = option(1, "How often a position is learned from, on average.", 1, 1000)
    n_envs: int = option(512, "Games played at once.", 1, 2**16)

    evaluations: int = option(10, "How many checkpoints are scored and kept over the budget.", 1, 1000)
    eval_games: int = option(400, "Games for each of those scores.", 1, MAX_GAMES)
    eval_against: tuple[str, ...] = option(
        (), "Their opponents, by default `against` or the baselines. They pick `best`.", kind=str, parse=agent_names
    )

    @abstractmethod
    def learner(self, network: Network, matchup: Matchup, seed: int) -> Learner:
        """Make this trainer's learner. Import it inside the method, so that `--help` does not wait for torch."""

    def unused(self) -> dict[str, str]:
        """Return the settings that have no effect beside the others, each with the reason."""
        unused = dict.fromkeys(self.architecture.unused_sizes, f"the network is {self.network}")
        if self.positions and self.options.get("opening_actions"):
            unused["opening_actions"] = "games start from the positions"
        return unused

    @property
    def architecture(self) -> Architecture:
        return Architecture(network=self.network, width=self.width, depth=self.depth, features=self.features)

    def stored(self) -> dict[str, Any]:
        """Return what a run folder stores. TOML has no None, so such a setting is left out."""
        values = {name: value for name, value in self.options.items() if value is not None}
        if self.architecture.is_factory:  # It decides its own sizes.
            for size in self.architecture.unused_sizes:
                del values[size]
        return {"algo": self.algo, **values}

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"settings do not change; give {name}=... to train() instead")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.stored() == other.stored()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.options})"
