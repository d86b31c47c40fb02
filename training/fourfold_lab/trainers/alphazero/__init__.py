"""AlphaZero with Gumbel search: its settings here, its learner in `learner` and its games in `self_play`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fourfold.core.limits import MAX_SIMULATIONS, MAX_WORKERS
from fourfold.core.options import option
from fourfold_lab.trainers.settings import Settings

if TYPE_CHECKING:
    from fourfold_lab.models.networks import Network
    from fourfold_lab.trainers.learner import Learner, Matchup


class AlphaZeroSettings(Settings):
    algo = "alphazero"

    num_simulations: int = option(32, "Simulations for each move.", 2, MAX_SIMULATIONS, alias="simulations")
    num_considered: int = option(8, "Actions that Gumbel selection samples at the root.", 2, 64, alias="considered")
    value_scale: float = option(0.3, "How far values move the policy target.", 0, 100)
    td_lambda: float = option(0.5, "The lambda of the value targets.", 0, 1, alias="trace_decay")
    opening_actions: int = option(0, "Games open with up to this many of greedy's actions.", 0, 100, alias="opening")
    buffer_size: int = option(60_000, "Positions in the replay buffer.", 1, 500_000, alias="buffer")
    workers: int = option(1, "Processes for self-play.", 1, MAX_WORKERS)
    ray: str = option("", "A Ray cluster for self-play; `local` starts one.")

    def learner(self, network: Network, matchup: Matchup, seed: int) -> Learner:
        from fourfold_lab.trainers.alphazero.learner import AlphaZeroLearner

        return AlphaZeroLearner(network, self, matchup, seed)
