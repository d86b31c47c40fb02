"""Checks that the members of a group in `compare` are what its interval takes them for: finished runs of their own."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fourfold.agents.specs import AgentSpec
from fourfold.core.errors import FourfoldError, warn
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.model_specs import CheckpointSpec, OnnxSpec, ZipSpec
from fourfold_lab.models.sb3_archive import Archive

_ONE_RUN = "Name one checkpoint of each run"
_ONE_SEED = "Train each run with a seed of its own"


def require_separate_seeds(groups: Mapping[str, Sequence[AgentSpec]]) -> None:
    for name, members in groups.items():
        for first, second in itertools.combinations(members, 2):
            if cause := _kinship(first, second):
                raise FourfoldError(f"{first.label} and {second.label} are not two seeds of {name}: {cause}")
        if len(members) > 1:
            for member in members:
                _require_finished(member)
    for (name, members), (other_name, others) in itertools.combinations(groups.items(), 2):
        if _run_folders(members) & _run_folders(others):
            warn(f"A run is in both {name} and {other_name}, so the interval of their difference is on the wide side.")


def _run_folders(members: Sequence[AgentSpec]) -> set[Path]:
    return {member.run for member in members if isinstance(member, CheckpointSpec) and member.run}


def _require_finished(member: AgentSpec) -> None:
    if not isinstance(member, CheckpointSpec) or member.run is None:
        return
    is_chosen_step = Path(member.name).parent.name == layout.KEPT
    about = layout.description(member.run)
    if about.get("finished") is False and not is_chosen_step:
        raise FourfoldError(
            f"{member.label} is an unfinished run, now at step {about.get('steps')}, and is no full seed. Finish it "
            f"with `fourfold train --resume`, leave it out, or name the same step in every run's {layout.KEPT} folder"
        )


def _kinship(first: AgentSpec, second: AgentSpec) -> str | None:
    """Say why two models are not from separate runs, if their files show that."""
    if isinstance(first, CheckpointSpec) and isinstance(second, CheckpointSpec):
        return _kinship_of_checkpoints(first, second)
    if isinstance(first, ZipSpec) and isinstance(second, ZipSpec):
        return _kinship_of_zips(first.archive, second.archive)
    if isinstance(first, OnnxSpec) and isinstance(second, OnnxSpec) and first.data == second.data:
        return "they are copies of one file"
    return None


def _kinship_of_checkpoints(first: CheckpointSpec, second: CheckpointSpec) -> str | None:
    if first.run is not None and first.run == second.run:
        return f"they come from one run. {_ONE_RUN}"
    training, other = first.checkpoint.training, second.checkpoint.training
    has_same_start = training.get("init", {}).get("sha256") == other.get("init", {}).get("sha256")
    if "seed" in training and training["seed"] == other.get("seed") and has_same_start:
        return f"they share the seed {training['seed']}. {_ONE_SEED}, as with --seed"
    weights, other_weights = first.checkpoint.weights, second.checkpoint.weights
    if all(np.array_equal(weights[name], other_weights.get(name, ())) for name in weights):
        return "they have the same weights"
    return None


def _kinship_of_zips(first: Archive, second: Archive) -> str | None:
    if first.weights == second.weights:
        return "they have the same weights"
    if first.steps and _agree_on("start_time", first, second):  # In nanoseconds.
        return f"they come from one call of learn(). {_ONE_RUN}"
    if not _agree_on("seed", first, second):
        return None
    if (seed := first.attributes.get("seed")) is not None:
        return f"they share the seed {seed}. {_ONE_RUN}. {_ONE_SEED}"
    if _differ_in_length(first, second):
        return f"they have no seed and have learned for different lengths, as stages of one run do. {_ONE_RUN}"
    return None


def _differ_in_length(first: Archive, second: Archive) -> bool:
    """A loop of learn() and save() leaves no other trace than that its later zips have learned more."""
    if not _agree_on("_total_timesteps", first, second):
        return True
    if first.attributes.get("target_kl") is not None:  # It stops early, so separate runs differ in their updates too.
        return False
    return _agree_on("num_timesteps", first, second) and not _agree_on("_n_updates", first, second)


def _agree_on(attribute: str, first: Archive, second: Archive) -> bool:
    return bool(first.attributes.get(attribute) == second.attributes.get(attribute))
