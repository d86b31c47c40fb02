"""Rebuilds the policy in a Stable-Baselines3 zip. A stock one needs only its weights, and runs no stored code.

A custom policy is a pickle, which is loaded only with `--trust-code`.
"""

import ast
import base64
import inspect
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from fourfold.agents.clashes import UserCode
from fourfold.agents.user_code import importing
from fourfold.core.errors import FourfoldError, failing_as, quoted, require_extra
from fourfold.core.seeding import OwnGenerators
from fourfold_lab.models.checkpoints import IF_TRUSTED
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_setting import AS_A_PLAYER

_ACTOR_CRITICS = (
    "stable_baselines3.common.policies.ActorCriticPolicy",
    "sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy",
)
_RECURRENT = "sb3_contrib.common.recurrent.policies.RecurrentActorCriticPolicy"
#: Policies that give action values, and where their layers are.
_Q_POLICIES = {
    "stable_baselines3.dqn.policies.DQNPolicy": "q_net.q_net.",
    "sb3_contrib.qrdqn.policies.QRDQNPolicy": "quantile_net.quantile_net.",
}
_FLATTEN = "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>"
_TORCH_CLASS = r"<class 'torch\.nn\.modules\.(?:activation\.(?!Multihead)|linear\.(?=Identity'))(\w+)'>"
_ACTIVATION = re.compile(rf"{_TORCH_CLASS}|functools\.partial\({_TORCH_CLASS}(?:, (.{{1,200}}))?\)")

#: An LSTM's hidden and cell states.
Memory = tuple[Tensor, Tensor]


class Answer(NamedTuple):
    #: Logits, action values, or the means of the scores.
    outputs: Tensor
    #: None for action values, and for a recurrent policy, whose critic is not asked.
    values: Tensor | None = None
    #: The standard deviations of the scores, for a policy that gives those.
    deviations: Tensor | None = None
    #: What a recurrent policy is to be given with its next observations.
    memory: Memory | None = None


class Policy(nn.Module):
    """Called with observations, bool masks and a `Memory`, which is None at the start of a game. Gives an `Answer`."""

    #: Whether its outputs are the actions' values, as DQN's are.
    gives_action_values = False
    #: Whether tanh keeps its scores within their bounds. If not, they are clipped.
    squashes = False


class _NeedsCodeError(Exception):
    """Names the part of a policy that only its own code can rebuild."""


def rebuilt_policy(archive: Archive, weights: dict[str, Tensor], gives_scores: bool, trust_code: bool) -> Policy:
    """Rebuild the policy of a MaskablePPO, PPO, RecurrentPPO, A2C, TRPO, DQN or QRDQN zip."""
    try:
        return _stock_policy(archive, weights, gives_scores)
    except _NeedsCodeError as part:
        if not trust_code:
            raise FourfoldError(f"it needs {part}. Loading that runs code from the file; {IF_TRUSTED}") from None
    return CustomPolicy(_unpickled_policy(archive, weights, gives_scores), gives_scores, archive.is_recurrent)


class _QPolicy(Policy):
    gives_action_values = True

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, observations: Tensor, legal: Tensor, memory: None) -> Answer:
        return Answer(self.layers(observations.flatten(1)))


class _ActorCritic(Policy):
    def __init__(
        self,
        *,
        lstm: nn.LSTM | None,
        actor: nn.Sequential,
        critic: nn.Module | None,
        spread: nn.Module | None,
        squashes: bool,
    ) -> None:
        super().__init__()
        self.lstm = lstm
        self.body = actor[:-1]
        self.head = actor[-1]
        self.critic = critic
        self.spread = spread
        self.squashes = squashes

    def forward(self, observations: Tensor, legal: Tensor, memory: Memory | None) -> Answer:
        features = observations.flatten(1)
        values = None if self.critic is None else self.critic(features)
        if self.lstm is not None:
            sequence, memory = self.lstm(features[None], memory)
            features = sequence[0]
        hidden = self.body(features)
        outputs = self.head(hidden)
        deviations = None if self.spread is None else self.spread(hidden).expand_as(outputs)
        return Answer(outputs, values, deviations, memory)


class _Spread(nn.Module):
    """The standard deviations of the scores: one for each move, or under gSDE a function of the last hidden layer."""

    std: Tensor

    def __init__(self, log_std: Tensor, use_expln: bool) -> None:
        super().__init__()
        self.is_state_dependent = log_std.ndim == 2
        std = log_std.exp()
        if use_expln and self.is_state_dependent:
            std = torch.where(log_std > 0, log_std.log1p() + 1, std)
        self.register_buffer("std", std)

    def forward(self, hidden: Tensor) -> Tensor:
        return (hidden**2 @ self.std**2).sqrt() if self.is_state_dependent else self.std


def _stock_policy(archive: Archive, weights: dict[str, Tensor], gives_scores: bool) -> Policy:
    names = archive.literals("policy_class")
    if not names:
        raise FourfoldError("its policy_class is damaged")
    policy_class = ".".join(map(str, names)) if len(names) == 2 else archive.fields("policy_class").get("__module__")
    if len(names) != 2 or policy_class not in (*_ACTOR_CRITICS, _RECURRENT, *_Q_POLICIES):
        raise _NeedsCodeError(f"a custom policy class, from {quoted(policy_class, 100)}")
    arguments = archive.fields("policy_kwargs")
    if (extractor := arguments.get("features_extractor_class", _FLATTEN)) != _FLATTEN:
        raise _NeedsCodeError(f"the custom features extractor {quoted(extractor, 100)}")
    if lstm_arguments := arguments.get("lstm_kwargs"):
        raise _NeedsCodeError(f"an LSTM with the arguments {quoted(lstm_arguments, 100)}")
    activation = _activation(arguments["activation_fn"]) if "activation_fn" in arguments else None

    with failing_as("its weights do not fit its policy:"), torch.device("meta"):  # Layers there draw no random numbers.
        if body := _Q_POLICIES.get(str(policy_class)):
            return _QPolicy(_layers(weights, body, None, activation or nn.ReLU))
        activation = activation or nn.Tanh
        is_recurrent = policy_class == _RECURRENT
        return _ActorCritic(
            lstm=_lstm(weights) if is_recurrent else None,
            actor=_layers(weights, "mlp_extractor.policy_net.", "action_net.", activation),
            critic=None if is_recurrent else _layers(weights, "mlp_extractor.value_net.", "value_net.", activation),
            spread=_Spread(weights["log_std"].float(), _is_on(arguments, "use_expln")) if gives_scores else None,
            squashes=_is_on(arguments, "squash_output"),
        )


def _is_on(arguments: dict[str, Any], name: str) -> bool:
    """SB3 stores NumPy's truth values as text."""
    return arguments.get(name) not in (None, False, "False", "0")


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


def _layers(
    weights: dict[str, Tensor], body: str, head: str | None, activation: Callable[[], nn.Module]
) -> nn.Sequential:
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


def _lstm(weights: dict[str, Tensor]) -> nn.LSTM:
    prefix = "lstm_actor."
    own = {name.removeprefix(prefix): tensor.float() for name, tensor in weights.items() if name.startswith(prefix)}
    lstm = nn.LSTM(
        input_size=own["weight_ih_l0"].shape[1],
        hidden_size=own["weight_hh_l0"].shape[1],
        num_layers=sum(name.startswith("weight_ih_l") for name in own),
    )
    lstm.load_state_dict(own, assign=True)
    return lstm


class CustomPolicy(Policy):
    def __init__(self, policy: Any, gives_scores: bool, is_recurrent: bool) -> None:
        super().__init__()
        self.policy = policy
        self.gives_action_values = hasattr(policy, "q_net") or hasattr(policy, "quantile_net")
        self.squashes = bool(policy.squash_output)
        self._gives_scores = gives_scores
        self._is_recurrent = is_recurrent

    def forward(self, observations: Tensor, legal: Tensor, memory: Memory | None) -> Answer:
        policy = self.policy
        if self.gives_action_values:
            layers = policy.q_net if hasattr(policy, "q_net") else policy.quantile_net
            return Answer(layers(observations))

        takes_masks = "action_masks" in inspect.signature(policy.get_distribution).parameters
        masks = {"action_masks": legal} if takes_masks else {}
        if self._is_recurrent:
            count = len(observations)
            depth, _, width = policy.lstm_hidden_state_shape
            blank = observations.new_zeros(depth, count, width)
            no_starts = observations.new_zeros(count)
            choice, memory = policy.get_distribution(observations, memory or (blank, blank), no_starts, **masks)
            values = None
        else:
            choice = policy.get_distribution(observations, **masks)
            values = policy.predict_values(observations)

        distribution = choice.distribution
        if not self._gives_scores:
            return Answer(distribution.logits, values, None, memory)
        if not isinstance(distribution, Normal):
            raise FourfoldError(f"it does not draw its scores from a Gaussian. {AS_A_PLAYER}")
        return Answer(distribution.loc, values, distribution.scale, memory)


def _unpickled_policy(archive: Archive, weights: dict[str, Tensor], gives_scores: bool) -> Any:
    require_extra("train", "stable_baselines3")

    def setting(name: str) -> Any:
        value = archive.fields(name)
        return pickle.loads(base64.b64decode(value[":serialized:"])) if ":serialized:" in value else value

    code = UserCode("its custom policy", Path.cwd().resolve())
    noise = {"use_sde": _is_on(archive.attributes, "use_sde")} if gives_scores else {}
    # gSDE draws its first noise here, and a policy whose noise has a gradient cannot be copied.
    with importing(code), failing_as("its custom policy could not be rebuilt:"), OwnGenerators(0), torch.no_grad():
        spaces = setting("observation_space"), setting("action_space")
        policy = setting("policy_class")(*spaces, lambda _: 0.0, **noise, **setting("policy_kwargs"))
        policy.load_state_dict(weights)
    return policy
