"""An ONNX file as a model. It runs without torch, runs no code of the file's, and reads no other file."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fourfold.core import Array, Game, find_game
from fourfold.core.encodings import Encoder, encoder_of_shape
from fourfold.core.errors import FourfoldError, error_text, failing_as, prefixed_errors, quoted
from fourfold_lab.models.checkpoints import game_in, playable
from fourfold_lab.models.network_agent import NetworkAgent, sample_positions
from fourfold_lab.models.scores_agent import CLIPPED, SQUASHED

# ONNX Runtime reports to its maker unless this is set before it starts.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message

FORMAT, FORMAT_VERSION = "fourfold-onnx", 2
#: Version 1 is the same, without `origin` and `scores`.
_READABLE_VERSIONS = ("1", "2")
INPUTS, OUTPUTS = ("observation", "action_mask"), ("logits", "value")
#: A model that was trained on scores gives those as its logits, and the Gaussian that it drew them from.
SCORES_OUTPUTS = (*OUTPUTS, "mean", "deviation")


class Metadata(NamedTuple):
    #: None unless fourfold wrote the file.
    game: Game | None
    #: Whether the model was trained with masks.
    uses_masks: bool
    #: The `Origin` of the model that was exported, as JSON, if it had one.
    origin: str | None
    #: How its scores are kept within their bounds. None if it gives none.
    bounding: str | None


class OnnxModel:
    """Pickles with its bytes, so that it can go to a worker."""

    def __init__(self, path: Path, game: Game | str | None, data: bytes) -> None:
        self._path, self._data = path, data
        metadata = read_metadata(path, data)
        self.uses_masks = metadata.uses_masks
        self.bounding = metadata.bounding
        self._outputs = SCORES_OUTPUTS if self.bounding else OUTPUTS
        with prefixed_errors(f"cannot load the ONNX file {path}"):
            if metadata.game:
                game = playable(metadata.game, game, "it")
            if game is None:
                raise FourfoldError("it does not say which game it plays; give --game")
            self.game = find_game(game)
            self._session = _session(self._data)
            self._inputs = [each.name for each in self._session.get_inputs()]
            outputs = [each.name for each in self._session.get_outputs()]
            # An exporter drops an input that the model does not read, so the mask may be missing.
            if INPUTS[0] not in self._inputs or set(self._inputs) - set(INPUTS) or set(self._outputs) - set(outputs):
                found = f"{quoted(self._inputs)} to {quoted(outputs)}"
                raise FourfoldError(f"it must map {INPUTS} to {self._outputs}, not {found}")
            shape = self._session.get_inputs()[self._inputs.index(INPUTS[0])].shape[1:]
            self._encoder = encoder_of_shape(self.game, shape) or Encoder(self.game, "flat")
            for count in (1, 3):
                NetworkAgent(self).act(*sample_positions(self.game, count))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self.game, self._data)

    def predict(self, observations: Array, masks: Array) -> tuple[Array, ...]:
        given = dict(zip(INPUTS, (self._encoder.checked(observations).astype(np.float32), masks), strict=True))
        inputs = {name: given[name] for name in self._inputs}
        try:
            logits, values, *gaussian = self._session.run(list(self._outputs), inputs)
        except Exception as error:  # ONNX Runtime's errors have no common class.
            raise FourfoldError(
                f"it must run on float32 observations [n, {observations.shape[1]}] and bool masks "
                f"[n, {masks.shape[1]}], for any n ({error_text(error)})"
            ) from None
        found = [f"{np.asarray(part).dtype} {list(np.shape(part))}" for part in (logits, values)]
        are_floats = all(np.asarray(part).dtype.kind == "f" for part in (logits, values))
        fit = np.shape(logits) == masks.shape and np.shape(values) in ((len(masks),), (len(masks), 1))
        if not (are_floats and fit):
            raise FourfoldError(f"it must give float logits {list(masks.shape)} and values [{len(masks)}], not {found}")
        if any(np.shape(part) != masks.shape for part in gaussian):
            raise FourfoldError(f"it must give means and deviations {list(masks.shape)}")
        return logits, values.reshape(-1), *gaussian


def read_metadata(path: Path, data: bytes) -> Metadata:
    with prefixed_errors(f"cannot load the ONNX file {path}"):
        try:
            model = onnx.ModelProto.FromString(data)
        except DecodeError:
            raise FourfoldError("it is not ONNX, or is cut short or damaged") from None
        if _names_other_files(model):
            raise FourfoldError("it keeps data in other files; export it as one file, as with external_data=False")
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        uses_masks = metadata.get("uses_masks") != "false"
        if metadata.get("format") != FORMAT:
            return Metadata(game=None, uses_masks=uses_masks, origin=None, bounding=None)
        if metadata.get("format_version") not in _READABLE_VERSIONS:
            raise FourfoldError(f"this fourfold reads its metadata up to version {FORMAT_VERSION}; upgrade fourfold")
        bounding = metadata.get("scores")
        if bounding not in (None, CLIPPED, SQUASHED):
            raise FourfoldError(f"its scores must be {CLIPPED} or {SQUASHED}, not {quoted(bounding)}")
        return Metadata(game=game_in(metadata), uses_masks=uses_masks, origin=metadata.get("origin"), bounding=bounding)


def _names_other_files(part: Message) -> bool:
    """Look through all of a model: tensors also sit in attributes, subgraphs and functions."""
    if isinstance(part, onnx.TensorProto):
        return part.data_location == onnx.TensorProto.EXTERNAL or bool(part.external_data)
    if isinstance(part, onnx.NodeProto) and part.op_type == "EPContext":  # It names a compiled model.
        return True
    children = [value for field, value in part.ListFields() if field.message_type]
    items = (item for child in children for item in ([child] if isinstance(child, Message) else child))
    return any(map(_names_other_files, items))


def _session(data: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    # One thread rounds alike on every worker. Errors are raised, so they need not be logged too.
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.add_session_config_entry("session.load_model_format", "ONNX")
    with failing_as("ONNX Runtime refuses it:"):
        return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
