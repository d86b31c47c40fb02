"""Where a model comes from, as far as its file shows: what tells the seeds of a setting from the stages of one run."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from fourfold.agents.specs import AgentSpec
from fourfold.core.errors import FourfoldError
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.model_specs import CheckpointSpec, OnnxSpec, ZipSpec

FOURFOLD = "fourfold"
SB3 = "stable-baselines3"


@dataclass(frozen=True, kw_only=True)
class Origin:
    """A fact that the file does not show is None. ONNX files store these fields, so a change needs a new version."""

    #: A digest of the weights. An export keeps that of its original.
    weights: str
    #: `FOURFOLD` or `SB3`. One seed gives unrelated runs in the two.
    trainer: str | None = None
    seed: int | None = None
    #: A digest of the checkpoint that the run started from.
    init: str | None = None
    #: The step that its run had reached, if that run was unfinished and the model is not one of its kept steps.
    unfinished_at: int | None = None
    #: When SB3's `learn()` was last called, in nanoseconds.
    started: int | None = None
    #: The steps that SB3 was asked for, and those that it took.
    planned_steps: int | None = None
    steps: int | None = None
    #: SB3's count of updates, unless `target_kl` makes that differ from run to run.
    updates: int | None = None

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str, path: str) -> Self:
        try:
            return cls(**json.loads(text))
        except (TypeError, ValueError, RecursionError):
            raise FourfoldError(f"the metadata of {path} has no valid origin") from None


def origin_of(spec: AgentSpec) -> Origin | None:
    """Return the origin of a checkpoint, a run folder, an SB3 model or an ONNX file. Other agents have none."""
    if isinstance(spec, CheckpointSpec):
        return _of_checkpoint(spec)
    if isinstance(spec, ZipSpec):
        return _of_zip(spec)
    if isinstance(spec, OnnxSpec):
        return _of_onnx(spec)
    return None


def _of_checkpoint(spec: CheckpointSpec) -> Origin:
    digest = hashlib.sha256()
    for name in sorted(spec.checkpoint.weights):
        digest.update(spec.checkpoint.weights[name].tobytes())
    training = spec.checkpoint.training
    return Origin(
        weights=digest.hexdigest(),
        trainer=FOURFOLD,
        seed=training.get("seed"),
        init=training.get("init", {}).get("sha256"),
        unfinished_at=_unfinished_at(spec),
    )


def _unfinished_at(spec: CheckpointSpec) -> int | None:
    is_kept_step = Path(spec.name).parent.name == layout.KEPT
    if spec.run is None or is_kept_step:
        return None
    about = layout.description(spec.run)
    return about.get("steps", 0) if about.get("finished") is False else None


def _of_zip(spec: ZipSpec) -> Origin:
    archive = spec.archive
    attributes = archive.attributes
    return Origin(
        weights=hashlib.sha256(archive.weights).hexdigest(),
        trainer=SB3,
        seed=attributes.get("seed"),
        unfinished_at=spec.run.unfinished_at() if spec.run else None,
        started=attributes.get("start_time") if archive.steps else None,
        planned_steps=attributes.get("_total_timesteps"),
        steps=archive.steps,
        updates=attributes.get("_n_updates") if attributes.get("target_kl") is None else None,
    )


def _of_onnx(spec: OnnxSpec) -> Origin:
    from fourfold_lab.models.onnx_models import read_metadata

    stored = read_metadata(Path(spec.name), spec.data).origin
    if stored is None:
        return Origin(weights=hashlib.sha256(spec.data).hexdigest())
    return Origin.from_json(stored, spec.name)
