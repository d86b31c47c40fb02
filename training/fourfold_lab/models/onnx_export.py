"""Writes a torch model as ONNX, and checks the result against the original."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.distributions import Distribution

from fourfold.agents.settling import settle_game
from fourfold.agents.specs import AgentLike, parse_agent
from fourfold.core import AnyPath, Array, Game, LoadOptions
from fourfold.core.errors import FourfoldError, error_text, require_extra
from fourfold_lab.files import check_outputs, write_whole
from fourfold_lab.models.checkpoints import game_metadata
from fourfold_lab.models.load_options import check_load_options
from fourfold_lab.models.network_agent import NetworkAgent, sample_positions
from fourfold_lab.models.networks import SymmetricNetwork, answers_agree, in_eval_mode
from fourfold_lab.models.origins import origin_of
from fourfold_lab.models.sb3_recurrent import RecurrentPlayers
from fourfold_lab.models.sb3_zip import ZipNetwork
from fourfold_lab.models.scores_agent import ScoresAgent, model_agent
from fourfold_lab.models.symmetric import NumpySymmetricNetwork

CHECKED_POSITIONS = 512


def export(
    agent: AgentLike,
    path: AnyPath,
    game: Game | str | None = None,
    *,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    **options: Any,
) -> None:
    """Write an agent as ONNX, unless the export answers differently.

    Args:
        agent: A checkpoint, a run folder, an SB3 zip or an SB3 model.
        path: The file to write, whose name ends in .onnx.
        game: A `Game` or its name. A model's file knows its own.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        **options: The game's options, such as `players=3`.
    """
    path = Path(path).absolute()
    loading = LoadOptions(trust_code=trust_code, vecnormalize=vecnormalize)
    if path.suffix.lower() != ".onnx":
        raise FourfoldError(f"the file's name must end in .onnx, unlike {path}")
    require_extra("onnx", "onnx", "onnxruntime", "onnxscript")
    from fourfold_lab.models.onnx_models import FORMAT, FORMAT_VERSION, OUTPUTS, SCORES_OUTPUTS, OnnxModel

    check_outputs(onnx=path)
    spec = parse_agent(agent, loading)
    check_load_options(loading, [spec])
    name, game = spec.label, settle_game([spec], game, options)
    original = spec.build(game, 0)
    if isinstance(original, RecurrentPlayers):
        raise FourfoldError(
            f"{name} is recurrent, and an ONNX agent is shown one position at a time, with no memory. "
            "It plays as it is, wherever an agent is named"
        )
    module = original.network if isinstance(original, NetworkAgent) else None
    if isinstance(module, SymmetricNetwork | NumpySymmetricNetwork):
        raise FourfoldError(
            f"{name} reads features that fourfold's compiled code computes, which ONNX cannot hold. It plays without "
            "torch as it is; to export a network, train one with --network board"
        )
    if not isinstance(original, NetworkAgent) or not isinstance(module, torch.nn.Module):
        raise FourfoldError(f"{name} is no torch network; name a checkpoint, a run folder or an SB3 zip")

    observations, masks = sample_positions(game, CHECKED_POSITIONS)
    shown = module.encoder(observations) if isinstance(module, ZipNetwork) else observations
    bounding = original.bounding if isinstance(original, ScoresAgent) else None
    outputs = SCORES_OUTPUTS if bounding else OUTPUTS
    with in_eval_mode(module):
        model = _traced(name, module, outputs, torch.tensor(shown[1::64]).float(), torch.tensor(masks[1::64]))
    about = {"format": FORMAT, "format_version": str(FORMAT_VERSION), "uses_masks": json.dumps(original.uses_masks)}
    if bounding:
        about["scores"] = bounding
    if origin := origin_of(spec):
        about["origin"] = origin.to_json()
    for key, value in (about | game_metadata(game)).items():
        model.metadata_props.add(key=key, value=value)
    data = model.SerializeToString()

    exported = model_agent(OnnxModel(path, game, data), bounding, seed=0, sample=False, uses_masks=True)
    if not _answer_alike(exported, original, observations, masks):
        raise FourfoldError(f"as ONNX, {name} answers differently from the original, so {path} is not written")
    write_whole(path, data)


def _answer_alike(exported: NetworkAgent, original: NetworkAgent, observations: Array, masks: Array) -> bool:
    priors, values = exported.evaluate(observations, masks)
    own_priors, own_values = original.evaluate(observations, masks)
    acting_values = np.reshape(own_values, (len(masks), -1))[:, 0]
    if not (answers_agree(priors, own_priors) and answers_agree(values, acting_values)):
        return False
    if not isinstance(original, ScoresAgent):
        return True
    # Scores tie at their bounds, which the priors do not show.
    return np.array_equal(exported.act(observations, masks), original.act(observations, masks))


def _traced(name: str, module: torch.nn.Module, outputs: tuple[str, ...], *example: torch.Tensor) -> Any:
    from fourfold_lab.models.onnx_models import INPUTS

    rows = {0: torch.export.Dim.DYNAMIC}
    level = logging.root.manager.disable
    try:
        logging.disable(logging.WARNING)  # The exporter remarks on every library that it does not find.
        # torch's distributions, which SB3's policies make, check their arguments in a way that no graph can hold.
        with warnings.catch_warnings(action="ignore"), mock.patch.object(Distribution, "_validate_args", False):
            program = torch.onnx.export(
                module,
                example,
                input_names=INPUTS,
                output_names=outputs,
                dynamic_shapes=(rows, rows),
                dynamo=True,
                verbose=False,
            )
    except Exception as error:
        raise FourfoldError(f"torch cannot write {name} as ONNX ({error_text(error.__cause__ or error)})") from error
    finally:
        logging.disable(level)
    assert program is not None
    model = program.model_proto
    # The exporter notes each node's stack trace, which holds the paths of this machine.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        del part.metadata_props[:]
    return model
