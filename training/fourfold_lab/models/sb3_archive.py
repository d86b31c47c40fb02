"""Reads a Stable-Baselines3 zip without torch and without unpickling.

SB3 pickles every attribute that JSON cannot hold, but writes each one's fields next to the pickle, as text. Those, and
the literals that a pickle lists, are all that is read here.
"""

import base64
import io
import json
import pickletools
import zipfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fourfold.core import Array, limits
from fourfold.core.errors import FourfoldError, error_text, prefixed_errors

_OWN_POLICIES = (
    ("fourfold_lab.learn.policy", "NetworkPolicy"),
    ("fourfold_lab.adapters.sb3_policy", "NetworkPolicy"),
    ("fourfold_lab.adapters.sb3_policy", "BoardPolicy"),
)
_NUMBER_TYPES = ("i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8")
_MAX_ATTRIBUTES_BYTES = 2**28


@dataclass(frozen=True)
class Archive:
    #: What errors call it, such as "the SB3 zip model.zip".
    subject: str
    #: The model's attributes, as JSON has them.
    attributes: dict[str, Any]
    #: The policy's weights, in torch's format.
    weights: bytes

    @classmethod
    def unpack(cls, subject: str, data: bytes) -> Self:
        with prefixed_errors(f"cannot load {subject}"):
            try:
                with zipfile.ZipFile(io.BytesIO(data)) as outer:
                    attributes = json.loads(_member(outer, "data", _MAX_ATTRIBUTES_BYTES))
                    weights = _member(outer, "policy.pth", limits.MAX_CHECKPOINT_BYTES)
                with zipfile.ZipFile(io.BytesIO(weights)) as inner:  # torch's format is a zip as well.
                    _check_size("policy.pth", inner.infolist(), limits.MAX_CHECKPOINT_BYTES)
            except FourfoldError:
                raise
            except Exception as error:  # zipfile and its decompressors have no common error.
                raise FourfoldError(f"it is not a zip, or is cut short or damaged ({error_text(error)})") from None
            if not isinstance(attributes, dict):
                raise FourfoldError("its attributes are damaged")
        return cls(subject, attributes, weights)

    def named_in_errors(self) -> AbstractContextManager[None]:
        return prefixed_errors(f"cannot load {self.subject}")

    @property
    def steps(self) -> int:
        """How many steps the model has learned for, by its own count."""
        steps = self.attributes.get("num_timesteps")
        return steps if isinstance(steps, int) else 0

    @property
    def is_ours(self) -> bool:
        """Whether the policy is one of fourfold's networks."""
        return tuple(self.literals("policy_class")) in _OWN_POLICIES

    @property
    def is_off_policy(self) -> bool:
        """Whether it learns from a replay buffer, as DQN does."""
        return "buffer_size" in self.attributes

    @property
    def is_recurrent(self) -> bool:
        """Whether its policy has an LSTM, as RecurrentPPO's does."""
        return b"lstm_actor." in self.weights  # The name of a tensor.

    @property
    def uses_masks(self) -> bool:
        """Whether MaskablePPO trained it."""
        buffer, policy = str(self.attributes.get("rollout_buffer_class")), str(self.literals("policy_class"))
        return "Maskable" in buffer or "maskable" in policy

    def fields(self, name: str) -> dict[str, Any]:
        """Return the fields of an attribute that is a dict or an object."""
        if not isinstance(value := self.attributes.get(name), dict):
            raise FourfoldError(f"it has no valid {name}")
        return value

    def literals(self, name: str) -> list[Any]:
        """List the texts and bytes in an attribute's pickle, which is only scanned."""
        try:
            operations = pickletools.genops(base64.b64decode(self.fields(name)[":serialized:"]))
            return [value for _, value, _ in operations if isinstance(value, str | bytes | bytearray)]
        except (KeyError, TypeError, ValueError, OverflowError, MemoryError):
            return []

    def rows(self, name: str, size: int) -> Array | None:
        """Return an attribute that is a pickled array, as rows of `size` numbers. None if it is no such array."""
        literals = self.literals(name)
        number_type = next((value for value in literals if value in _NUMBER_TYPES), None)
        if number_type is None:
            return None
        row_bytes = size * np.dtype(number_type).itemsize
        for data in literals:
            if not isinstance(data, str) and len(data) >= row_bytes:
                count = len(data) // row_bytes
                return np.frombuffer(data, number_type, count * size).reshape(count, size)
        return None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise FourfoldError(f"it holds no {name!r}, so an SB3 model's save() did not write it")
    member = archive.getinfo(name)
    _check_size(name, [member], limit)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds only these.
        raise FourfoldError(f"its {name!r} is compressed in an unusual way; use the zip as SB3 saved it")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _check_size(name: str, members: list[zipfile.ZipInfo], limit: int) -> None:
    if (size := sum(member.file_size for member in members)) > limit:
        raise FourfoldError(f"its {name!r} unpacks to {size // 2**20:,} MB, over the limit of {limit // 2**20:,} MB")
