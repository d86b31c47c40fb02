"""Refuses load options that the given agents cannot use."""

from collections.abc import Sequence

from fourfold.agents.specs import AgentSpec, refuse_unused
from fourfold.core import LoadOptions
from fourfold.core.errors import FourfoldError
from fourfold_lab.models.model_specs import ZipSpec
from fourfold_lab.models.sb3_statistics import SEVERAL_MODELS


def check_load_options(options: LoadOptions, specs: Sequence[AgentSpec]) -> None:
    normalised = [spec for spec in specs if isinstance(spec, ZipSpec) and spec.scaling and spec.uses("vecnormalize")]
    takers = {_owner(spec): spec.name for spec in normalised}
    if len(takers) > 1:
        raise FourfoldError(
            f"{' and '.join(takers.values())} may each need statistics of their own, and --vecnormalize takes "
            f"one file. {SEVERAL_MODELS}"
        )
    refuse_unused(options, specs)


def _owner(spec: ZipSpec) -> object:
    """The zips of one run may share their statistics."""
    if spec.run:
        return spec.run.folder
    return spec.path or id(spec)
