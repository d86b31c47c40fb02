"""The registered games, and finding one by name. Nothing here loads compiled code."""

from __future__ import annotations

import re
from typing import Any

from fourfold.core.errors import FourfoldError, unknown
from fourfold.core.game import Game

GAMES: dict[str, type[Game]] = {}


def find_game(game: Game | str, /, **options: Any) -> Game:
    """Return the game named `quarto` or `uno-quatro` (`uno_quatro`, or pinned as `uno-quatro-v0`), with options."""
    if isinstance(game, Game):
        return type(game)(**{**game.options, **options}) if options else game
    spelling = re.sub(r"[_ ]", "-", game.strip().lower()) if isinstance(game, str) else ""
    pinned = re.fullmatch(r"(.*)-v([0-9]{1,6})", spelling)
    kind = GAMES.get(pinned[1] if pinned else spelling)
    if kind is None:
        raise unknown("game", game, GAMES)
    if pinned and int(pinned[2]) != kind.version:
        raise FourfoldError(f"this fourfold has version {kind.version} of {kind.name}, not version {pinned[2]}")
    return kind(**options)
