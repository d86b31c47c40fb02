"""Checks that the members of a group in `compare` are what its interval takes them for: finished runs of their own."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from fourfold.agents.specs import AgentSpec
from fourfold.core.errors import FourfoldError, warn
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.loading import CheckpointSpec, OnnxSpec, ZipSpec

_ONE_RUN = "Name one checkpoint of each run"
_ONE_SEED = "Train each run with a seed of its own"


def require_separate_seeds(groups: Mapping[str, Sequence[AgentSpec]]) -> None:
    for name, members in groups.items():
        for first, second in itertools.combinations(members, 2):
            if cause := _kinship(first, second):
                raise FourfoldError(f"{first.label} and {second.label} are not two seeds of {name}: {cause}")
        for member in members if len(members) > 1 else ():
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
        return _kinship_of_zips(first, second)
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


def _kinship_of_zips(first: ZipSpec, second: ZipSpec) -> str | None:
    attributes, other = first.archive.attributes, second.archive.attributes

    def agree_on(name: str) -> bool:
        return bool(attributes.get(name) == other.get(name))

    if first.archive.weights == second.archive.weights:
        return "they have the same weights"
    if first.archive.steps and agree_on("start_time"):  # In nanoseconds.
        return f"they come from one call of learn(). {_ONE_RUN}"
    if attributes.get("seed") is not None and agree_on("seed"):
        return f"they share the seed {attributes['seed']}. {_ONE_RUN}. {_ONE_SEED}"
    # A loop of learn() and save() leaves no other trace than that its later zips have learned more.
    has_fixed_updates = agree_on("num_timesteps") and attributes.get("target_kl") is None
    has_learned_more = not agree_on("_total_timesteps") or (has_fixed_updates and not agree_on("_n_updates"))
    if agree_on("seed") and has_learned_more:
        return f"they have no seed and have learned for different lengths, as stages of one run do. {_ONE_RUN}"
    return None
