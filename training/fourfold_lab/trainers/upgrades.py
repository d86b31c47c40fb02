"""Turns what earlier releases stored of a run into today's form. No other module knows the earlier formats.

Format 2 renamed settings, and began to name the version of `pretrained`.
Format 3 stores a list as an array, and leaves out a setting that is None.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fourfold.agents.specs import agent_list, pinned
from fourfold.core.errors import FourfoldError

RUN_FORMAT_VERSION = 3

#: The settings that listed agents before format 3.
_AGENT_LISTS = ("against", "eval_against", "baselines")
_RENAMED_FOR_ALL = {"epochs": "n_epochs", "envs": "n_envs", "opening": "opening_actions"}
#: By trainer, today's name of each setting that format 1 of a run folder called otherwise.
_RENAMED = {
    "ppo": {
        **_RENAMED_FOR_ALL,
        "weights": "against_weights",
        "rollout_steps": "n_steps",
        "trace_decay": "gae_lambda",
        "entropy": "ent_coef",
    },
    "alphazero": {
        **_RENAMED_FOR_ALL,
        "simulations": "num_simulations",
        "considered": "num_considered",
        "trace_decay": "td_lambda",
        "buffer": "buffer_size",
    },
}


def upgraded_run(stored: object, folder: Path) -> dict[str, Any]:
    """Upgrade what a run's state file holds of it: its `format_version`, `settings` and `history`."""
    if not isinstance(stored, dict) or stored.get("format_version") not in range(1, RUN_FORMAT_VERSION + 1):
        raise FourfoldError(f"the run in {folder} has a format that this fourfold cannot resume; upgrade it")
    settings = stored["settings"]
    if stored["format_version"] < 2:
        settings = with_todays_names(settings, settings["algo"])
        settings = _with_first_pretrained(settings)
    if stored["format_version"] < 3:
        settings = _with_typed_values(settings)
    return {**stored, "format_version": RUN_FORMAT_VERSION, "settings": settings}


def with_todays_names(stored: Mapping[str, Any], algo: str) -> dict[str, Any]:
    """Rename the settings of format 1. A TOML file does not say its format, so each one passes through here too."""
    upgraded = dict(stored)
    for earlier, name in _RENAMED.get(algo, _RENAMED_FOR_ALL).items():
        if earlier in stored and name in stored:
            raise FourfoldError(f"{name} and {earlier} are the same; give only one of them")
        if earlier in stored:
            upgraded[name] = upgraded.pop(earlier)
    return upgraded


def _with_first_pretrained(stored: Mapping[str, Any]) -> dict[str, Any]:
    """In format 1, `pretrained` meant version 0, which was the only one."""
    settings = dict(stored)
    for key in ("init", *_AGENT_LISTS):
        if key in stored:
            names = [pinned(name, version=0) for name in stored[key].split(",")]
            settings[key] = ",".join(names)
    return settings


def _with_typed_values(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Before format 3, a list was text with commas, and None was empty text."""
    settings: dict[str, Any] = {}
    for name, value in stored.items():
        if name in _AGENT_LISTS:
            settings[name] = agent_list(value)
        elif name == "against_weights":
            settings[name] = [float(weight) for weight in value.split(",") if weight]
        elif value != "":
            settings[name] = value
    return settings


def upgrade_events(folder: Path) -> None:
    """Rename the event file of format 1, so that TensorBoard sorts it before later ones."""
    with suppress(FileNotFoundError):
        (folder / "events.out.tfevents.fourfold").rename(folder / "events.out.tfevents.0000000000.fourfold")
