"""Reads a Stable-Baselines3 zip without torch and without unpickling.

SB3 pickles every setting that JSON cannot hold, but writes each one's fields next to the pickle, as text. Those, and
the literals that a pickle lists, are all that is read here.
"""

import base64
import io
import json
import pickletools
import re
import zipfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from fourfold.core import Array, Game, find_game, limits
from fourfold.core.encodings import SPACE_TAG, Encoder, encoder_of_shape
from fourfold.core.errors import FourfoldError, error_text, prefixed_errors, quoted
from fourfold.core.registry import all_games
from fourfold_lab.models.checkpoints import playable

_OWN_POLICIES = (
    ("fourfold_lab.learn.policy", "NetworkPolicy"),
    ("fourfold_lab.adapters.sb3_policy", "NetworkPolicy"),
    ("fourfold_lab.adapters.sb3_policy", "BoardPolicy"),
)
_MAX_SETTINGS_BYTES = 2**28


@dataclass(frozen=True)
class Archive:
    path: Path
    #: The model's attributes, as JSON has them.
    settings: dict[str, Any]
    #: The policy's weights, in torch's format.
    weights: bytes

    @classmethod
    def unpack(cls, path: Path, data: bytes) -> Self:
        with prefixed_errors(f"cannot load the SB3 zip {path}"):
            try:
                with zipfile.ZipFile(io.BytesIO(data)) as outer:
                    settings = json.loads(_member(outer, "data", _MAX_SETTINGS_BYTES))
                    weights = _member(outer, "policy.pth", limits.MAX_CHECKPOINT_BYTES)
                with zipfile.ZipFile(io.BytesIO(weights)) as inner:  # torch's format is a zip as well.
                    _check_size("policy.pth", inner.infolist(), limits.MAX_CHECKPOINT_BYTES)
            except FourfoldError:
                raise
            except Exception as error:  # zipfile and its decompressors have no common error.
                raise FourfoldError(f"it is not a zip, or is cut short or damaged ({error_text(error)})") from None
            if not isinstance(settings, dict):
                raise FourfoldError("its settings are damaged")
        return cls(path, settings, weights)

    def named_in_errors(self) -> AbstractContextManager[None]:
        return prefixed_errors(f"cannot load the SB3 zip {self.path}")

    def setting(self, name: str) -> dict[str, Any]:
        if not isinstance(value := self.settings.get(name), dict):
            raise FourfoldError(f"it has no valid {name}")
        return value

    def literals(self, name: str) -> list[Any]:
        """List the texts and bytes in a setting's pickle, which is only scanned."""
        try:
            operations = pickletools.genops(base64.b64decode(self.setting(name)[":serialized:"]))
            return [value for _, value, _ in operations if isinstance(value, str | bytes | bytearray)]
        except (KeyError, TypeError, ValueError, OverflowError, MemoryError):
            return []

    def playable(self, game: Game | str | None) -> Game:
        """Return the game to play. Unless the policy is fourfold's own, it may have another number of players."""
        own = self._trained_on()
        if not self.is_ours():
            players = game.players if isinstance(game, Game) and game.id == own.id else self._players(own)
            own = find_game(own, players=players) if players and players != own.players else own
        return playable(own, game, "it")

    def is_ours(self) -> bool:
        """Tell whether the policy is one of fourfold's networks."""
        return tuple(self.literals("policy_class")) in _OWN_POLICIES

    def uses_masks(self) -> bool:
        """Tell whether MaskablePPO trained it."""
        buffer, policy = str(self.settings.get("rollout_buffer_class")), str(self.literals("policy_class"))
        return "Maskable" in buffer or "maskable" in policy

    def knows_players(self) -> bool:
        own = self._trained_on()
        return self.is_ours() or "players" not in own.declared() or self._players(own) is not None

    def is_normalised(self) -> bool | None:
        """Tell whether VecNormalize changed the observations that it learned from. None if it does not show."""
        if self.is_ours():
            return False
        seen, has_original = self.observations("_last_obs"), self.settings.get("_last_original_obs") is not None
        if not has_original:
            return None if seen is None and not self.settings.get("num_timesteps") else False
        if seen is not None and (
            str(seen.dtype) != self.setting("observation_space").get("dtype") or not self.is_raw(seen)
        ):
            return True
        if seen is not None and self.encoder.name != "lookahead":  # Only that form can look raw once it is normalised.
            return False
        return None if "exploration_rate" in self.settings else True  # DQN stores `_last_original_obs` always.

    def is_transformed(self, game: Game) -> bool:
        """Tell whether a wrapper other than VecNormalize changed its observations."""
        seen = self.observations("_last_obs" if self.is_normalised() is False else "_last_original_obs")
        if seen is not None:
            return not any(Encoder(each, self.encoder.name).could_give(seen) for each in (self.playable(None), game))
        # SB3 writes the bounds as NumPy prints them, with the middle of a long array left out.
        space = self.setting("observation_space")
        low, high = (re.findall(r"-?inf|-?\d[\d.e+-]*", str(space.get(end))) for end in ("low", "high"))
        return set(map(float, low)) != {self.encoder.low} or not set(map(float, high)) <= set(self.encoder.high.flat)

    def _trained_on(self) -> Game:
        fitting, space = self.encoder.game, self.setting("observation_space")
        if self.is_ours() and "game" in (arguments := self.setting("policy_kwargs")):
            space = {SPACE_TAG: json.dumps({"id": arguments["game"], "options": arguments.get("options")})}
        return tagged_game(space) or fitting

    @cached_property
    def encoder(self) -> Encoder:
        """The form of observation that it reads, for the game that its spaces fit, with default options."""
        shape, actions = self.setting("observation_space").get("_shape"), self.setting("action_space")
        for game in (kind() for kind in all_games().values()):
            has_its_actions = (str(actions.get("n")), str(actions.get("start", 0))) == (str(game.action_count), "0")
            if has_its_actions and (encoder := encoder_of_shape(game, shape)):
                return encoder
        raise FourfoldError(
            f"it was not trained on one of fourfold's Gymnasium ids as they come: its observations have shape "
            f"{quoted(shape)}, and its number of actions is {quoted(actions.get('n'))}"
        )

    def _players(self, game: Game) -> int | None:
        """Read the number of players from a stored observation. The space's tag can be stale after `load(env=)`."""
        if self.encoder.name == "lookahead":  # It does not show the number, so the tag is all that there is.
            return game.players if SPACE_TAG in self.setting("observation_space") else None
        for name in ("_last_obs", "_last_original_obs") if "players" in game.declared() else ():
            if (seen := self.observations(name)) is not None and self.is_raw(seen):
                players = game.views(np.asarray(self.encoder.flat(seen))[0]).get("players")
                if players is not None and players[0] >= 2:
                    return int(players[0])
        return None

    def is_raw(self, rows: Array) -> bool:
        is_whole = bool(((rows >= 0) & (rows == rows.round())).all())
        return self.encoder.could_give(rows) if self.encoder.name == "lookahead" else is_whole

    def observations(self, name: str) -> Array | None:
        """Return the rows of a pickled array of observations."""
        literals, size = self.literals(name), self.encoder.high.size
        kind = next((value for value in literals if value in ("i1", "u1", "i2", "i4", "i8", "f2", "f4", "f8")), None)
        for value in literals if kind else ():
            if not isinstance(value, str) and (rows := len(value) // (size * np.dtype(kind).itemsize)):
                return np.frombuffer(value, kind, rows * size).reshape(rows, size)
        return None


def tagged_game(space: object) -> Game | None:
    """Return the game that an observation space names. A zip holds the space as a dict of its attributes."""
    try:
        named = json.loads(str(space[SPACE_TAG] if isinstance(space, dict) else getattr(space, SPACE_TAG, None)))
        return find_game(named["id"], **named["options"])
    except (json.JSONDecodeError, RecursionError, KeyError, TypeError):
        return None


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise FourfoldError(f"it holds no {name!r}, so a model's save() did not write it")
    member = archive.getinfo(name)
    _check_size(name, [member], limit)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds only these.
        raise FourfoldError(f"its {name!r} is compressed in an unusual way; use the zip as SB3 saved it")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _check_size(name: str, members: list[zipfile.ZipInfo], limit: int) -> None:
    if (size := sum(member.file_size for member in members)) > limit:
        raise FourfoldError(f"its {name!r} unpacks to {size // 2**20:,} MB, over the limit of {limit // 2**20:,} MB")
