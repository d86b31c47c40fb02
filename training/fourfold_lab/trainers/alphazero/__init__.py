"""AlphaZero with Gumbel search: its settings here, its games in `self_play`, and its learning in `learner`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fourfold.core.limits import MAX_SIMULATIONS, MAX_WORKERS
from fourfold.core.options import option
from fourfold_lab.trainers.settings import Settings

if TYPE_CHECKING:
    from fourfold_lab.models.networks import Network
    from fourfold_lab.trainers.learner import Learner, Matchup


class AlphaZeroSettings(Settings):
    """The settings of `train(algo="alphazero")`.

    Each game and network replaces some of these defaults with tuned ones. A run's `settings.toml` has those it used.
    """

    algo = "alphazero"

    num_simulations: int = option(32, "Simulations for each move.", 2, MAX_SIMULATIONS)
    num_considered: int = option(8, "Actions that Gumbel selection samples at the root.", 2, 64)
    value_scale: float = option(0.3, "How far values move the policy target.", 0, 100)
    td_lambda: float = option(0.5, "The lambda of the value targets.", 0, 1)
    opening_actions: int = option(0, "Games open with up to this many of greedy's actions.", 0, 100)
    buffer_size: int = option(60_000, "Positions in the replay buffer.", 1, 500_000)
    vf_coef: float = option(2.0, "The weight of the value loss.", 0, 1000)
    max_grad_norm: float = option(2.0, "Gradients are clipped to this norm.", 1e-6, 1e6)
    weight_decay: float = option(0.01, "AdamW's weight decay.", 0, 1)
    workers: int = option(1, "Processes for self-play.", 1, MAX_WORKERS)
    ray: str | None = option(None, "A Ray cluster for self-play; `local` starts one.", kind=str)

    def learner(self, network: Network, matchup: Matchup, seed: int) -> Learner:
        from fourfold_lab.trainers.alphazero.learner import AlphaZeroLearner

        return AlphaZeroLearner(network, self, matchup, seed)
