"""Refuses load options that the given agents cannot use."""

from collections.abc import Sequence

from fourfold.agents.specs import AgentSpec, refuse_unused
from fourfold.core import LoadOptions
from fourfold.core.errors import FourfoldError
from fourfold_lab.models.model_specs import ZipSpec


def check_load_options(options: LoadOptions, specs: Sequence[AgentSpec]) -> None:
    normalised = [spec for spec in specs if isinstance(spec, ZipSpec) and spec.scaling and spec.uses("vecnormalize")]
    takers = {spec.path or id(spec): spec.name for spec in normalised}
    if len(takers) > 1:
        raise FourfoldError(
            f"{' and '.join(takers.values())} may each need statistics of their own, and --vecnormalize takes "
            "one file; join each with its own: fourfold export MODEL.zip MODEL.onnx --vecnormalize FILE --trust-code"
        )
    refuse_unused(options, specs)
