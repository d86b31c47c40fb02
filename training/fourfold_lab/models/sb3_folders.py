"""The folders that SB3's `CheckpointCallback` and `EvalCallback` and rl-zoo write, and the statistics beside a zip.

A zip's name tells only who saved it. Its step, and the run that it belongs to, are read from the zip itself.
"""

import itertools
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fourfold.core import limits
from fourfold.core.errors import FourfoldError, quoted
from fourfold_lab.files import read_bytes
from fourfold_lab.models.sb3_archive import Archive

#: What `EvalCallback` writes.
BEST = "best_model.zip"
#: What `CheckpointCallback` writes.
_CHECKPOINT = re.compile(r"(?P<prefix>.*)_(?P<steps>[0-9]+)_steps\.zip")
#: One file for all the zips of a run, as SB3's manual and rl-zoo name it.
_SHARED_STATISTICS = ("vec_normalize.pkl", "vecnormalize.pkl")


@dataclass(frozen=True, kw_only=True)
class Saved:
    """One zip, and what it says of its place in a run."""

    path: Path
    steps: int
    updates: int
    #: When the `learn()` that it comes from was called, the count of steps then, and the count that it was to reach.
    started: int
    first_step: int
    planned_steps: int
    seed: object
    policy: tuple[object, ...]

    @classmethod
    def read(cls, path: Path) -> Self:
        archive = read_archive(path)

        def count(name: str) -> int:
            value = archive.attributes.get(name)
            return int(value) if isinstance(value, int | float) and 0 <= value < 2**63 else 0

        return cls(
            path=path,
            steps=archive.steps,
            updates=count("_n_updates"),
            started=count("start_time"),
            first_step=count("_num_timesteps_at_start"),
            planned_steps=count("_total_timesteps"),
            seed=archive.attributes.get("seed"),
            policy=tuple(archive.literals("policy_class")[:2]),
        )

    @property
    def prefix(self) -> str | None:
        """The `name_prefix` of the `CheckpointCallback` that saved it, if one did."""
        match = _CHECKPOINT.fullmatch(self.path.name)
        return match["prefix"] if match else None

    @property
    def is_from_a_callback(self) -> bool:
        return self.prefix is not None or self.path.name == BEST


@dataclass(frozen=True, kw_only=True)
class Sb3Run:
    """The zips in one folder, which all come from one run."""

    folder: Path
    #: Earliest first.
    zips: tuple[Saved, ...]
    #: The error of each zip that cannot be read.
    damage: tuple[str, ...]

    @classmethod
    def read(cls, folder: Path) -> Self:
        zips = []
        damage = []
        for path in zips_in(folder):
            try:
                zips.append(Saved.read(path))
            except FourfoldError as error:
                damage.append(str(error))
        # Among equal models a checkpoint comes last, and so is chosen, since it may have statistics of its own.
        zips.sort(key=lambda saved: (saved.steps, saved.first_step, saved.updates, saved.prefix is not None))
        _require_one_run(folder, zips)
        return cls(folder=folder, zips=tuple(zips), damage=tuple(damage))

    def best_or_last(self) -> Path:
        if (self.folder / BEST).is_file():
            return self.folder / BEST
        if self.damage:
            raise FourfoldError(f"the last model in {self.folder} is not known, so name a zip: {self.damage[0]}")
        return self.zips[-1].path

    def by_steps(self) -> dict[int, Path]:
        """Return the latest zip of each step, earliest step first. A final model is one update past its checkpoint."""
        return {saved.steps: saved.path for saved in self.zips}

    def ends_before(self, other: Self) -> bool:
        """Tell whether its last `learn()` was to stop before a step that another run has saved."""
        last = self.zips[-1]
        is_its_end = last.path.name != BEST  # A best model may come from any time in a run.
        return is_its_end and max(last.steps, last.planned_steps) < other.zips[-1].steps

    def unfinished_at(self) -> int | None:
        """Return the last step that was saved, if a zip is missing that the run would have gone on to write."""
        last = self.zips[-1]
        has_final_model = any(saved.steps == last.steps and not saved.is_from_a_callback for saved in self.zips)
        if has_final_model or last.steps >= last.planned_steps:
            return None
        if _zoo_settings(self.folder):  # rl-zoo always saves a final model.
            return last.steps
        checkpoints = [saved.steps for saved in self.zips if saved.prefix is not None]
        if not checkpoints:
            return None
        interval = max(later - earlier for earlier, later in itertools.pairwise([0, *checkpoints]))
        next_checkpoint = max(checkpoints[-1], last.first_step) + interval
        return last.steps if next_checkpoint <= last.planned_steps else None


def read_archive(path: Path) -> Archive:
    return Archive.unpack(f"the SB3 zip {path}", read_bytes(path, "SB3 zip", limits.MAX_CHECKPOINT_BYTES))


def zips_in(folder: Path) -> list[Path]:
    """List the models in a folder, damaged ones too."""
    if not os.path.isdir(folder):  # noqa: PTH112
        return []
    paths = sorted(folder.glob("[!.]*.zip"))
    return [path for path in paths if path.is_file() and not _is_another_kind_of_zip(path)]


def _is_another_kind_of_zip(path: Path) -> bool:
    """Such as a copy of the source code, which some people keep with a run."""
    try:
        with zipfile.ZipFile(path) as archive:
            return "policy.pth" not in archive.namelist()
    except Exception:  # zipfile has no common error. Reading it as a model says what is wrong.
        return False


def _require_one_run(folder: Path, zips: list[Saved]) -> None:
    cure = "Name one zip, or give each run a folder of its own"
    prefixes = sorted({saved.prefix for saved in zips if saved.prefix is not None})
    if len(prefixes) > 1:
        raise FourfoldError(
            f"{folder} holds checkpoints of several prefixes, such as {quoted(prefixes[0])} and {quoted(prefixes[1])}. "
            f"{cure}"
        )
    for earlier, later in itertools.pairwise(zips):
        if cause := _why_unrelated(earlier, later):
            raise FourfoldError(
                f"{folder} holds several runs: {earlier.path.name} and {later.path.name} {cause}. {cure}"
            )


def _why_unrelated(earlier: Saved, later: Saved) -> str | None:
    """A run is one call of `learn()`, or several of which each counts on from where the one before it stopped."""
    if earlier.seed != later.seed:
        return f"have the seeds {quoted(earlier.seed)} and {quoted(later.seed)}"
    if earlier.policy != later.policy:
        return "have different kinds of policy"
    if later.steps == 0:
        return "are both untrained"
    if earlier.started != later.started and later.first_step < earlier.steps:
        return (
            f"come from different calls of learn(), and the second counts from step {later.first_step:,}, "
            f"not on from {earlier.steps:,}"
        )
    if later.started < earlier.started:
        return "were trained in the other order"
    return None


def statistics_beside(path: Path, run: Sb3Run | None) -> Path | None:
    """Find a zip's `VecNormalize` file by its name. `run` is that of its folder, if that has been read.

    A file that is not named for this very zip counts only in a folder that holds a single run.
    """
    if own := _own_statistics(path):
        return own
    if not any(path.parent.glob("*.pkl")) and not _shared_statistics(path.parent):
        return None  # Reading the folder would unpack every zip for nothing.
    try:
        run = run or Sb3Run.read(path.parent)
    except FourfoldError:
        return None
    steps = next((saved.steps for saved in run.zips if saved.path == path), None)
    if steps is None:
        return None
    # SB3 saves none with a best or a final model, which therefore take those of a checkpoint or of the whole run.
    by_steps = {saved.steps: file for saved in run.zips if (file := _own_statistics(saved.path))}
    if steps in by_steps:
        return by_steps[steps]
    if shared := _shared_statistics(run.folder):
        return shared[0] if len(shared) == 1 else None
    return by_steps[min(by_steps, key=lambda other: abs(other - steps))] if by_steps else None


def _own_statistics(path: Path) -> Path | None:
    match = _CHECKPOINT.fullmatch(path.name)
    if match is None:
        return None
    file = path.with_name(f"{match['prefix']}_vecnormalize_{match['steps']}_steps.pkl")
    return file if file.is_file() else None


def _shared_statistics(folder: Path) -> list[Path]:
    places = [folder, *_zoo_settings(folder)]
    return [place / name for place in places for name in _SHARED_STATISTICS if (place / name).is_file()]


def _zoo_settings(folder: Path) -> list[Path]:
    """Find the folder in which rl-zoo keeps a run's settings and statistics. One with models is another run."""
    return [file.parent for file in folder.glob("*/config.yml") if not zips_in(file.parent)]
