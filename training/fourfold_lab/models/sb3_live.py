"""What the environment of a live Stable-Baselines3 model shows: its game, and what its wrappers do."""

import copy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from fourfold.core import Array, Game
from fourfold.core.encodings import encoder_of_shape
from fourfold.core.errors import FourfoldError
from fourfold.core.seeding import OwnGenerators
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold_lab.models.sb3_setting import AS_A_PLAYER, Setting

#: These pass observations and actions on as they are. Some write files, so they must not be tried out.
_PLAIN_WRAPPERS = (
    Monitor,
    ActionMasker,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.TimeLimit,
)
_PLAIN_VEC_WRAPPERS = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)
_TRIAL_STEPS = 60
_CURES = f"{AS_A_PLAYER}. If the wrapper changes neither, save the model, and name its zip"


def is_open(env: Any) -> bool:
    """Tell whether there is an environment that can be asked. Subprocesses that were closed cannot."""
    return env is not None and not vars(env.unwrapped).get("closed", False)


def games_of(env: vec_env.VecEnv) -> set[Game]:
    """Return the games that the innermost environments play, without their limits."""
    innermost = env.unwrapped
    games = innermost.get_attr("game") if innermost.has_attr("game") else []
    return {game.without_limits() for game in games if isinstance(game, Game)}


def with_mixed_options(setting: Setting, games: set[Game]) -> Setting:
    """An option in which the environments differ is missing."""
    mixed = {name for game in games for name, value in game.options.items() if value != setting.game.options[name]}
    return replace(setting, missing_options=tuple(sorted(mixed.union(setting.missing_options))))


def require_plain_wrappers(model: Any) -> None:
    """Refuse a model unless it sees and acts as it would in one of fourfold's environments, but for VecNormalize."""
    env = model.env
    while isinstance(env, vec_env.VecEnvWrapper):
        if env is not model.get_vec_normalize_env() and type(env) not in _PLAIN_VEC_WRAPPERS:
            raise FourfoldError(f"the wrapper {type(env).__name__} may change its observations or actions. {_CURES}")
        env = env.venv
    # An environment's text lists its wrappers, so one of each kind is tried.
    index_by_layers = {layers: index for index, layers in enumerate(env.env_method("__str__"))}
    for layers, index in index_by_layers.items():
        if any(env.env_is_wrapped(_ChangingWrapper, indices=index)):
            raise FourfoldError(
                f"a wrapper changes its observations or actions, or cannot be copied to try that, in {layers}. {_CURES}"
            )


class _ByTrial(type):
    def __instancecheck__(cls, wrapper: Any) -> bool:
        if type(wrapper) in _PLAIN_WRAPPERS or not isinstance(wrapper.unwrapped, VersusEnv):
            return False
        try:
            with OwnGenerators(0):
                return not _passes_all_on(wrapper)
        except Exception:
            return True


class _ChangingWrapper(gymnasium.Wrapper[Any, Any, Any, Any], metaclass=_ByTrial):
    """Any wrapper that changes observations or actions counts as an instance of this class.

    `env_is_wrapped` is SB3's only way to reach a wrapper that lives in a subprocess, and it calls `isinstance` there.
    """


class _Witness(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Notes what the game itself was last given, and what it showed."""

    action: Any
    shown: Array

    def reset(self, **arguments: Any) -> Any:
        result = self.env.reset(**arguments)
        self.shown = result[0].copy()
        return result

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.action = action
        self.shown = result[0].copy()
        return result


def _passes_all_on(outermost: gymnasium.Wrapper[Any, Any, Any, Any]) -> bool:
    """Play a few games through copies of the wrappers, around a game of their own."""
    own: Any = outermost.unwrapped
    encoder = encoder_of_shape(own.game, list(own.observation_space.shape))
    assert encoder is not None
    game = VersusEnv(own.game, opponent="random", observation=encoder.name)
    witness = _Witness(wrappers.RecordEpisodeStatistics(game))
    env, random = _rewrapped(outermost, witness), np.random.default_rng(0)

    observation = env.reset(seed=0)[0]
    for _ in range(_TRIAL_STEPS):
        if not np.allclose(observation, witness.shown, atol=1e-3):
            return False
        action = random.choice(np.flatnonzero(game.action_masks()))
        observation, _, terminated, truncated, _ = env.step(action)
        if witness.action != action:
            return False
        if terminated or truncated:
            observation = env.reset()[0]
    return True


def _rewrapped(env: gymnasium.Env[Any, Any], core: gymnasium.Env[Any, Any]) -> gymnasium.Env[Any, Any]:
    """Put copies of an environment's own wrappers around another core."""
    if not isinstance(env, gymnasium.Wrapper):
        return core
    inner = _rewrapped(env.env, core)
    if type(env) in _PLAIN_WRAPPERS:
        return inner
    # A wrapper for self-play may hold the model, which cannot be copied and is not changed.
    models = {id(value): value for value in vars(env).values() if hasattr(value, "predict")}
    return copy.deepcopy(env, models | {id(env.env): inner, id(env.unwrapped): core.unwrapped})
