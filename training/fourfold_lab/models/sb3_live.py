"""What the environment of a live Stable-Baselines3 model shows: its game, and what its wrappers do."""

import copy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor

from fourfold.core import Array, Game
from fourfold.core.encodings import encoder_of_shape
from fourfold.core.errors import FourfoldError
from fourfold.core.seeding import OwnGenerators
from fourfold.interfaces.gymnasium import VersusEnv
from fourfold.interfaces.scores import SCORE_LIMIT
from fourfold_lab.models.sb3_archive import Archive
from fourfold_lab.models.sb3_setting import AS_A_PLAYER, Setting
from fourfold_lab.models.sb3_statistics import Statistics

#: These pass observations, masks and actions on as they are. Some write files, so they must not be tried out.
_PLAIN_WRAPPERS = (
    Monitor,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.HumanRendering,
    wrappers.TimeLimit,
)
_PLAIN_VEC_WRAPPERS = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)
_TRIAL_STEPS = 300
_CURES = f"{AS_A_PLAYER}. If the wrapper changes none of these, save the model, and name its zip"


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


def with_normalisation(setting: Setting, model: Any) -> Setting:
    """A model that still has its last observations got them from its environment, which shows what its zip may not."""
    if setting.is_normalised is not None or setting.last_seen is None or model.env is None:
        return setting
    normaliser = model.get_vec_normalize_env()
    return replace(setting, is_normalised=normaliser is not None and bool(normaliser.norm_obs))


def own_statistics(model: Any, setting: Setting, archive: Archive) -> Statistics | None:
    """Return the statistics of a model's `VecNormalize`, if it has one."""
    normaliser = model.get_vec_normalize_env()
    if normaliser is None:
        return None
    reads_raw = archive.is_ours or (setting.is_normalised is False and archive.steps > 0)
    if normaliser.norm_obs and reads_raw:
        raise FourfoldError(
            "its environment normalises observations, but it has learned from raw ones. "
            'To play it on those, give vecnormalize="none"'
        )
    # `VecNormalize.load` keeps the stored space, whose tag need not be that of the game inside.
    return replace(Statistics.of(normaliser, "its environment"), game=None)


def require_plain_vec_wrappers(model: Any) -> None:
    """Refuse a `VecEnv` wrapper that is not known to be plain, but for VecNormalize. These outlast `close()`."""
    env = model.env
    while isinstance(env, vec_env.VecEnvWrapper):
        if env is not model.get_vec_normalize_env() and type(env) not in _PLAIN_VEC_WRAPPERS:
            raise FourfoldError(
                f"the wrapper {type(env).__name__} may change its observations, masks or actions. {_CURES}"
            )
        env = env.venv


def require_plain_wrappers(env: vec_env.VecEnv) -> None:
    """Refuse a wrapper of the single environments, unless a model sees and acts through it as it would without."""
    # An environment's text lists its wrappers, so one of each kind is tried.
    index_by_layers = {layers: index for index, layers in enumerate(env.env_method("__str__"))}
    for layers, index in index_by_layers.items():
        if any(env.env_is_wrapped(_ChangingWrapper, indices=index)):
            raise FourfoldError(
                "a wrapper changes its observations, masks or actions, or cannot be copied to try that, "
                f"in {layers}. {_CURES}"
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
    """Any wrapper that changes observations, masks or actions counts as an instance of this class.

    `env_is_wrapped` is SB3's only way to reach a wrapper that lives in a subprocess, and it calls `isinstance` there.
    """


class _Witness(VersusEnv):
    """A game that notes what it was last given, and what it showed.

    It hides the end of a game by beginning the next, since many wrappers write each result to a file.
    """

    given: Any
    shown: Array
    has_hidden_an_end: bool

    def reset(self, **arguments: Any) -> Any:
        observation, info = super().reset(**arguments)
        self.shown = observation.copy()
        self.has_hidden_an_end = False
        return observation, info

    def step(self, action: Any) -> Any:
        observation, _, terminated, truncated, info = super().step(action)
        self.has_hidden_an_end = terminated or truncated
        if self.has_hidden_an_end:
            observation, info = super().reset()
        self.given = action
        self.shown = observation.copy()
        return observation, 0.0, False, False, info


def _passes_all_on(outermost: gymnasium.Wrapper[Any, Any, Any, Any]) -> bool:
    """Play a few games through copies of the wrappers, around a game of their own."""
    own: Any = outermost.unwrapped
    encoder = encoder_of_shape(own.game, list(own.observation_space.shape))
    assert encoder is not None
    # A wrapper may read `info["replaced"]`, which only a game that replaces has.
    on_illegal = "replace" if own.on_illegal == "replace" else None
    witness = _Witness(own.game, opponent="random", on_illegal=on_illegal, observation=encoder.name, action=own.action)
    env = _rewrapped(outermost, witness)
    random = np.random.default_rng(0)

    observation = env.reset(seed=0)[0]
    for _ in range(_TRIAL_STEPS):
        if not np.allclose(observation, witness.shown, atol=1e-3):
            return False
        allowed = np.flatnonzero(env.get_wrapper_attr("action_masks")())
        if not np.array_equal(allowed, np.flatnonzero(witness.action_masks())):
            return False
        if own.action == "scores":
            action = random.uniform(-SCORE_LIMIT, SCORE_LIMIT, own.game.action_count).astype(np.float32)
        else:
            action = random.choice(allowed)
        observation, _, terminated, truncated, _ = env.step(action.copy())  # A wrapper may change scores in place.
        if not np.array_equal(witness.given, action):
            return False
        if terminated or truncated or witness.has_hidden_an_end:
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
    return copy.deepcopy(env, models | {id(env.env): inner, id(env.unwrapped): core})
