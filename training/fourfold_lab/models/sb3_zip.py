"""Plays the policy in a Stable-Baselines3 zip. A stock one is rebuilt from its weights, and runs no stored code.

A custom policy is a pickle, which is loaded only with `--trust-code`.
"""

import ast
import base64
import inspect
import io
import pickle
import re
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fourfold.agents.clashes import UserCode
from fourfold.agents.user_code import importing
from fourfold.core import Array, Game, LoadOptions, limits
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, failing_as, quoted, require_extra
from fourfold.core.seeding import OwnGenerators
from fourfold_lab.models.architectures import Architecture
from fourfold_lab.models.checkpoints import IF_TRUSTED, Checkpoint
from fourfold_lab.models.network_agent import sample_positions
from fourfold_lab.models.networks import torch_device
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_statistics import Scaling

_ACTOR_CRITICS = (
    "stable_baselines3.common.policies.ActorCriticPolicy",
    "sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy",
)
#: Policies that give action values, and where their layers are.
_Q_POLICIES = {
    "stable_baselines3.dqn.policies.DQNPolicy": "q_net.q_net.",
    "sb3_contrib.qrdqn.policies.QRDQNPolicy": "quantile_net.quantile_net.",
}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_TORCH_CLASS = r"<class 'torch\.nn\.modules\.(?:activation\.(?!Multihead)|linear\.(?=Identity'))(\w+)'>"
_ACTIVATION = re.compile(rf"{_TORCH_CLASS}|functools\.partial\({_TORCH_CLASS}(?:, (.{{1,200}}))?\)")
#: Action values span only -1 to 1, so as logits they would be nearly uniform. A power of two keeps their order.
_Q_SHARPNESS = 8
#: An SB3 policy keeps its latest distribution in an attribute, so threads that share one would swap answers.
_ONE_AT_A_TIME = threading.Lock()


class _NeedsCodeError(Exception):
    """Names the part of a policy that only its own code can rebuild."""


class ZipNetwork(nn.Module):
    """Normalises observations as in training, and asks `policy` for logits and values, or action values and None."""

    def __init__(self, encoder: Encoder, policy: nn.Module, normaliser: nn.Module) -> None:
        super().__init__()
        self.game, self.encoder, self.policy, self.normaliser = encoder.game, encoder, policy, normaliser

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        scores, values = self.policy(self.normaliser(observations).to(legal.device), legal)
        if values is None:  # QRDQN gives several quantiles of each action's value, and DQN one.
            scores = scores.reshape(legal.shape[0], -1, legal.shape[1]).mean(dim=1)
            scores, values = scores * _Q_SHARPNESS, scores.masked_fill(~legal, -torch.inf).amax(dim=1)
        if scores.shape != legal.shape:
            raise FourfoldError(f"it scores {scores.shape[-1]} actions, not {legal.shape[-1]}")
        return scores, values.reshape(legal.shape[0])

    @torch.no_grad()
    def predict(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        shown = torch.tensor(self.encoder.checked(observations)).float()
        legal = torch.tensor(masks, device=next(self.parameters()).device)
        with _ONE_AT_A_TIME:
            scores, values = self(shown, legal)
        return scores.cpu().numpy(), values.cpu().numpy()


class _StockPolicy(nn.Module):
    def __init__(self, actor: nn.Module, critic: nn.Module | None) -> None:
        super().__init__()
        self.actor, self.critic = actor, critic

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, Tensor | None]:
        observations = observations.flatten(1)
        return self.actor(observations), None if self.critic is None else self.critic(observations)


def zip_network(archive: Archive, encoder: Encoder, scaling: Scaling | None, options: LoadOptions) -> ZipNetwork:
    """Rebuild the policy of a MaskablePPO, PPO, A2C, TRPO, DQN or QRDQN zip."""
    device, weights = torch_device(options.device), _weights(archive)
    normaliser = nn.Identity() if scaling is None else _Normaliser(scaling)
    try:
        policy = _stock_policy(archive, weights)
    except _NeedsCodeError as part:
        if not options.trust_code:
            raise FourfoldError(f"it needs {part}. Loading that runs code from the file; {IF_TRUSTED}") from None
        policy = _unpickled_policy(archive, weights)
    # The normaliser stays on the CPU, since Apple's GPUs have no double precision.
    model = ZipNetwork(encoder, policy.to(device), normaliser).eval().requires_grad_(False)
    _try_out(model)
    return model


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


def _stock_policy(archive: Archive, weights: dict[str, Tensor]) -> nn.Module:
    names = archive.literals("policy_class")
    if not names:
        raise FourfoldError("its policy_class is damaged")
    policy_class = ".".join(map(str, names)) if len(names) == 2 else archive.fields("policy_class").get("__module__")
    if len(names) != 2 or policy_class not in (*_ACTOR_CRITICS, *_Q_POLICIES):
        raise _NeedsCodeError(f"a custom policy class, from {quoted(policy_class, 100)}")
    arguments = archive.fields("policy_kwargs")
    if (extractor := arguments.get("features_extractor_class", _FLATTEN)) != _FLATTEN:
        raise _NeedsCodeError(f"the custom features extractor {quoted(extractor, 100)}")
    activation = _activation(arguments["activation_fn"]) if "activation_fn" in arguments else None
    with failing_as("its weights do not fit its policy:"), torch.device("meta"):  # Layers there draw no random numbers.
        if body := _Q_POLICIES.get(str(policy_class)):
            return _StockPolicy(_layers(weights, body, None, activation or nn.ReLU), None)
        return _StockPolicy(
            _layers(weights, "mlp_extractor.policy_net.", "action_net.", activation or nn.Tanh),
            _layers(weights, "mlp_extractor.value_net.", "value_net.", activation or nn.Tanh),
        )


def _activation(text: object) -> Callable[[], nn.Module]:
    """Read a class of torch.nn, or a functools.partial of one with literal arguments, from the way it prints."""
    match = _ACTIVATION.fullmatch(str(text))
    if match and isinstance(kind := getattr(nn, match[1] or match[2], None), type):
        try:
            call: Any = ast.parse(f"call({match[3] or ''})", mode="eval").body
            arguments = [ast.literal_eval(argument) for argument in call.args]
            keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        except (SyntaxError, ValueError, TypeError, AttributeError):
            pass
        else:
            if "device" not in keywords and not (kind is nn.PReLU and len(arguments) > 2):  # It would leave "meta".
                return lambda: kind(*arguments, **keywords)
    raise _NeedsCodeError(
        f"the custom activation {quoted(text, 100)} (torch.nn's, and functools.partial of them, load)"
    )


def _layers(weights: dict[str, Tensor], body: str, head: str | None, activation: Callable[[], nn.Module]) -> nn.Module:
    """Rebuild linear layers with activations between them. Without a `head`, the body's last layer is the output."""
    own = {name.removeprefix(body): tensor for name, tensor in weights.items() if name.startswith(body)}
    count = sum(name.endswith(".bias") for name in own)
    if head:
        own |= {f"{2 * count}.{part}": weights[head + part] for part in ("weight", "bias")}
        count += 1
    layers: list[nn.Module] = []
    for index in range(count):
        outputs, inputs = own[f"{2 * index}.weight"].shape
        layers += [nn.Linear(inputs, outputs), activation()]
    stack = nn.Sequential(*layers[:-1])
    stack.load_state_dict({name: tensor.float() for name, tensor in own.items()}, assign=True)
    return stack


def _try_out(network: ZipNetwork) -> None:
    game = network.game
    observations = sample_positions(game, 2)[0]
    with failing_as(f"its network does not run on {game.title}:"):
        scores, values = network.predict(observations, np.ones((2, game.action_count), np.bool_))
    if not (np.isfinite(scores).all() and np.isfinite(values).all()):
        raise FourfoldError("its network gives NaN or infinite outputs")


class _CustomPolicy(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor, legal: Tensor) -> tuple[Tensor, Tensor | None]:
        policy = self.policy
        for name in ("q_net", "quantile_net"):
            if hasattr(policy, name):
                return getattr(policy, name)(observations), None
        takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters
        masks = {"action_masks": legal} if takes_masks else {}
        return policy.get_distribution(observations, **masks).distribution.logits, policy.predict_values(observations)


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


def _unpickled_policy(archive: Archive, weights: dict[str, Tensor]) -> nn.Module:
    require_extra("train", "stable_baselines3")

    def setting(name: str) -> Any:
        value = archive.fields(name)
        return pickle.loads(base64.b64decode(value[":serialized:"])) if ":serialized:" in value else value

    code = UserCode("its custom policy", Path.cwd().resolve())
    with importing(code), failing_as("its custom policy could not be rebuilt:"), OwnGenerators(0):
        spaces = setting("observation_space"), setting("action_space")
        policy = setting("policy_class")(*spaces, lambda _: 0.0, **setting("policy_kwargs"))
        policy.load_state_dict(weights)
    return _CustomPolicy(policy)
