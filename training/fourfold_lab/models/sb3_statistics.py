"""The statistics of SB3's `VecNormalize`, and whether a model has learned under them."""

import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from fourfold.core import Array, Game, LoadOptions, limits
from fourfold.core.encodings import Encoder
from fourfold.core.errors import FourfoldError, failing_as, quoted, require_extra, warn
from fourfold.core.registry import tagged_game
from fourfold_lab.files import read_bytes
from fourfold_lab.models.checkpoints import IF_TRUSTED
from fourfold_lab.models.sb3_setting import Setting

_GIVE_THE_FILE = (
    "Give the file that VecNormalize.save() wrote for it: --vecnormalize FILE --trust-code "
    "(in Python, vecnormalize=FILE, trust_code=True)"
)
SEVERAL_MODELS = (
    "To play several normalised models, give each zip a folder with its own statistics as vecnormalize.pkl, "
    "and leave out --vecnormalize; or export each with its own"
)
#: From about this many observations on, the statistics of any step of a run give the same scores.
_SETTLED_COUNT = 1000
#: Those of another step miss a model's last observations by a few hundredths of a standard deviation.
_LARGEST_MISS = 0.25
#: What its own statistics may miss them by, since SB3 keeps them as float32.
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class Scaling:
    """What `VecNormalize.normalize_obs` needs."""

    mean: Array
    deviation: Array
    limit: float


@dataclass(frozen=True, eq=False)
class Statistics:
    #: Where they come from, for errors.
    source: str
    #: The game that their space names, and its shape.
    game: Game | None
    shape: tuple[int, ...] | None
    #: How many steps they have counted.
    count: float
    #: None if only rewards were normalised.
    scaling: Scaling | None

    @classmethod
    def of(cls, normaliser: Any, source: str) -> Self:
        """Copy the statistics of a `VecNormalize`."""
        space = normaliser.observation_space
        if not normaliser.norm_obs or space.shape is None:
            return cls(source, tagged_game(space), space.shape, normaliser.ret_rms.count, scaling=None)
        moments = normaliser.obs_rms
        scaling = Scaling(moments.mean.copy(), np.sqrt(moments.var + normaliser.epsilon), float(normaliser.clip_obs))
        return cls(source, tagged_game(space), space.shape, moments.count, scaling)


def says_none(options: LoadOptions) -> bool:
    return isinstance(options.vecnormalize, str) and options.vecnormalize.strip().lower() == "none"


def given_statistics(options: LoadOptions) -> Statistics | None:
    """Read the file that `vecnormalize` names, if it names one."""
    if options.vecnormalize is None or says_none(options):
        return None
    if not isinstance(options.vecnormalize, str | os.PathLike):
        raise FourfoldError(
            'vecnormalize takes the file that VecNormalize.save() wrote, or "none", '
            f"not {quoted(options.vecnormalize)}. A live model brings the statistics of its own environment"
        )
    return read_statistics(Path(options.vecnormalize), options.trust_code)


def read_statistics(path: Path, trust_code: bool) -> Statistics:
    data = read_bytes(path, "VecNormalize file", limits.MAX_CHECKPOINT_BYTES)
    if not trust_code:
        raise FourfoldError(f"the VecNormalize file {path} is a pickle, which can run code; {IF_TRUSTED}")
    require_extra("train", "stable_baselines3")
    with failing_as(f"{path} is not what VecNormalize.save() writes:"):
        return Statistics.of(pickle.loads(data), str(path))


def own_scaling(setting: Setting, steps: int, offered: Statistics | None, is_declared_raw: bool) -> Scaling | None:
    """Return the scaling that a model has learned under, for `steps`, or None if it has learned without.

    It raises where that is not known. A model that is known to need no statistics leaves the `offered` ones.
    """
    if offered is not None and (setting.is_normalised is not False or steps == 0):
        _require_own(offered, setting, steps)
        return offered.scaling
    if setting.is_normalised:
        raise FourfoldError(f"it was trained under VecNormalize, whose statistics a model lacks. {_GIVE_THE_FILE}")
    if setting.is_normalised is None and not is_declared_raw:
        raise FourfoldError(
            "it does not show whether VecNormalize changed the observations that it was trained on. If not, give "
            f'--vecnormalize none (in Python, vecnormalize="none"). If so: {_GIVE_THE_FILE}'
        )
    return None


def _require_own(statistics: Statistics, setting: Setting, steps: int) -> None:
    _require_same_observations(statistics, setting)
    if setting.last_seen is None or statistics.scaling is None:
        # With nothing to try them on, they must be settled, or have seen all of its training.
        _require_count(statistics, steps, at_least=min(steps, _SETTLED_COUNT))
        return
    _require_count(statistics, steps, at_least=1)

    # A callback saves them one step of each environment after the last observations.
    one_step = len(setting.last_seen)
    miss = _miss(statistics.scaling, setting.last_seen)
    if miss <= _ROUNDING + one_step / statistics.count:
        return
    _require_count(statistics, steps, at_least=min(steps / 2, _SETTLED_COUNT))
    is_same_step = abs(statistics.count - steps) <= 2 * one_step  # They count the first reset too.
    if is_same_step or miss > _LARGEST_MISS:
        raise FourfoldError(
            f"the statistics in {statistics.source} are another run's, or of a far step: they do not give its last "
            f"observations. {SEVERAL_MODELS}"
        )
    # It names no model, so that it is said once for all the checkpoints of a run.
    warn(
        f"The statistics in {statistics.source}, which count {statistics.count:,.0f} steps, serve a model of another "
        "step or run. They are close to its own."
    )


def _require_same_observations(statistics: Statistics, setting: Setting) -> None:
    subject = f"the statistics in {statistics.source}"
    knows_both_games = statistics.game is not None and not setting.missing_options
    if knows_both_games and statistics.game != setting.game:
        raise FourfoldError(f"{subject} are not those of {setting.game}, but of {statistics.game}")
    if statistics.shape != Encoder(setting.game, setting.form).high.shape:
        raise FourfoldError(f"{subject} are not those of the {setting.form} observations of {setting.game}")
    if setting.is_normalised and statistics.scaling is None:
        raise FourfoldError(f"its observations were normalised, but {statistics.source} has norm_obs=False")


def _require_count(statistics: Statistics, steps: int, at_least: float) -> None:
    if statistics.count < at_least:
        raise FourfoldError(
            f"it has not learned under the statistics in {statistics.source}: {_counts(statistics, steps)}. "
            f"{_GIVE_THE_FILE}"
        )


def _counts(statistics: Statistics, steps: int) -> str:
    return f"they count {statistics.count:,.0f} steps, and the model {steps:,}"


def _miss(scaling: Scaling, seen: Array) -> float:
    """Return how far a scaling is from the one that made some observations, in standard deviations.

    Nearly all raw values are whole numbers, so the right scaling turns the observations back into those.
    """
    mean, deviation = scaling.mean.ravel(), scaling.deviation.ravel()
    restored = seen * deviation + mean
    misses = np.abs(restored - restored.round()) / deviation
    is_telling = (np.abs(seen) < scaling.limit) & (deviation > 0.1)
    return float(np.median(misses[is_telling])) if is_telling.any() else 0.0
