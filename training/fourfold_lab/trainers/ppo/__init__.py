"""Proximal policy optimisation: its settings here, its games in `rollouts`, and its learning in `learner`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.options import option
from fourfold_lab.trainers.settings import MAX_POSITIONS, Settings, agent_names

if TYPE_CHECKING:
    from fourfold_lab.models.networks import Network
    from fourfold_lab.trainers.learner import Learner, Matchup

#: The settings of the pool of earlier selves.
_POOL = ("pool_size", "pool_every")
#: The settings that `against` replaces.
_SELF_PLAY = (*_POOL, "baselines", "baseline_share", "past_share", "opening_actions")


def _weights(given: Any) -> tuple[float, ...]:
    """Check a list of weights, or one string of them with commas."""
    refusal = FourfoldError(f"the opponents' weights must be numbers of 0 or more, not all 0, unlike {quoted(given)}")
    parts = [part for part in given.split(",") if part] if isinstance(given, str) else given
    try:
        weights = tuple(float(part) for part in parts)
    except (TypeError, ValueError, OverflowError):
        raise refusal from None
    if weights and not (min(weights) >= 0 and 0 < sum(weights) < math.inf):
        raise refusal
    return weights


class PpoSettings(Settings):
    """The settings of `train` for PPO, its default trainer.

    Each game and network replaces some of these defaults with tuned ones. A run's `settings.toml` has those it used.
    """

    algo = "ppo"

    # A number is declared as option(default, help, least, greatest). Its flag, keyword and TOML key follow from that.
    against: tuple[str, ...] = option(
        (), "Train against just these agents, instead of in self-play.", kind=str, parse=agent_names
    )
    against_weights: tuple[float, ...] = option((), "How often each is drawn, as in 1,3.", kind=str, parse=_weights)
    sample: bool = option(False, "The networks among them sample their actions, instead of playing their likeliest.")
    baselines: tuple[str, ...] = option(
        ("greedy",), "The baselines in the self-play pool.", kind=str, parse=agent_names
    )
    baseline_share: float = option(0.3, "The share of games against them.", 0, 1)
    past_share: float = option(0.0, "Of the other games, the share against earlier selves.", 0, 1)
    pool_size: int = option(16, "How many earlier selves are kept.", 1, 256)
    pool_every: int = option(10, "Rollouts between two that join the pool.", 1, 10**6)
    opening_actions: int = option(0, "Games open with up to this many of greedy's actions.", 0, 100)
    n_steps: int = option(16, "The learner's actions in one rollout, for each of n_envs.", 2, 2**16)
    gae_lambda: float = option(0.5, "The lambda of generalised advantage estimation.", 0, 1)
    ent_coef: float = option(0.03, "The entropy bonus at the start; it falls with the rate.", 0, 10)
    vf_coef: float = option(0.5, "The weight of the value loss.", 0, 1000)
    clip_range: float = option(0.2, "The clipping range.", 1e-6, 10)
    max_grad_norm: float = option(0.5, "Gradients are clipped to this norm.", 1e-6, 1e6)
    gamma: float = option(1.0, "The discount.", 0, 1)

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        if self.n_envs * self.n_steps > MAX_POSITIONS:
            raise FourfoldError(f"n_envs times n_steps must be at most {MAX_POSITIONS:,}")
        if self.against_weights and len(self.against_weights) != len(self.against):
            raise FourfoldError(
                f"{len(self.against_weights)} weights were given for {len(self.against)} opponents in --against"
            )

    def learner(self, network: Network, matchup: Matchup, seed: int) -> Learner:
        from fourfold_lab.trainers.ppo.learner import PpoLearner

        return PpoLearner(network, self, matchup, seed)

    def unused(self) -> dict[str, str]:
        unused = super().unused()
        if self.against:
            return unused | dict.fromkeys(_SELF_PLAY, "--against replaces self-play")
        unused["sample"] = "it is for the networks in --against"
        if self.past_share == 0:
            unused |= dict.fromkeys(_POOL, "past_share is 0")
        if not self.baselines:
            unused["baseline_share"] = "there are no baselines"
        elif self.baseline_share == 0:
            unused["baselines"] = "baseline_share is 0"
        elif self.baseline_share == 1:
            unused |= dict.fromkeys(("past_share", *_POOL), "baseline_share is 1")
        return unused
