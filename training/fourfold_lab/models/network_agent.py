"""Any model as an agent, whether it runs on torch, NumPy or ONNX Runtime."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from fourfold.agents.checks import checked_inputs
from fourfold.core import Array, Game, streams
from fourfold.core.errors import FourfoldError
from fourfold.core.status import seat_shares
from fourfold.interfaces.batch import Batch

#: Rows for one forward pass, which bounds its memory.
_CHUNK = 1024
_SAMPLE_STEPS = 24


class NotFiniteError(FourfoldError):
    """A network's weights, outputs or loss are NaN or infinite."""


class Prediction(NamedTuple):
    #: `[n, A]`. A model that was trained on scores gives those, as its environment would get them.
    logits: Array
    #: `[n]`, or `[n, players]` for each seat in turn from the acting one.
    values: Array
    #: `[n, A]` each, from a model that was trained on scores: the Gaussian that it drew them from.
    means: Array | None = None
    deviations: Array | None = None

    def gaussian(self) -> tuple[Array, Array]:
        assert self.means is not None
        assert self.deviations is not None
        return self.means, self.deviations


class Model(Protocol):
    game: Game

    def predict(self, observations: Array, masks: Array) -> tuple[Array, ...]:
        """Return the fields of a `Prediction`."""


class NetworkAgent:
    """Plays the most likely legal action, or with `sample` draws one from its own random stream."""

    name = "network"

    def __init__(self, network: Model, seed: int | None = None, sample: bool = False, uses_masks: bool = True) -> None:
        self.network = network
        self.game = network.game
        self.sample = sample
        self.uses_masks = uses_masks
        self.seed(seed)

    @property
    def is_deterministic(self) -> bool:
        return not self.sample

    def seed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(streams(seed, 2))
        #: For a model that was trained without masks: how many of its own choices were illegal, and of how many.
        self.masked_choices = None if self.uses_masks else (0, 0)

    def act(self, observations: Any, action_masks: Any) -> Array:
        prediction, masks = self._predict(observations, action_masks)
        logits = prediction.logits
        if self.sample:
            logits = logits + self._random.gumbel(size=logits.shape)
        actions: Array = np.where(masks, logits, -np.inf).argmax(axis=1)
        if self.masked_choices is not None:
            illegal, total = self.masked_choices
            own_is_legal = masks[np.arange(len(masks)), logits.argmax(axis=1)]
            self.masked_choices = illegal + int((~own_is_legal).sum()), total + len(masks)
        return actions

    def quick_action(self, observation: Array) -> int:
        """Return what `act` would for one observation that an environment wrote, or -1 to be asked through `act`."""
        # A subclass, or a user's assignment, may have replaced `act`.
        is_plain = type(self) is NetworkAgent and "act" not in vars(self) and self.uses_masks and not self.sample
        if is_plain and hasattr(self.network, "best_action"):
            action: int = self.network.best_action(observation)
            return action
        return -1

    def evaluate(self, observations: Any, action_masks: Any) -> tuple[Array, Array]:
        prediction, masks = self._predict(observations, action_masks)
        return legal_softmax(prediction.logits, masks), prediction.values.clip(-1, 1)

    def _predict(self, observations: Any, action_masks: Any) -> tuple[Prediction, Array]:
        observations, masks = checked_inputs(self.game, observations, action_masks)
        if not len(masks):
            empty = np.zeros(masks.shape, np.float32)
            no_values = np.zeros((0, self.game.players), np.float32)
            return Prediction(logits=empty, values=no_values, means=empty, deviations=empty), masks
        parts = [
            self.network.predict(observations[first : first + _CHUNK], masks[first : first + _CHUNK])
            for first in range(0, len(masks), _CHUNK)
        ]
        prediction = Prediction(*(np.concatenate(chunks) for chunks in zip(*parts, strict=True)))
        if not (np.isfinite(prediction.logits[masks]).all() and np.isfinite(prediction.values).all()):
            raise NotFiniteError("the network's outputs are NaN or infinite")
        return prediction, masks


def legal_softmax(logits: Array, masks: Array) -> Array:
    logits = np.where(masks, logits, -np.inf)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    priors: Array = weights / weights.sum(axis=1, keepdims=True)
    return priors


def learned_values(values: Array, players: int, seat_values: bool) -> Array:
    """Return `[n, players]`. Where only the acting seat's value was trained, the others share its opposite."""
    if seat_values and values.shape[1] == players:
        return values
    return np.asarray(values[:, :1].clip(-1, 1) * seat_shares(players))


def sample_positions(game: Game, count: int) -> tuple[Array, Array]:
    """Return observations and masks from all stages of random games. Checkpoints store answers to these."""
    batch = Batch(game, count, seed=0)
    step = batch.reset()
    lengths = np.linspace(0, _SAMPLE_STEPS, count).round()
    for played in range(_SAMPLE_STEPS):
        # Each row plays the legal action of the highest random rank. No rank is 0, which a masked action gets.
        ranks = streams(played, count * game.action_count).reshape(count, -1) | np.uint64(1)
        step = batch.step((ranks * step.action_mask).argmax(axis=1), where=lengths > played)
    return step.observation, step.action_mask
