"""The names of the files in a run folder."""

from pathlib import Path

from fourfold.core.errors import FourfoldError

RUN = "run.json"
SETTINGS = "settings.toml"
METRICS = "metrics.csv"
TENSORBOARD = "tensorboard"
CURVE = "curve.png"
BEST = "best.safetensors"
LAST = "last.safetensors"
STATE = "resume.safetensors"
KEPT = "checkpoints"
LOCK = ".lock"


def best_checkpoint(folder: Path) -> Path:
    for name in (BEST, LAST, STATE):
        if (folder / name).exists():
            return folder / name
    if (folder / RUN).exists():
        raise FourfoldError(f"the run in {folder} has no checkpoint yet; continue it with --resume")
    raise FourfoldError(f"{folder} is a folder, but no run folder: it holds no {BEST}")


def kept_checkpoint(folder: Path, steps: int) -> Path:
    return folder / KEPT / f"step-{steps:012d}.safetensors"


def kept_checkpoints(folder: Path) -> dict[int, Path]:
    """Return the checkpoints that a run kept along its way, by their steps, earliest first."""
    paths = sorted((folder / KEPT).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {int(path.stem.removeprefix("step-")): path for path in paths}
