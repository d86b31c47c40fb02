"""The names of the files in a run folder."""

from pathlib import Path

RUN = "run.json"
SETTINGS = "settings.toml"
METRICS = "metrics.csv"
TENSORBOARD = "tensorboard"
CURVE = "curve.png"
BEST = "best.safetensors"
LAST = "last.safetensors"
STATE = "resume.safetensors"
POSITIONS = "positions.txt"
KEPT = "checkpoints"
LOCK = ".lock"


def kept_checkpoint(folder: Path, steps: int) -> Path:
    return folder / KEPT / f"step-{steps:012d}.safetensors"


def kept_checkpoints(folder: Path) -> dict[int, Path]:
    """Return the checkpoints that a run kept along its way, by their steps, earliest first."""
    paths = sorted((folder / KEPT).glob(f"step-{'[0-9]' * 12}.safetensors"))
    return {int(path.stem.removeprefix("step-")): path for path in paths}
