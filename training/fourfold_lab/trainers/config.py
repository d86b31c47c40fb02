"""The registered trainers, and how keywords, flags, a TOML file and the tuned defaults make one set of settings."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fourfold.agents.specs import pinned, pretrained_version
from fourfold.core import Game, find_game, limits
from fourfold.core.errors import FourfoldError, one_of, prefixed_errors, unknown
from fourfold_lab.files import read_text
from fourfold_lab.models.architectures import tuned_settings
from fourfold_lab.trainers.alphazero import AlphaZeroSettings
from fourfold_lab.trainers.opponents import with_separate_weights
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.settings import AGENT_LISTS, Settings
from fourfold_lab.trainers.upgrades import with_todays_names

#: By their `algo`.
TRAINERS: dict[str, type[Settings]] = {
    PpoSettings.algo: PpoSettings,
    AlphaZeroSettings.algo: AlphaZeroSettings,
}


@dataclass(frozen=True)
class Source:
    """Settings and game options, as a TOML file, a stored run or the keywords gave them."""

    values: Mapping[str, Any]
    #: The TOML file, if they come from one.
    file: Path | None = None


@dataclass(frozen=True)
class Given:
    """What the sources say together, without any defaults."""

    trainer: type[Settings]
    game_options: dict[str, Any]
    #: Each is checked, and has the type that the trainer declares.
    settings: dict[str, Any]


def read_config(path: Path, game: Game) -> Source:
    """Read a TOML file of settings and game options. Tables only group them; case and dashes in names are free."""
    try:
        document = tomllib.loads(read_text(path, "settings file", limits.MAX_SETTINGS_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FourfoldError(f"the settings file {path} is not valid TOML: {error}") from None
    with prefixed_errors(f"in the settings file {path}"):
        values = _flattened(document)
        named = find_game(values.pop("game", game))
        if named.id != game.id:
            raise FourfoldError(f"it is for {named.id}, not {game.id}")
        return Source(with_separate_weights(values), file=path)


def _flattened(document: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, entry in document.items():
        table = entry if isinstance(entry, dict) else {key: entry}
        for spelling, value in table.items():
            name = spelling.strip().lower().replace("-", "_")
            if name in values:
                raise FourfoldError(f"{name} is set twice")
            values[name] = value
    return values


def read_sources(sources: Sequence[Source], game: Game, default_algo: str = PpoSettings.algo) -> Given:
    """Check the sources, and merge them. Later ones override earlier ones."""
    algo = default_algo
    for source in sources:
        algo = source.values.get("algo", algo)
    trainer = TRAINERS[one_of("algo", str(algo).strip().lower(), TRAINERS)]

    game_options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    for source in sources:
        if source.file is None:
            given = _checked(source.values, game, trainer)
        else:
            with prefixed_errors(f"in the settings file {source.file}"):
                given = _checked(with_todays_names(source.values, trainer.algo), game, trainer)
        game_options |= given.game_options
        settings = overlaid(settings, given.settings)
    return Given(trainer=trainer, game_options=game_options, settings=settings)


def _checked(values: Mapping[str, Any], game: Game, trainer: type[Settings]) -> Given:
    game_options = {}
    settings = {}
    for name, value in values.items():
        if name in trainer.declared():
            settings[name] = _integer_if_whole(value)
        elif name in game.declared():
            game_options[name] = value
        elif name != "algo":
            raise _not_a_setting(name, game, trainer)
    if "minutes" in settings and "steps" in settings:
        raise FourfoldError("give the budget as minutes or as steps, not both")
    return Given(trainer=trainer, game_options=game_options, settings=trainer.checked(settings))


def _integer_if_whole(value: Any) -> Any:
    """Let `steps = 1e6` count as an integer."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**63
    return int(value) if is_whole else value


def _not_a_setting(name: str, game: Game, trainer: type[Settings]) -> FourfoldError:
    for algo, other in TRAINERS.items():
        if name in other.declared():
            return FourfoldError(f"the setting {name} is for --algo {algo}, and this run uses {trainer.algo}")
    return unknown(f"setting or {game.name} option", name, ["algo", *trainer.declared(), *game.declared()])


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay settings over others. A budget in either unit replaces the one below."""
    settings = dict(base)
    if "minutes" in changes or "steps" in changes:
        settings.pop("minutes", None)
        settings.pop("steps", None)
    return settings | dict(changes)


def with_versions(settings: Mapping[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
    """Name a version wherever checked settings say just `pretrained`, so that a run keeps to the same weights.

    It is the version in the same place of the settings that the run stored `before`, or else the newest.
    """
    versioned = dict(settings)
    if settings.get("init"):
        versioned["init"] = pinned(settings["init"], pretrained_version(before.get("init", "")))
    for key in AGENT_LISTS:
        if key in settings:
            versioned[key] = _pinned_names(settings[key], before=before.get(key, ()))
    return versioned


def _pinned_names(names: Sequence[str], before: Sequence[str]) -> tuple[str, ...]:
    versions = {place: pretrained_version(name) for place, name in enumerate(before)}
    return tuple(pinned(name, versions.get(place)) for place, name in enumerate(names))


def complete_settings(game: Game, trainer: type[Settings], given: Mapping[str, Any]) -> Settings:
    """Fill in checked settings with the tuned defaults of the game and the network."""
    defaults = {"minutes": 1.0, "eval_against": given.get("against") or game.baselines}
    if "baselines" in trainer.declared() and "greedy" not in game.baselines:
        defaults["baselines"] = game.baselines
    network = given.get("network", trainer.declared()["network"].default)
    defaults |= tuned_settings(game, trainer.algo, network)
    return trainer(**overlaid(defaults, given))
