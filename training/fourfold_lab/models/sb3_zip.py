"""Plays the policy in a Stable-Baselines3 zip, on the observations and with the bounds that it had in training."""

import io
import threading
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.core import Array, Game, LoadOptions, limits
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, failing_as, quoted
from fourfold.interfaces.scores import SCORE_LIMIT
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import Checkpoint
from fourfold_lab.models.network_agent import sample_positions
from fourfold_lab.models.networks import answers_agree, torch_device
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_policies import Answer, CustomPolicy, Memory, Policy, rebuilt_policy
from fourfold_lab.models.sb3_setting import AS_A_PLAYER
from fourfold_lab.models.sb3_statistics import Scaling
from fourfold_lab.models.scores_agent import CLIPPED, SQUASHED, stretched

#: Action values span only -1 to 1, so as logits they would be nearly uniform. A power of two keeps their order.
_Q_SHARPNESS = 8
#: An SB3 policy keeps its latest distribution in an attribute, so threads that share one would swap answers.
_ONE_AT_A_TIME = threading.Lock()


class ZipNetwork(nn.Module):
    """Normalises observations as in training, and turns its policy's answer into the fields of a `Prediction`."""

    def __init__(self, encoder: Encoder, policy: Policy, normaliser: nn.Module, gives_scores: bool) -> None:
        super().__init__()
        self.game = encoder.game
        self.encoder = encoder
        self.policy = policy
        self.normaliser = normaliser
        #: How its scores are kept within their bounds. None if it gives none.
        self.bounding: str | None = None
        if gives_scores:
            self.bounding = SQUASHED if policy.squashes else CLIPPED

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, ...]:
        return self._fields(self._answer(observations, legal, None), legal)

    def predict(self, observations: Array, masks: Array) -> tuple[Array, ...]:
        return self.predict_from(None, observations, masks)[0]

    @torch.no_grad()
    def predict_from(
        self, memory: Memory | None, observations: Array, masks: Array
    ) -> tuple[tuple[Array, ...], Memory | None]:
        """Return what `predict` does, and the memory that a recurrent policy then has."""
        shown = torch.tensor(self.encoder.checked(observations)).float()
        legal = torch.tensor(masks, device=next(self.parameters()).device)
        with _ONE_AT_A_TIME:
            answer = self._answer(shown, legal, memory)
        return tuple(field.cpu().numpy() for field in self._fields(answer, legal)), answer.memory

    def _answer(self, observations: Tensor, legal: Tensor, memory: Memory | None) -> Answer:
        answer: Answer = self.policy(self.normaliser(observations).to(legal.device), legal, memory)
        return answer

    def _fields(self, answer: Answer, legal: Tensor) -> tuple[Tensor, ...]:
        count, action_count = legal.shape
        outputs = answer.outputs
        if self.policy.gives_action_values:  # QRDQN gives several quantiles of each action's value, and DQN one.
            action_values = outputs.reshape(count, -1, action_count).mean(dim=1)
            return action_values * _Q_SHARPNESS, action_values.masked_fill(~legal, -torch.inf).amax(dim=1)

        if outputs.shape != legal.shape:
            raise FourfoldError(f"it scores {outputs.shape[-1]} actions, not {action_count}")
        values = outputs.new_zeros(count) if answer.values is None else answer.values.reshape(count)
        if answer.deviations is None:
            return outputs, values
        scores = stretched(outputs.tanh()) if self.policy.squashes else outputs.clamp(-SCORE_LIMIT, SCORE_LIMIT)
        return scores, values, outputs, answer.deviations


def zip_network(
    archive: Archive, encoder: Encoder, action: str, scaling: Scaling | None, options: LoadOptions
) -> ZipNetwork:
    """Rebuild a zip's policy, for observations of the `encoder`'s form and actions of the form `action`."""
    device = torch_device(options.device)
    gives_scores = action == "scores"
    policy = rebuilt_policy(archive, _weights(archive), gives_scores, options.trust_code)
    # The normaliser stays on the CPU, since Apple's GPUs have no double precision.
    normaliser = nn.Identity() if scaling is None else _Normaliser(scaling)
    network = ZipNetwork(encoder, policy.to(device), normaliser, gives_scores).eval().requires_grad_(False)
    _try_out(network)
    if gives_scores and isinstance(policy, CustomPolicy):
        _require_scores_of_predict(network, policy)
    return network


def _weights(archive: Archive) -> dict[str, Tensor]:
    try:
        with warnings.catch_warnings(action="ignore"):
            weights = torch.load(io.BytesIO(archive.weights), map_location="cpu", weights_only=True)
    except Exception as error:
        raise FourfoldError(f"its weights are damaged, or are more than tensors ({type(error).__name__})") from None
    if not isinstance(weights, dict) or not all(map(_is_weight, weights, weights.values())):
        raise FourfoldError("its weights are not a table of plain tensors")
    # A tensor can repeat a few stored numbers without end.
    if sum(tensor.numel() for tensor in weights.values()) * 4 > limits.MAX_CHECKPOINT_BYTES:
        raise FourfoldError(f"its weights are over the limit of {limits.MAX_CHECKPOINT_BYTES // 2**20:,} MB")
    for name, tensor in weights.items():
        if not tensor.float().isfinite().all():
            raise FourfoldError(f"its tensor {quoted(name)} holds NaN or infinite values")
    return weights


def _is_weight(name: object, tensor: object) -> bool:
    if not isinstance(name, str) or not isinstance(tensor, Tensor):
        return False
    return tensor.layout == torch.strided and not (tensor.is_meta or tensor.is_quantized or tensor.is_complex())


def zip_checkpoint(archive: Archive, game: Game, trust_code: bool) -> Checkpoint:
    """Read the network of a `BoardPolicy`, or of a model that came from `load_maskable_ppo`."""
    if not archive.is_ours:
        raise FourfoldError("its policy is none of fourfold's networks; train it further with SB3's own load()")
    arguments = archive.fields("policy_kwargs")
    if "architecture" in arguments:
        architecture = Architecture.from_json(arguments["architecture"])
    else:  # A `BoardPolicy` has these sizes unless its arguments give others.
        architecture = Architecture.tuned(game, "board", width=arguments.get("width"), depth=arguments.get("depth"))
    arrays = {name.removeprefix("network."): tensor.detach().numpy() for name, tensor in _weights(archive).items()}
    return Checkpoint(game, architecture, arrays, trusted=trust_code)


def _try_out(network: ZipNetwork) -> None:
    game = network.game
    observations = sample_positions(game, 2)[0]
    with failing_as(f"its network does not run on {game.title}:"):
        fields = network.predict(observations, np.ones((2, game.action_count), np.bool_))
    if not all(np.isfinite(field).all() for field in fields):
        raise FourfoldError("its network gives NaN or infinite outputs")


def _require_scores_of_predict(network: ZipNetwork, custom: CustomPolicy) -> None:
    """A policy's own code may change the scores on their way from its Gaussian to the environment."""
    observations, masks = sample_positions(network.game, 32)
    seen = network.normaliser(torch.tensor(network.encoder(observations)).float())
    with failing_as("its predict() does not run:"):
        own_scores = custom.policy.predict(seen.numpy(), deterministic=True)[0]
    if not answers_agree(network.predict(observations, masks)[0], own_scores):
        raise FourfoldError(f"its predict() gives other scores than the means of its Gaussian. {AS_A_PLAYER}")


class _Normaliser(nn.Module):
    """What `VecNormalize.normalize_obs` does, in its own double precision."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, scaling: Scaling) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(scaling.mean))
        self.register_buffer("deviation", torch.tensor(scaling.deviation))
        self.limit = scaling.limit

    def forward(self, observations: Tensor) -> Tensor:
        return ((observations.to(self.mean.dtype) - self.mean) / self.deviation).float().clamp(-self.limit, self.limit)
