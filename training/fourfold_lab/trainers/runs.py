"""A run folder on disk.

One file, `resume.safetensors`, holds the whole run and is replaced in one step. The checkpoints and metrics are
written after it and again on resuming, so a kill at any moment loses only the work since the last save.
"""

import errno
import json
import math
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
from fourfold.core.errors import FourfoldError, prefixed_errors, warn
from fourfold_lab.evaluation.results import Shown
from fourfold_lab.files import PARTIAL_SUFFIX, HeldError, read_text, write_whole
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.checkpoints import Checkpoint, read_checkpoint, read_training, write_checkpoint
from fourfold_lab.models.run_layout import SCORE, scores_in
from fourfold_lab.trainers.config import Source, complete_settings, read_sources
from fourfold_lab.trainers.settings import Settings
from fourfold_lab.trainers.upgrades import RUN_FORMAT_VERSION, upgraded_run
from fourfold_lab.versions import installed_versions

RUNS = Path("runs")
#: File managers leave these, even in a folder that looks empty.
_FILE_MANAGERS_NOTES = (".DS_Store", ".directory", "Thumbs.db", "desktop.ini")


@dataclass(repr=False)
class Run(Shown):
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
    #: Those of the call of `train` that returned it.
    warnings: tuple[str, ...] = ()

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
        saved_steps = read_training(layout.state_file(self.path))["steps"]
        return layout.checkpoint_at(self.path, saved_steps, first=layout.LAST)

    @property
    def best_row(self) -> dict[str, float]:
        return layout.best_row(self.history)

    @property
    def is_scored(self) -> bool:
        """Whether the latest weights have their row in `history`."""
        return self.history[-1]["steps"] == self.steps

    def to_json(self) -> dict[str, Any]:
        return {
            "game": self.game.name,
            "version": self.game.version,
            "options": self.game.options,
            "settings": self.settings.stored(),
            "path": str(self.path),
            "best": str(self.best),
            "last": str(self.last),
            "best_steps": layout.best_steps(self.history, self.steps),
            "steps": self.steps,
            "games": self.games,
            "seconds": self.seconds,
            "interrupted": self.interrupted,
            "history": [_without_nan(row) for row in self.history],
            "warnings": list(self.warnings),
        }


def _without_nan(row: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN, which is what a metric may be where it is undefined."""
    return {name: value if math.isfinite(value) else None for name, value in row.items()}


@dataclass(frozen=True)
class Start:
    """A run as it stands before training."""

    run: Run
    #: A resumed run's state, or the weights of a new run's `init`. With None, the weights are fresh.
    checkpoint: Checkpoint | None


def score_columns(run: Run, opponents: Iterable[str]) -> list[str]:
    """Name the columns of the scores. The version of `pretrained` that is newest at the start is plain `pretrained`."""
    if run.history:
        return [SCORE + name for name in scores_in(run.history[0])]
    newest = label("pretrained")
    return [SCORE + re.sub(rf"^{newest}(?=@|$)", "pretrained", name) for name in opponents]


def default_folder(game: Game, resume: bool) -> Path:
    """Return `runs/GAME-N` with the next free number, or for a resumed run the highest taken."""
    matches = [re.fullmatch(rf"{game.name}-([0-9]+)", path.name) for path in RUNS.glob(f"{game.name}-*")]
    highest = max((int(match[1]) for match in matches if match), default=0)
    number = max(highest, 1) if resume else highest + 1
    return RUNS / f"{game.name}-{number}"


def require_unused(path: Path) -> None:
    if (path / layout.STATE).exists():
        raise FourfoldError(f"{path} already holds a run; continue it with --resume, or choose another --out")
    if path.exists() and not _is_empty_folder(path):
        raise FourfoldError(f"{path} exists and is not an empty folder; choose another --out")


def _is_empty_folder(path: Path) -> bool:
    """Locks, half-written files and a file manager's notes do not count."""
    if not path.is_dir():
        return False
    leftovers = {path / name for name in (layout.LOCK, layout.LOCK_MARKER, *_FILE_MANAGERS_NOTES)}
    leftovers.update(path.glob(f".*{PARTIAL_SUFFIX}"))
    return set(path.iterdir()) <= leftovers


class RunFolder(ExitStack):
    """A context manager that holds the folder's lock once `create` or `reopen` has taken it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        #: As the user gave it.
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
        import tomli_w  # It comes with the train extra.

        # With `init`, an option that is left out would come from that checkpoint.
        options = run.game.options if run.settings.init else run.game.changed_options
        values = {"game": run.game.id, **options, **run.settings.stored()}
        document = {name: value for name, value in values.items() if value is not None}  # TOML has no None.
        write_whole(self.path / layout.SETTINGS, tomli_w.dumps(document))

    def reopen(self, trust_code: bool = False) -> Checkpoint:
        """Lock the folder of an earlier run, and return the checkpoint that holds its whole state."""
        if not (self.path / layout.STATE).is_file():
            raise FourfoldError(f"there is no run to resume in {self.path}: it has no {layout.STATE}")
        self._lock()
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()
        return read_checkpoint(layout.state_file(self.path), trust_code)

    def stored_run(self, state: Checkpoint) -> Run:
        """Return the run whose state `reopen` gave."""
        stored = upgraded_run(state.training.get("run"), self.path)
        with prefixed_errors(f"in {state.path}"):
            given = read_sources([Source(stored["settings"])], state.game)
        settings = complete_settings(state.game, given.trainer, given.settings)
        positions = None
        if settings.positions:
            text = read_text(self.path / layout.POSITIONS, "run's positions", limits.MAX_POSITIONS_BYTES)
            positions = text.splitlines()
        return Run(
            path=self.name,
            game=state.game,
            settings=settings,
            steps=state.training["steps"],
            games=state.training["games"],
            seconds=state.training["seconds"],
            history=stored["history"],
            origin=state.training.get("init"),
            positions=positions,
        )

    def save(self, run: Run, checkpoint: Checkpoint) -> None:
        """Bring every file up to date. One that another program holds open is left to the next save."""
        self._save_state(_with_run(checkpoint, run))
        latest = replace(checkpoint, training=_training(run), trainer_state={})
        self._write(write_checkpoint, self.path / layout.LAST, latest)
        if run.is_scored:
            self._write(write_checkpoint, layout.kept_checkpoint(self.path, run.steps), latest)
        self._save_best(run, latest)
        self._write(write_whole, self.path / layout.RUN, json.dumps(_description(run), indent=2) + "\n")

    def _save_state(self, state: Checkpoint) -> None:
        is_written = self._write(write_checkpoint, self.path / layout.STATE, state)
        if is_written:
            (self.path / layout.SPARE_STATE).unlink(missing_ok=True)
        else:
            write_checkpoint(self.path / layout.SPARE_STATE, state)

    def _save_best(self, run: Run, latest: Checkpoint) -> None:
        best = self.path / layout.BEST
        best_steps = layout.best_steps(run.history, run.steps)
        kept = layout.kept_checkpoint(self.path, best_steps)
        if best_steps == run.steps:
            self._write(write_checkpoint, best, latest)
        elif kept.exists():
            contents = kept.read_bytes()
            is_up_to_date = best.exists() and best.read_bytes() == contents
            if not is_up_to_date:
                self._write(write_whole, best, contents)

    def _write(self, write: Callable[[Path, Any], None], path: Path, content: object) -> bool:
        """Write a file, and tell whether that could be done now."""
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
    training: dict[str, Any] = {
        "algo": run.settings.algo,
        "seed": run.settings.seed,
        "steps": run.steps,
        "games": run.games,
        "seconds": run.seconds,
    }
    if run.origin:
        training["init"] = run.origin
    return training


def _with_run(checkpoint: Checkpoint, run: Run) -> Checkpoint:
    stored = {"format_version": RUN_FORMAT_VERSION, "settings": run.settings.stored(), "history": run.history}
    return replace(checkpoint, training=_training(run) | {"run": stored})


def _description(run: Run) -> dict[str, Any]:
    return {
        "format_version": RUN_FORMAT_VERSION,
        "game": run.game.name,
        "game_version": run.game.version,
        "options": run.game.options,
        "architecture": asdict(run.settings.architecture),
        "settings": run.settings.stored(),
        **_training(run),
        "finished": run.progress >= 1,
        "best_steps": layout.best_steps(run.history, run.steps),
        "versions": installed_versions(),
    }
