"""Proximal policy optimisation: its settings here, and its rollouts and learning in `learner`."""

import math
from typing import Any

from fourfold.core.errors import FourfoldError, quoted
from fourfold.core.options import option
from fourfold_lab.trainers.settings import MAX_POSITIONS, Settings


def _weights_text(weights: Any) -> str:
    try:
        numbers = [float(part) for part in (filter(None, weights.split(",")) if isinstance(weights, str) else weights)]
    except (TypeError, ValueError):
        numbers = [-1.0]
    if numbers and not (min(numbers) >= 0 and 0 < sum(numbers) < math.inf):
        raise FourfoldError(f"the opponents' weights must be numbers of 0 or more, not all 0, unlike {quoted(weights)}")
    return ",".join(map(str, numbers))


class PpoSettings(Settings):
    """The settings of `train` for PPO, its default trainer. Each game and network tunes some of the defaults."""

    algo, learner_class = "ppo", f"{__name__}.learner:PpoLearner"

    against: str = option("", "Train against just these agents, instead of in self-play.")
    against_weights: str = option("", "How often each is drawn, as in 1,3.", parse=_weights_text)
    sample: bool = option(False, "The networks among them sample their actions, instead of playing their likeliest.")
    baselines: str = option("greedy", "The baselines in the self-play pool.")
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

    def unused(self) -> dict[str, str]:
        pool, self_play = ("pool_size", "pool_every"), ("baselines", "baseline_share", "past_share", "opening_actions")
        if self.against:
            return super().unused() | dict.fromkeys((*pool, *self_play), "--against replaces self-play")
        unused = super().unused() | {"sample": "it is for the networks in --against"}
        unused |= dict.fromkeys(() if self.past_share else pool, "past_share is 0")
        if not self.baselines:
            return unused | {"baseline_share": "there are no baselines"}
        idle = {0.0: ("baselines",), 1.0: ("past_share", *pool)}.get(self.baseline_share, ())
        return unused | dict.fromkeys(idle, f"baseline_share is {self.baseline_share:g}")
