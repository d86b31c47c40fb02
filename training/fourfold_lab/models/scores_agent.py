"""A model that was trained with `action="scores"`, as an agent."""

from typing import Any, TypeVar

import numpy as np

from fourfold.core import Array
from fourfold.interfaces.scores import SCORE_LIMIT, best_legal
from fourfold_lab.models.network_agent import Model, NetworkAgent, legal_softmax

#: SB3's two ways of keeping scores within their bounds. ONNX files store these words.
CLIPPED = "clipped"
SQUASHED = "squashed"
#: A softmax is the chance of being the highest under Gumbel noise, which has this standard deviation.
_GUMBEL_DEVIATION = np.pi / np.sqrt(6)
_LEAST_DEVIATION = 1e-6

_Numbers = TypeVar("_Numbers", bound=Any)


def stretched(squashed: _Numbers) -> _Numbers:
    """Map -1 to 1 onto the scores' bounds. These are SB3's own steps, so that they round to the same ties."""
    scores: _Numbers = -SCORE_LIMIT + 0.5 * (squashed + 1.0) * (2 * SCORE_LIMIT)
    return scores


class ScoresAgent(NetworkAgent):
    """Plays the legal action with the highest score. With `sample`, it draws the scores from the model's Gaussian."""

    def __init__(self, network: Model, bounding: str, seed: int | None = None, sample: bool = False) -> None:
        # Its environment applied the masks for it, so none of its choices is illegal.
        super().__init__(network, seed, sample, uses_masks=True)
        self.bounding = bounding

    def act(self, observations: Any, action_masks: Any) -> Array:
        prediction, masks = self._predict(observations, action_masks)
        if not self.sample:
            return best_legal(prediction.logits, masks)
        means, deviations = prediction.gaussian()
        drawn = means + deviations * self._random.standard_normal(masks.shape, np.float32)
        scores = stretched(np.tanh(drawn)) if self.bounding == SQUASHED else drawn.clip(-SCORE_LIMIT, SCORE_LIMIT)
        return best_legal(scores, masks)

    def evaluate(self, observations: Any, action_masks: Any) -> tuple[Array, Array]:
        """The priors are close to how often `sample` plays each action."""
        prediction, masks = self._predict(observations, action_masks)
        means, deviations = prediction.gaussian()
        # One deviation for all actions of a position keeps them in the order of their means.
        deviation = np.mean(deviations, axis=1, keepdims=True, where=masks).clip(min=_LEAST_DEVIATION)
        return legal_softmax(means / deviation * _GUMBEL_DEVIATION, masks), prediction.values.clip(-1, 1)


def model_agent(model: Model, bounding: str | None, seed: int | None, sample: bool, uses_masks: bool) -> NetworkAgent:
    """Return the agent for a model that gives scores with this `bounding`, or logits if that is None."""
    if bounding is None:
        return NetworkAgent(model, seed, sample, uses_masks)
    return ScoresAgent(model, bounding, seed, sample)
