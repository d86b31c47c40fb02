"""Turns what earlier releases stored of a run into today's form. No other module knows the earlier names."""

from collections.abc import Mapping
from typing import Any

from fourfold.core.errors import FourfoldError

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


def upgraded_settings(stored: Mapping[str, Any], algo: str) -> dict[str, Any]:
    """Give the settings in a file today's names."""
    upgraded = dict(stored)
    for earlier, name in _RENAMED.get(algo, _RENAMED_FOR_ALL).items():
        if earlier in stored and name in stored:
            raise FourfoldError(f"{name} and {earlier} are the same; give only one of them")
        if earlier in stored:
            upgraded[name] = upgraded.pop(earlier)
    return upgraded
