"""The registered trainers, and how keywords, flags, a TOML file and the tuned defaults make one set of settings."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fourfold.agents.specs import agent_list, pinned, pretrained_version
from fourfold.core import Game, find_game, limits
from fourfold.core.errors import FourfoldError, one_of, prefixed_errors, unknown
from fourfold_lab.files import read_text
from fourfold_lab.models.architectures import tuned_settings
from fourfold_lab.trainers.alphazero import AlphaZeroSettings
from fourfold_lab.trainers.ppo import PpoSettings
from fourfold_lab.trainers.settings import AGENT_LISTS, Settings
from fourfold_lab.trainers.upgrades import upgraded_settings

#: By their `algo`.
TRAINERS: dict[str, type[Settings]] = {kind.algo: kind for kind in (PpoSettings, AlphaZeroSettings)}
_BUDGETS = ("minutes", "steps")


class Source(NamedTuple):
    """Settings and game options, as one file or the keywords gave them."""

    values: Mapping[str, Any]
    file: Path | None = None


def _split(values: Mapping[str, Any], game: Game, trainer: type[Settings]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split values into the game's options and the trainer's checked settings."""
    option_names = [name for name in game.declared() if name not in trainer.declared()]
    options = {name: value for name, value in values.items() if name in option_names}
    settings = {name: value for name, value in values.items() if name not in (*options, "algo")}
    for name, value in settings.items():
        owners = [algo for algo, kind in TRAINERS.items() if name in kind.declared()]
        if not owners:
            raise unknown(f"setting or {game.name} option", name, ["algo", *trainer.declared(), *option_names])
        if trainer.algo not in owners:
            raise FourfoldError(f"the setting {name} is for --algo {owners[0]}, and this run uses {trainer.algo}")
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:  # As in steps = 1e6.
            settings[name] = int(value)
    if all(budget in settings for budget in _BUDGETS):
        raise FourfoldError("give the budget as minutes or as steps, not both")
    return options, trainer.checked(settings)


def read_sources(
    sources: Sequence[Source], game: Game, algo: str = PpoSettings.algo
) -> tuple[type[Settings], dict[str, Any], dict[str, Any]]:
    """Return the trainer, the game's options and the checked settings. Later sources override earlier ones."""
    algo = [algo, *(values["algo"] for values, _ in sources if "algo" in values)][-1]
    trainer = TRAINERS[one_of("algo", str(algo).strip().lower(), TRAINERS)]
    options: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    for values, file in sources:
        if file is None:
            own_options, own_settings = _split(values, game, trainer)
        else:
            with prefixed_errors(f"in the settings file {file}"):
                own_options, own_settings = _split(upgraded_settings(values, trainer.algo), game, trainer)
        options, settings = options | own_options, overlaid(settings, own_settings)
    return trainer, options, settings


def with_versions(values: Mapping[str, Any], before: Mapping[str, Any], version: int | None = None) -> dict[str, Any]:
    """Name a version wherever settings say just `pretrained`, so that a run keeps to the same weights.

    It is the version in the same place of the settings `before`, or else `version`, or else the newest.
    """
    values = dict(values)
    for key in values.keys() & {"init", *AGENT_LISTS}:
        earlier = dict(enumerate(map(pretrained_version, agent_list(before.get(key)))))
        values[key] = ",".join(pinned(name, earlier.get(at, version)) for at, name in enumerate(values[key].split(",")))
    return values


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay settings over others. A budget in either unit replaces the one below."""
    replaced = _BUDGETS if changes.keys() & _BUDGETS else ()
    return {name: value for name, value in base.items() if name not in replaced} | dict(changes)


def complete_settings(game: Game, trainer: type[Settings], given: Mapping[str, Any]) -> Settings:
    """Fill in checked settings with the tuned defaults of the game and the network."""
    network = given.get("network", trainer.declared()["network"].default)
    defaults = {"minutes": 1.0, "eval_against": given.get("against") or game.baselines}
    if "baselines" in trainer.declared() and "greedy" not in game.baselines:
        defaults["baselines"] = game.baselines
    defaults |= tuned_settings(game, trainer.algo, network)
    return trainer(**overlaid(defaults, given))


def read_config(path: Path, game: Game) -> dict[str, Any]:
    """Read a TOML file of settings and game options. Tables only group them; case and dashes in names are free."""
    try:
        document = tomllib.loads(read_text(path, "settings file", limits.MAX_SETTINGS_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FourfoldError(f"the settings file {path} is not valid TOML: {error}") from None
    values: dict[str, Any] = {}
    with prefixed_errors(f"in the settings file {path}"):
        for key, entry in document.items():
            for name, value in entry.items() if isinstance(entry, dict) else [(key, entry)]:
                name = name.strip().lower().replace("-", "_")
                if name in values:
                    raise FourfoldError(f"{name} is set twice")
                values[name] = value
        if (named := find_game(values.pop("game", game))).id != game.id:
            raise FourfoldError(f"it is for {named.id}, not {game.id}")
    return values
