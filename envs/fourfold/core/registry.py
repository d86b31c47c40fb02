"""Registering games, and finding one by name. Nothing here loads compiled code."""

import functools
import inspect
import json
import re
from importlib.metadata import entry_points
from typing import Any, TypeVar

import gymnasium
import pettingzoo

from fourfold.core.errors import FourfoldError, prefixed_errors, quoted, unknown, warn, whole_number
from fourfold.core.game import GAMES, Game
from fourfold.core.limits import MAX_ACTIONS, MAX_OBSERVATION, MAX_PLAYERS
from fourfold.core.spaces import SPACE_TAG

__all__ = ["GAMES", "all_games", "find_game", "register", "tagged_game"]

Kind = TypeVar("Kind", bound=type[Game])

#: The interfaces take these beside a game's options.
_KEYWORDS = {
    "game",
    "opponent",
    "seat",
    "seed",
    "size",
    "num_envs",
    "positions",
    "render_mode",
    "on_illegal",
    "observation",
    "random_openings",
}


def register(game: Kind) -> Kind:
    """Make a game known everywhere that a game is named. It works as a decorator too.

    Args:
        game: A subclass of `Game`.
    """
    if not (isinstance(game, type) and issubclass(game, Game)):
        raise FourfoldError(f"register takes a subclass of fourfold.Game, not {quoted(game)}")
    with prefixed_errors(f"cannot register {game.__name__}"):
        _check_limits(game)
        _check_name(game)
    GAMES[game.name] = game
    pinned = f"{game.name}-v{game.version}"
    gymnasium_id = f"fourfold/{game.gymnasium_name}-v{game.version}"
    if gymnasium_id in gymnasium.registry:
        return game
    gymnasium.register(
        gymnasium_id,
        entry_point="fourfold.interfaces.gymnasium:VersusEnv",
        vector_entry_point="fourfold.interfaces.vector:VersusVectorEnv",
        kwargs={"game": pinned},
    )
    if hasattr(pettingzoo, "register"):  # Older PettingZoo has no registry.
        pettingzoo.register("aec", f"fourfold/{pinned}", "fourfold.interfaces.aec:TurnEnv", kwargs={"game": pinned})
    return game


def _check_name(game: type[Game]) -> None:
    if not isinstance(game.name, str) or not re.fullmatch(r"[a-z][a-z0-9]*(-(?!v[0-9]+$)[a-z0-9]+)*", game.name):
        raise FourfoldError(f"its name must be lower-case words joined by '-', not {quoted(game.name)}")
    for other in GAMES.values():
        if _is_same_class(game, other):
            continue
        for name in ("name", "gymnasium_name"):
            if getattr(game, name) == getattr(other, name):
                raise FourfoldError(
                    f"the {name} {getattr(game, name)!r} is taken by {other.__module__}.{other.__name__}"
                )


def _is_same_class(game: type[Game], other: type[Game]) -> bool:
    """A user's class comes again, as another object, when its file is reloaded or is both run and imported."""
    if game is other:
        return True
    modules = {game.__module__, other.__module__} - {"__main__", "__mp_main__"}
    is_ours = any(module.startswith("fourfold.games") for module in modules)
    return game.__qualname__ == other.__qualname__ and len(modules) < 2 and not is_ours


@functools.cache
def _check_limits(game: type[Game]) -> None:
    """Check all that shared code, much of it compiled, takes on trust."""
    needed = ["name", "action_count", "fields", "state_dtype"]
    if game.rules is Game.rules:
        needed += ["start", "apply", "observe", "restore"]
        if not game.perfect_information:
            needed.append("resample")
        if game.lookahead_size:
            needed.append("lookahead")
    missing = [name for name in needed if not hasattr(game, name)] + sorted(game.__abstractmethods__)
    if missing:
        raise FourfoldError(f"it lacks {', '.join(missing).replace('state_dtype', 'state_fields')}")
    whole_number("version", game.version, 0, 999_999)
    whole_number("action_count", game.action_count, 1, MAX_ACTIONS)
    whole_number("max_legal", game.max_legal, 1, game.action_count)
    whole_number("the size of an observation", game.observation_size, 1, MAX_OBSERVATION)
    if game.action_count * game.lookahead_size == game.observation_size:
        raise FourfoldError("its lookahead and flat observations must differ in size, which tells what a model reads")
    if game.board_shape and game.board_shape not in {field.shape[-2:] for field in game.fields if len(field.shape) > 1}:
        raise FourfoldError("board_shape must be a tuple of rows and columns, with which some field's shape ends")
    for field in game.fields:
        whole_number(f"the highest value of field {field.name}", field.high, 1, 127)
    for count in getattr(game.players, "allowed", [game.players]):
        whole_number("players", count, 2, MAX_PLAYERS)
        if count > 2 and game.perfect_information:
            raise FourfoldError("perfect_information is for games of two players")
    for name, (kind, *_) in (game.state_dtype.fields or {}).items():
        if kind.base.kind not in "biuf":
            raise FourfoldError(f"the state field {name} must hold numbers, not {kind.base}")
    taken = _KEYWORDS & set(game.declared())
    if taken:
        raise FourfoldError(f"an option cannot be named {min(taken)}, which the environments use")


@functools.cache
def _plugin_faults() -> list[str]:
    """Register the games in the entry point group `fourfold.games`, once, and say which could not be loaded."""
    faults = []
    for plugin in entry_points(group="fourfold.games"):
        try:
            found = plugin.load()
            if not inspect.ismodule(found):  # A module registers its games itself.
                register(found)
        except (Exception, SystemExit) as error:
            faults.append(f"The game plug-in {plugin.name} ({plugin.value}) failed to load: {error!r}")
            warn(faults[-1])
    return faults


def all_games() -> dict[str, type[Game]]:
    """Return the games by name, those of installed plug-ins too."""
    _plugin_faults()
    return GAMES


def find_game(game: Game | str, /, **options: Any) -> Game:
    """Return a game with some of its options changed.

    Args:
        game: A `Game`, or a name: `quarto`, `uno-quatro`, or one that pins a version, as `uno-quatro-v0` does.
        **options: The options to change, such as `players=3`.
    """
    if isinstance(game, Game):
        _check_limits(type(game))  # It may never have been registered.
        return type(game)(**{**game.options, **options}) if options else game
    spelling = re.sub(r"[_ ]", "-", game.strip().lower()) if isinstance(game, str) else ""
    pinned = re.fullmatch(r"(.*)-v([0-9]{1,6})", spelling)
    name = pinned[1] if pinned else spelling
    kind = GAMES.get(name) or all_games().get(name)
    if kind is None:
        for other in GAMES.values():
            if name.endswith(f"fourfold/{other.gymnasium_name.lower()}"):
                raise FourfoldError(f"{quoted(game)} is an id for gymnasium.make; here, name the game {other.name!r}")
        raise FourfoldError(" ".join([str(unknown("game", game, GAMES)), *_plugin_faults()]))
    if pinned and int(pinned[2]) != kind.version:
        raise FourfoldError(f"this fourfold has version {kind.version} of {kind.name}, not version {pinned[2]}")
    return kind(**options)


def tagged_game(space: object) -> Game | None:
    """Return the game that a space names, without its limits. A zip holds the space as a dict of its attributes."""
    tag = space.get(SPACE_TAG) if isinstance(space, dict) else getattr(space, SPACE_TAG, None)
    try:
        named = json.loads(str(tag))
        return find_game(named["id"], **named["options"]).without_limits()
    except (json.JSONDecodeError, RecursionError, KeyError, TypeError):
        return None
