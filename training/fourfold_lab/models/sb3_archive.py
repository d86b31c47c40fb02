"""Reads a Stable-Baselines3 zip without torch and without unpickling.

SB3 pickles every setting that JSON cannot hold, but writes each one's fields next to the pickle, as text. Those, and
the literals that a pickle lists, are all that is read here.
"""

from __future__ import annotations

import base64
import io
import json
import pickletools
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fourfold.agents.checks import error_text
from fourfold.core.errors import FourfoldError, shown
from fourfold.core.game import Game
from fourfold.core.limits import MAX_CHECKPOINT_BYTES
from fourfold.core.registry import GAMES, find_game
from fourfold_lab.files import read_bytes

_MAX_SETTINGS_BYTES = 2**28


@dataclass(frozen=True)
class Archive:
    #: The model's attributes, as JSON has them.
    settings: dict[str, Any]
    #: The policy's weights, in torch's format.
    weights: bytes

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

    def playable(self, game: Game | None) -> Game:
        """Return the game to play: `game` if the spaces fit it, and without one, the game that they do fit."""
        shape, actions = self.setting("observation_space").get("_shape"), self.setting("action_space")
        for kind in GAMES.values():
            sizes = (shape, str(actions.get("n")), str(actions.get("start", 0)))
            if sizes == ([kind.observation_size], str(kind.action_count), "0"):
                if game is not None and game.name != kind.name:
                    raise FourfoldError(f"it is for {kind().id}, not {game.id}")
                return game or self._with_players(kind())
        raise FourfoldError(
            f"it was not trained on one of fourfold's Gymnasium ids as they come: its observations have shape "
            f"{shown(shape)}, and its number of actions is {shown(actions.get('n'))}"
        )

    def _with_players(self, game: Game) -> Game:
        """The spaces do not tell the number of players, but the last observation of training does."""
        for value in self.literals("_last_obs") if "players" in game.declared() else ():
            if not isinstance(value, str) and value and len(value) % game.observation_size == 0:
                observation = np.frombuffer(value, np.int8, game.observation_size)
                if ((observation >= 0) & (observation <= game.observation_high())).all():
                    return find_game(game, players=max(2, int(game.views(observation)["players"][0])))
        return game


@contextmanager
def opened_zip(path: Path) -> Iterator[Archive]:
    """Give the archive. Errors raised in the block name the file."""
    data = read_bytes(path, "SB3 zip", MAX_CHECKPOINT_BYTES)
    try:
        yield _parse(data)
    except FourfoldError as error:
        raise type(error)(f"cannot load the SB3 zip {path}: {error}") from error.__cause__


def zip_game(path: Path) -> Game:
    with opened_zip(path) as archive:
        return archive.playable(None)


def _parse(data: bytes) -> Archive:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as outer:
            settings = json.loads(_member(outer, "data", _MAX_SETTINGS_BYTES))
            weights = _member(outer, "policy.pth", MAX_CHECKPOINT_BYTES)
        with zipfile.ZipFile(io.BytesIO(weights)) as inner:  # torch's format is a zip as well.
            _check_size("policy.pth", sum(member.file_size for member in inner.infolist()), MAX_CHECKPOINT_BYTES)
    except FourfoldError:
        raise
    except Exception as error:  # zipfile and its decompressors have no common error.
        raise FourfoldError(f"it is not a zip, or is cut short or damaged ({error_text(error)})") from None
    if not isinstance(settings, dict):
        raise FourfoldError("its settings are damaged")
    return Archive(settings, weights)


def _member(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    if name not in archive.namelist():
        raise FourfoldError(f"it holds no {name!r}, so a model's save() did not write it")
    member = archive.getinfo(name)
    _check_size(name, member.file_size, limit)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile bounds only these.
        raise FourfoldError(f"its {name!r} is compressed in an unusual way; use the zip as SB3 saved it")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise FourfoldError(f"its {name!r} unpacks to {size // 2**20:,} MB, over the limit of {limit // 2**20:,} MB")
