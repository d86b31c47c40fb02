"""Checks that the members of a group in `compare` are what its interval takes them for: finished runs of their own."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path

from fourfold.agents.specs import AgentSpec
from fourfold.core.errors import FourfoldError, quoted, warn
from fourfold_lab.models import run_layout as layout
from fourfold_lab.models.model_specs import CheckpointSpec, ZipSpec
from fourfold_lab.models.origins import SB3, Origin, origin_of

_FINISH = (
    f"Finish it with `fourfold train --resume`, leave it out, or name the same step in every run's {layout.KEPT} folder"
)
_FINISH_SB3 = "Leave it out, or name one zip of each run in place of its folder"
_ONE_RUN = "Name one checkpoint of each run"
_OWN_SEED = "Train each run with a seed of its own, as with --seed"
_OWN_SB3_SEED = (
    "Give each run a seed of its own, as seed=N to the model or to load(), since a zip does not show set_random_seed()"
)


def require_separate_seeds(groups: Mapping[str, Sequence[AgentSpec]]) -> None:
    for name, members in groups.items():
        if len(members) > 1:
            _require_seeds(name, members)
    for (name, members), (other_name, others) in itertools.combinations(groups.items(), 2):
        if _run_folders(members) & _run_folders(others):
            warn(f"A run is in both {name} and {other_name}, so the interval of their difference is on the wide side.")


def _run_folders(members: Sequence[AgentSpec]) -> set[Path]:
    ours = {member.run for member in members if isinstance(member, CheckpointSpec) and member.run}
    return ours | {member.run.folder.resolve() for member in members if isinstance(member, ZipSpec) and member.run}


def _require_seeds(group: str, members: Sequence[AgentSpec]) -> None:
    models = [(member, origin) for member in members if (origin := origin_of(member))]
    for (first, first_origin), (second, second_origin) in itertools.combinations(models, 2):
        cause = _kinship(first_origin, second_origin)
        if _run_folders([first]) & _run_folders([second]):
            cause = f"they come from one run. {_ONE_RUN}"
        if cause:
            raise FourfoldError(f"{first.label} and {second.label} are not two seeds of {group}: {cause}")
    for member, origin in models:
        if origin.unfinished_at is not None:
            raise FourfoldError(
                f"{member.label} is an unfinished run, at step {quoted(origin.unfinished_at)}, and is no full seed. "
                f"{_FINISH_SB3 if origin.trainer == SB3 else _FINISH}"
            )
    # In a loop of learn(), each call finishes, so only the other runs show that one was stopped.
    runs = [member.run for member in members if isinstance(member, ZipSpec) and member.run]
    for run, other in itertools.permutations(runs, 2):
        if run.ends_before(other):
            raise FourfoldError(
                f"{run.folder} has learned less than {other.folder}, and is no full seed. {_FINISH_SB3}"
            )


def _kinship(first: Origin, second: Origin) -> str | None:
    """Say why two models are not from separate runs, if their origins show that."""
    if first.started is not None and first.started == second.started:
        return f"they come from one call of learn(). {_ONE_RUN}"
    if (first.trainer, first.seed, first.init) == (second.trainer, second.seed, second.init):
        if first.seed is not None:
            cure = _OWN_SB3_SEED if first.trainer == SB3 else _OWN_SEED
            return f"they share the seed {quoted(first.seed)}. {_ONE_RUN}. {cure}"
        if _differ_in_length(first, second):
            return f"they have no seed and have learned for different lengths, as stages of one run do. {_ONE_RUN}"
    if first.weights == second.weights:
        return "they have the same weights"
    return None


def _differ_in_length(first: Origin, second: Origin) -> bool:
    """A loop of learn() and save() leaves no other trace than that its later zips have learned more."""
    if first.planned_steps != second.planned_steps:
        return True
    if first.updates is None or second.updates is None:
        return False
    return first.steps == second.steps and first.updates != second.updates
