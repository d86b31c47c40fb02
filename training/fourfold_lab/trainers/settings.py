"""The settings that every trainer has. A trainer is a subclass that adds its own, and makes its learner."""

import pkgutil
from typing import Any, ClassVar

from fourfold.core.limits import MAX_GAMES, MAX_THREADS
from fourfold.core.options import Configurable, option
from fourfold_lab.models.architectures import DEFAULT_SIZES, MAX_DEPTH, MAX_WIDTH, Architecture, network_name

#: The most positions that a rollout or the replay buffer may hold: about 3 GB.
MAX_POSITIONS = 2**21
#: The settings that list agents.
AGENT_LISTS = ("against", "eval_against", "baselines")


class Settings(Configurable):
    """A network, and then a game's kit, override some of these defaults with their tuned ones."""

    _option_word = "setting"
    algo: ClassVar[str]
    #: The `module:Class` of its learner, which is imported, and torch with it, only to train.
    learner_class: ClassVar[str]

    minutes: float | None = option(None, "The budget as training time.", 1e-6, 1e6, kind=float)
    steps: int | None = option(
        None, "The budget in the learner's actions; 0 saves it untrained.", 0, 10**12 - 1, kind=int
    )
    seed: int = option(0, "With --steps on the CPU, the same seed gives the same weights.", 0, 2**63 - 1)
    device: str = option("cpu", "cpu, cuda, cuda:1, mps or auto.")
    threads: int = option(1, "torch's threads.", 1, MAX_THREADS)

    network: str = option("symmetric", "symmetric, board, mlp, or module:factory for your own.", parse=network_name)
    width: int = option(DEFAULT_SIZES["width"], "Units in each hidden layer.", 1, MAX_WIDTH)
    depth: int = option(DEFAULT_SIZES["depth"], "Hidden layers.", 1, MAX_DEPTH)
    features: int = option(
        DEFAULT_SIZES["features"], "The version of the computed features that a symmetric network reads.", 1, 100
    )

    init: str = option("", "Start from these weights: pretrained, a checkpoint or a run folder.")
    positions: str = option("", "Start every game from one of the positions in this file.")
    column: str = option("", "The heading or number of their column, if several could be.")

    learning_rate: float = option(4e-3, "Adam's rate at the start; it falls linearly to 5%.", 0, 1e30)
    batch_size: int = option(512, "Positions in one gradient step.", 2, MAX_POSITIONS)
    n_epochs: int = option(1, "How often a position is learned from, on average.", 1, 1000)
    n_envs: int = option(512, "Games played at once.", 1, 2**16)

    evaluations: int = option(10, "How many checkpoints are scored and kept over the budget.", 1, 1000)
    eval_games: int = option(400, "Games for each of those scores.", 1, MAX_GAMES)
    eval_against: str = option("", "Their opponents, by default `against` or the baselines. They pick `best`.")

    def learner(self, network: Any, matchup: Any, seed: int) -> Any:
        return pkgutil.resolve_name(self.learner_class)(network, self, matchup, seed)

    def unused(self) -> dict[str, str]:
        """Return the settings that have no effect beside the others, each with the reason."""
        unused = dict.fromkeys(self.architecture.unused_sizes, f"the network is {self.network}")
        return unused | ({"opening_actions": "games start from the positions"} if self.positions else {})

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.network, self.width, self.depth, self.features)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Settings) and self.in_use() == other.in_use()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.options})"

    def in_use(self) -> dict[str, Any]:
        """Return what a run folder stores."""
        left_out = self.architecture.unused_sizes if self.architecture.is_factory else ()
        options = {name: value for name, value in self.options.items() if value is not None and name not in left_out}
        return {"algo": self.algo} | options


def annealed(value: float, progress: float) -> float:
    """Let a value fall linearly to 5% as the budget is spent."""
    return value * (1 - 0.95 * min(progress, 1.0))
