"""Every training setting, with its help and range. Flags, TOML files and `train()` all go through here."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from fourfold.errors import FourfoldError, one_of, shown, unknown, whole_number
from fourfold.games import GAMES, Game, find_game
from fourfold.limits import MAX_GAMES, MAX_SETTINGS_BYTES, MAX_SIMULATIONS, MAX_THREADS, MAX_WORKERS
from fourfold_lab.files import read_text
from fourfold_lab.learn.checkpoint_format import MAX_DEPTH, MAX_WIDTH, NETWORKS, Architecture

ALGORITHMS = ("ppo", "alphazero")
#: What a resumed run may change: its budget, and where it runs.
CHANGEABLE = ("minutes", "steps", "device", "threads", "workers", "ray")
#: The most positions that a rollout or the replay buffer may hold: about 3 GB.
MAX_POSITIONS = 2**21


def _setting(default: Any, kind: type, help: str, *allowed: Any, algo: str | None = None) -> Any:
    """`allowed` is a number's (low, high), or a text's choices."""
    return field(default=default, metadata={"kind": kind, "help": help, "allowed": allowed, "algo": algo})


@dataclass(frozen=True)
class Settings:
    """Each game's `defaults` module overrides some of these defaults with its tuned ones."""

    algo: str = _setting("ppo", str, "The trainer: ppo or alphazero.", *ALGORITHMS)
    minutes: float | None = _setting(None, float, "The budget as training time.", 1e-6, 1e6)
    steps: int | None = _setting(None, int, "The budget in the learner's actions; 0 saves it untrained.", 0, 10**12 - 1)
    seed: int = _setting(0, int, "With --steps, the same seed gives the same weights.", 0, 2**63 - 1)
    device: str = _setting("cpu", str, "cpu, cuda, cuda:1, mps or auto.")
    threads: int = _setting(1, int, "torch's threads.", 1, MAX_THREADS)

    network: str = _setting("symmetric", str, "symmetric, or mlp for a stock one on the raw observation.", *NETWORKS)
    width: int = _setting(64, int, "Units in each hidden layer (256 for mlp).", 1, MAX_WIDTH)
    depth: int = _setting(2, int, "Hidden layers.", 1, MAX_DEPTH)
    learning_rate: float = _setting(4e-3, float, "Adam's rate at the start; it falls linearly to 5%.", 0, 1e30)
    batch_size: int = _setting(512, int, "Positions in one gradient step.", 2, MAX_POSITIONS)
    epochs: int = _setting(1, int, "How often a position is learned from, on average.", 1, 1000)
    envs: int = _setting(512, int, "Games played at once.", 1, 2**16)
    trace_decay: float = _setting(0.5, float, "The lambda of GAE, or of alphazero's value targets.", 0, 1)

    evaluations: int = _setting(10, int, "How many checkpoints are scored and kept over the budget.", 1, 1000)
    eval_games: int = _setting(400, int, "Games for each of those scores.", 1, MAX_GAMES)
    eval_against: str = _setting("random,greedy,careful", str, "Their opponents; the best mean score makes `best`.")

    against: str = _setting("", str, "Train against just these agents, instead of in self-play.", algo="ppo")
    baselines: str = _setting("greedy", str, "The baselines in the self-play pool.", algo="ppo")
    baseline_share: float = _setting(0.3, float, "The share of games against them.", 0, 1, algo="ppo")
    past_share: float = _setting(0.5, float, "Of the other games, the share against earlier selves.", 0, 1, algo="ppo")
    pool_size: int = _setting(16, int, "How many earlier selves are kept.", 1, 256, algo="ppo")
    pool_every: int = _setting(10, int, "Rollouts between two that join the pool.", 1, 10**6, algo="ppo")
    rollout_steps: int = _setting(16, int, "Steps of each game in one rollout.", 2, 2**16, algo="ppo")
    entropy: float = _setting(0.03, float, "The entropy bonus at the start; it falls with the rate.", 0, 10, algo="ppo")
    clip_range: float = _setting(0.2, float, "PPO's clipping range.", 1e-6, 10, algo="ppo")
    gamma: float = _setting(1.0, float, "The discount.", 0, 1, algo="ppo")

    simulations: int = _setting(32, int, "Simulations for each move.", 2, MAX_SIMULATIONS, algo="alphazero")
    considered: int = _setting(8, int, "Actions that Gumbel selection samples at the root.", 2, 64, algo="alphazero")
    value_scale: float = _setting(0.3, float, "How far values move the policy target.", 0, 100, algo="alphazero")
    opening: int = _setting(0, int, "Games open with up to this many of greedy's actions.", 0, 100, algo="alphazero")
    buffer: int = _setting(60_000, int, "Positions in the replay buffer.", 1, 500_000, algo="alphazero")
    workers: int = _setting(1, int, "Processes for self-play.", 1, MAX_WORKERS, algo="alphazero")
    ray: str = _setting("", str, "A Ray cluster for self-play; `local` starts one.", algo="alphazero")

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.network, self.width, self.depth)

    def in_use(self) -> dict[str, Any]:
        """Return the settings that this run's algorithm reads."""
        values = {name: getattr(self, name) for name, about in SETTINGS.items() if about["algo"] in (None, self.algo)}
        return {name: value for name, value in values.items() if value is not None}


SETTINGS = {setting.name: setting.metadata for setting in fields(Settings)}
_GAME_OPTIONS = tuple(name for game in GAMES.values() for name in game.option_names)


def split_options(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split values into the game's options and checked settings."""
    options = {name: value for name, value in values.items() if name in _GAME_OPTIONS}
    settings = {name: _checked(name, value) for name, value in values.items() if name not in options}
    if "minutes" in settings and "steps" in settings:
        raise FourfoldError("give the budget as minutes or as steps, not both")
    return options, settings


def overlaid(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Lay settings over others. A budget in either unit replaces the one below."""
    replaced = ("minutes", "steps") if {"minutes", "steps"} & changes.keys() else ()
    return {name: value for name, value in base.items() if name not in replaced} | dict(changes)


def complete_settings(game: Game, given: Mapping[str, Any]) -> Settings:
    """Fill in checked settings with the game's tuned defaults."""
    algo = given.get("algo", "ppo")
    for name in given:
        if SETTINGS[name]["algo"] not in (None, algo):
            raise FourfoldError(f"the setting {name} is for --algo {SETTINGS[name]['algo']}, and this run uses {algo}")
    defaults = dict(game.part("defaults", "fourfold_lab.learn").DEFAULTS[algo])
    if given.get("network") == "mlp":
        defaults |= {"width": 256, "depth": 2, "learning_rate": 1e-3}
    if given.get("against"):
        defaults["eval_against"] = given["against"]
    settings = Settings(**overlaid(defaults, given))
    if algo == "ppo" and settings.envs * settings.rollout_steps > MAX_POSITIONS:
        raise FourfoldError(f"envs times rollout_steps must be at most {MAX_POSITIONS:,}")
    return settings


def _checked(name: str, value: Any) -> Any:
    if name not in SETTINGS:
        raise unknown("setting", name, [*SETTINGS, *_GAME_OPTIONS])
    kind, allowed = SETTINGS[name]["kind"], SETTINGS[name]["allowed"]
    if kind is int:
        return whole_number(name, int(value) if isinstance(value, float) and value.is_integer() else value, *allowed)
    if kind is float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not allowed[0] <= value <= allowed[1]:
            raise FourfoldError(f"{name} must be a number from {allowed[0]:g} to {allowed[1]:g}, not {shown(value)}")
        return float(value)
    parts = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str | Path) for part in parts):
        raise FourfoldError(f"{name} must be text, not {shown(value)}")
    text = ",".join(map(str, parts)).strip()
    return one_of(name, text.lower(), allowed) if allowed else text


def read_settings(path: Path, game: Game) -> dict[str, Any]:
    """Read a TOML file of settings and game options. Tables only group them; case and dashes in names are free."""
    try:
        document = tomllib.loads(read_text(path, "settings file", MAX_SETTINGS_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FourfoldError(f"the settings file {path} is not valid TOML: {error}") from None
    values: dict[str, Any] = {}
    try:
        for key, entry in document.items():
            for name, value in entry.items() if isinstance(entry, dict) else [(key, entry)]:
                name = name.strip().lower().replace("-", "_")
                if name in values:
                    raise FourfoldError(f"{name} is set twice")
                values[name] = value
        if (named := find_game(values.pop("game", game))).id != game.id:
            raise FourfoldError(f"it is for {named.id}, not {game.id}")
        split_options(values)
    except FourfoldError as error:
        raise FourfoldError(f"in the settings file {path}: {error}") from None
    return values


def settings_toml(game: Game, settings: Settings) -> str:
    """Write all that `--config` needs to train the same run again."""
    values = {"game": game.id, **game.changed_options, **settings.in_use()}
    return "".join(f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items())


def annealed(value: float, progress: float) -> float:
    """Let a value fall linearly to 5% as the budget is spent."""
    return value * (1 - 0.95 * min(progress, 1.0))
