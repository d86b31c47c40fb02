"""A run folder on disk.

One file, `resume.safetensors`, holds the whole run and is replaced in one step. The checkpoints and metrics are
written after it and again on resuming, so a kill at any moment loses only the work since the last save.
"""

import errno
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fourfold.agents.specs import label
from fourfold.core import Game, limits
from fourfold.core.errors import FourfoldError, warn
from fourfold_lab.evaluation.reports import installed_versions
from fourfold_lab.files import PARTIAL_SUFFIX, HeldError, read_text, write_whole
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import Checkpoint, read_checkpoint, read_training, write_checkpoint
from fourfold_lab.models.run_layout import SCORE, scores_in
from fourfold_lab.trainers.config import Source, complete_settings, read_sources, with_versions
from fourfold_lab.trainers.settings import Settings

#: Version 2 renamed settings, whose old names still read, and names the version of a pretrained opponent.
RUN_FORMAT_VERSION = 2
RUNS = Path("runs")


@dataclass
class Run:
    """A run's settings and counters. `history` has a row of metrics for each checkpoint that it kept."""

    path: Path
    game: Game
    settings: Settings
    steps: int = 0
    games: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    interrupted: bool = False
    #: Where its first weights came from: the name, the digest of that file, and how those were trained.
    origin: dict[str, Any] | None = None
    #: The position texts that its games start from.
    positions: list[str] | None = None

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        if self.settings.minutes is not None:
            return self.seconds / (60 * self.settings.minutes)
        return self.steps / self.settings.steps if self.settings.steps else 1.0

    @property
    def best(self) -> Path:
        return layout.best_checkpoint(self.path)

    @property
    def last(self) -> Path:
        return layout.checkpoint_at(self.path, read_training(layout.state_file(self.path))["steps"], first=layout.LAST)

    @property
    def best_row(self) -> dict[str, float]:
        return layout.best_row(self.history)

    @property
    def is_scored(self) -> bool:
        """Whether the latest weights have their row in `history`."""
        return self.history[-1]["steps"] == self.steps


def score_columns(run: Run, opponents: Iterable[str]) -> list[str]:
    """Name the columns of the scores. The version of `pretrained` that is newest at the start is plain `pretrained`."""
    if run.history:
        return [SCORE + name for name in scores_in(run.history[0])]
    return [SCORE + re.sub(rf"^{label('pretrained')}(?=@|$)", "pretrained", name) for name in opponents]


def default_folder(game: Game, resume: bool) -> Path:
    """Return `runs/GAME-N` with the next free number, or for a resumed run the highest taken."""
    names = (re.fullmatch(rf"{game.name}-([0-9]+)", path.name) for path in RUNS.glob(f"{game.name}-*"))
    return RUNS / f"{game.name}-{max(max((int(name[1]) for name in names if name), default=0) + (not resume), 1)}"


def require_unused(path: Path) -> None:
    if (path / layout.STATE).exists():
        raise FourfoldError(f"{path} already holds a run; continue it with --resume, or choose another --out")
    leftovers = {path / layout.LOCK, path / layout.LOCK_MARKER, *path.glob(f".*{PARTIAL_SUFFIX}")}
    # File managers leave these.
    leftovers |= {path / name for name in (".DS_Store", ".directory", "Thumbs.db", "desktop.ini")}
    if path.exists() and (not path.is_dir() or set(path.iterdir()) - leftovers):
        raise FourfoldError(f"{path} exists and is not an empty folder; choose another --out")


class RunFolder(ExitStack):
    """A context manager that holds the folder's lock once `create` or `reopen` has taken it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.name = path
        self.path = path.absolute()  # A user's agent may change the current folder.

    def _lock(self) -> None:
        from filelock import FileLock, SoftFileLock, Timeout  # It comes with the train extra.

        try:
            self.enter_context(FileLock(self.path / layout.LOCK, timeout=0))
        except Timeout:
            raise FourfoldError(f"another trainer is using {self.path}") from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            # Many network folders have no locks, so there a file's presence is the lock.
            marker = self.path / layout.LOCK_MARKER
            try:
                self.enter_context(SoftFileLock(marker, timeout=0))
            except Timeout:
                raise FourfoldError(f"another trainer is using {self.path}; if none is, delete {marker}") from None

    def create(self, run: Run, checkpoint: Checkpoint) -> None:
        """Save a new run. A new folder appears with its first checkpoint already inside."""
        if self.path.exists():
            self._lock()
            require_unused(self.path)
            _write_start(self.path, run, checkpoint)
        else:
            staged = self.path.with_name(f".{self.path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
            try:
                _write_start(staged, run, checkpoint)
                staged.rename(self.path)
            except OSError:
                require_unused(self.path)
                raise
            finally:
                shutil.rmtree(staged, ignore_errors=True)
            self._lock()
        self.save(run, checkpoint)
        self.write_settings(run)

    def write_settings(self, run: Run) -> None:
        """Write all that `--config` needs to train the same run again."""
        game, settings = run.game, run.settings
        options = game.options if settings.init else game.changed_options  # One left out would come from `init`.
        values = {"game": game.id, **options, **settings.in_use()}
        text = "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())
        write_whole(self.path / layout.SETTINGS, text)

    def reopen(self, trust_code: bool = False) -> tuple[Run, Checkpoint]:
        if not (self.path / layout.STATE).is_file():
            raise FourfoldError(f"there is no run to resume in {self.path}: it has no {layout.STATE}")
        self._lock()
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()
        checkpoint = read_checkpoint(layout.state_file(self.path), trust_code)
        stored = checkpoint.training.get("run")
        if not isinstance(stored, dict) or stored.get("format_version") not in (1, RUN_FORMAT_VERSION):
            raise FourfoldError(f"the run in {self.path} has a format that this fourfold cannot resume; upgrade it")
        if stored["format_version"] == 1:
            stored["settings"] = with_versions(stored["settings"], {}, version=0)
        trainer, _, given = read_sources([Source(stored["settings"], checkpoint.path)], checkpoint.game)
        settings = complete_settings(checkpoint.game, trainer, given)
        counters = {name: checkpoint.training[name] for name in ("steps", "games", "seconds")}
        run = Run(self.name, checkpoint.game, settings, history=stored["history"], **counters)
        run.origin = checkpoint.training.get("init")
        if settings.positions:
            text = read_text(self.path / layout.POSITIONS, "run's positions", limits.MAX_POSITIONS_BYTES)
            run.positions = text.splitlines()
        return run, checkpoint

    def save(self, run: Run, checkpoint: Checkpoint) -> None:
        """Bring every file up to date. One that another program holds open is left to the next save."""
        if self._write(write_checkpoint, self.path / layout.STATE, _with_run(checkpoint, run)):
            (self.path / layout.SPARE_STATE).unlink(missing_ok=True)
        else:
            write_checkpoint(self.path / layout.SPARE_STATE, _with_run(checkpoint, run))
        plain = replace(checkpoint, training=_training(run), trainer_state={})
        self._write(write_checkpoint, self.path / layout.LAST, plain)
        if run.is_scored:
            self._write(write_checkpoint, layout.kept_checkpoint(self.path, run.steps), plain)
        best, best_steps = self.path / layout.BEST, layout.best_steps(run.history, run.steps)
        kept = layout.kept_checkpoint(self.path, best_steps)
        if best_steps == run.steps:
            self._write(write_checkpoint, best, plain)
        elif kept.exists() and not (best.exists() and best.read_bytes() == kept.read_bytes()):
            self._write(write_whole, best, kept.read_bytes())
        self._write(write_whole, self.path / layout.RUN, json.dumps(_description(run), indent=2) + "\n")

    def _write(self, write: Callable[[Path, Any], None], path: Path, content: object) -> bool:
        try:
            write(path, content)
        except HeldError as error:
            warn(f"Training goes on, and the next save or --resume tries again: {error}")
            return False
        return True


def _write_start(folder: Path, run: Run, checkpoint: Checkpoint) -> None:
    if run.positions:  # A copy, so that the run resumes with the same ones whatever becomes of their file.
        write_whole(folder / layout.POSITIONS, "".join(f"{position}\n" for position in run.positions))
    write_checkpoint(folder / layout.STATE, _with_run(checkpoint, run))


def _training(run: Run) -> dict[str, Any]:
    return {
        "algo": run.settings.algo,
        "seed": run.settings.seed,
        "steps": run.steps,
        "games": run.games,
        "seconds": run.seconds,
        **({"init": run.origin} if run.origin else {}),
    }


def _with_run(checkpoint: Checkpoint, run: Run) -> Checkpoint:
    stored = {"format_version": RUN_FORMAT_VERSION, "settings": run.settings.in_use(), "history": run.history}
    return replace(checkpoint, training=_training(run) | {"run": stored})


def _description(run: Run) -> dict[str, Any]:
    return {
        "format_version": RUN_FORMAT_VERSION,
        "game": run.game.name,
        "game_version": run.game.version,
        "options": run.game.options,
        "architecture": asdict(run.settings.architecture),
        "settings": run.settings.in_use(),
        **_training(run),
        "finished": run.progress >= 1,
        "best_steps": layout.best_steps(run.history, run.steps),
        "versions": installed_versions(),
    }
