"""The files in a run folder."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from fourfold.core.errors import FourfoldError
from fourfold_lab.models.checkpoints import read_training

RUN = "run.json"
SETTINGS = "settings.toml"
METRICS = "metrics.csv"
TENSORBOARD = "tensorboard"
CURVE = "curve.png"
BEST = "best.safetensors"
LAST = "last.safetensors"
STATE = "resume.safetensors"
#: Takes the place of the state while another program holds that file open.
SPARE_STATE = f"newer-{STATE}"
POSITIONS = "positions.txt"
KEPT = "checkpoints"
LOCK = ".lock"
LOCK_MARKER = ".in-use"
#: In the metrics, the column of the scores against an opponent is named by this and the opponent.
SCORE = "score_"


def kept_checkpoint(folder: Path, steps: int) -> Path:
    return folder / KEPT / f"step-{steps:012d}.safetensors"


def kept_checkpoints(folder: Path) -> dict[int, Path]:
    """Return the checkpoints that a run kept along its way, by their steps, earliest first."""
    paths = sorted((folder / KEPT).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {int(path.stem.removeprefix("step-")): path for path in paths}


def state_file(folder: Path) -> Path:
    """Return the file that holds the whole run. Every other one is written after it, and so may lag behind."""
    return folder / SPARE_STATE if (folder / SPARE_STATE).exists() else folder / STATE


def best_row(history: list[dict[str, float]]) -> dict[str, float]:
    return max(reversed(history), key=lambda row: row["mean_score"])


def best_steps(history: list[dict[str, float]], steps: int) -> int:
    """Return the steps of a run's best checkpoint. Until it has scored a trained one, that is its latest."""
    return int(best_row(history)["steps"]) if len(history) > 1 else steps


def best_checkpoint(folder: Path) -> Path:
    """Return the file with a run's best weights. That is `BEST`, unless a kill or another program kept it stale."""
    try:
        training = read_training(state_file(folder))
        steps = best_steps(training["run"]["history"], training["steps"])
    except (FourfoldError, KeyError, TypeError):  # The checkpoints play without the state.
        if not (folder / BEST).exists():
            raise FourfoldError(f"the run in {folder} has no {BEST}; name one of its checkpoints") from None
        return folder / BEST
    return checkpoint_at(folder, steps, first=BEST)


def checkpoint_at(folder: Path, steps: int, first: str) -> Path:
    """Return a file with a run's weights after `steps`, looking at the file named `first` before the others."""
    for path in (folder / first, kept_checkpoint(folder, steps), folder / LAST, state_file(folder)):
        if path.exists() and read_training(path).get("steps") == steps:
            return path
    raise FourfoldError(f"the run in {folder} has no {first} of step {steps:,}; name one of its checkpoints")


def description(folder: Path) -> dict[str, Any]:
    """Return what a run's `run.json` says, or nothing: its checkpoints play without it."""
    try:
        return dict(json.loads((folder / RUN).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def settings(folder: Path) -> dict[str, Any]:
    """Return the game's options and the trainer's settings in `run.json`, to be shown and compared.

    A list comes as a flag would give it, with commas, and an empty value is left out. So every format reads alike.
    """
    about = description(folder)
    stored: dict[str, Any] = {}
    for part in (about.get("options"), about.get("settings")):
        if isinstance(part, dict):
            stored |= part
    shown = {}
    for name, value in stored.items():
        if value not in ("", []):
            shown[name] = _joined(value) if isinstance(value, list) else value
    return shown


def _joined(items: list[Any]) -> str:
    """An item with a comma of its own is quoted, so that it differs from two items."""
    texts = [str(item) for item in items]
    return ",".join(f'"{text}"' if "," in text else text for text in texts)


def scores_in(row: dict[str, float]) -> dict[str, float]:
    return {name.removeprefix(SCORE): value for name, value in row.items() if name.startswith(SCORE)}


def logged_scores(folder: Path, opponent: str) -> list[tuple[float, float]]:
    """Return the steps and the score of each row of a run's metrics, or nothing if it did not score that opponent."""
    # A run heads the column of the `pretrained-vN` in its own settings with plain `pretrained`.
    is_own = opponent in str(settings(folder).get("eval_against"))
    plain = re.sub(r"^pretrained-v[0-9]+", "pretrained", opponent) if is_own else opponent
    try:
        with (folder / METRICS).open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        return [(float(row["steps"]), float(row.get(SCORE + opponent) or row[SCORE + plain])) for row in rows]
    except (OSError, ValueError, KeyError, TypeError, csv.Error):
        return []
