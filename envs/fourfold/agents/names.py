"""Turns the name of an agent into the agent."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import sys
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, cast

from fourfold.agents.checks import CheckedAgent
from fourfold.core.agent import BASELINES, Agent, LoadOptions
from fourfold.core.errors import AgentError, FourfoldError, error_text, shown, unknown, whole_number
from fourfold.core.game import Game
from fourfold.core.limits import MAX_SIMULATIONS
from fourfold.core.registry import find_game
from fourfold.core.seeding import checked_seed, child_seed

NAMES = (*BASELINES, "mcts", "perfect", "pretrained")
#: What `pretrained` stands for. Earlier versions keep their weights, since scores against them may be published.
PRETRAINED_VERSION = 1
_FACTORY = re.compile(r"(?P<module>[^\W\d][\w.]*|.+\.py):(?P<factory>[^\W\d][\w.]*)")


def make_agent(name: Any, game: Game | str | None, seed: int | None, options: LoadOptions) -> Agent:
    """Make the agent that a name stands for. An object with `act` is returned as it is."""
    if not isinstance(name, str | os.PathLike):
        if not callable(getattr(name, "act", None)):
            raise FourfoldError(f"an agent is a name or an object with an act method, not {shown(name)}")
        return cast(Agent, name)
    options = replace(options, keeps_options=isinstance(game, str))
    game, seed = None if game is None else find_game(game), checked_seed(seed)
    base, simulations = split_budget(os.fspath(name))
    if simulations is None and base.lower() != "mcts":
        return _plain_agent(base, game, seed, options)
    from fourfold.agents.mcts.agent import DEFAULT_SIMULATIONS, SearchAgent

    guide = None if base.lower() == "mcts" else _plain_agent(base, game, seed, options)
    if guide is not None and not hasattr(guide, "evaluate"):
        raise FourfoldError(f"{base} cannot guide a search: it has no evaluate(observations, action_masks) method")
    own = getattr(guide, "game", None)
    game = _required(own if isinstance(own, Game) and (game is None or options.keeps_options) else game, base)
    return SearchAgent(game, simulations or DEFAULT_SIMULATIONS, guide, seed)


def checked_agent(
    name: Any, game: Game, seed: int | None, options: LoadOptions | None = None, may_forfeit: bool = False
) -> CheckedAgent:
    """Make an agent whose faults name it and the position."""
    if isinstance(name, CheckedAgent):
        return name
    return CheckedAgent(make_agent(name, game, seed, options or LoadOptions()), label(name), game, may_forfeit)


def label(name: Any) -> str:
    """Return what reports call an agent that is given by name or as an object."""
    if isinstance(name, str | os.PathLike):
        return re.sub(
            r"^\s*pretrained(?=\s*$|@[0-9]+\s*$)", f"pretrained-v{PRETRAINED_VERSION}", os.fspath(name), flags=re.I
        )
    own_name = getattr(name, "name", None)
    return own_name if isinstance(own_name, str) else type(name).__name__


def pretrained_version(name: str) -> int | None:
    match = re.fullmatch(r"pretrained(?:-v([0-9]{1,6}))?", name.lower())
    return None if match is None else int(match[1] or PRETRAINED_VERSION)


def is_builtin(name: str) -> bool:
    return name.lower() in NAMES or pretrained_version(name) is not None


def is_factory(name: str) -> bool:
    """Tell whether a name is `module:factory` or `path/file.py:factory`, and no file's."""
    return _FACTORY.fullmatch(name) is not None and not os.path.exists(name)  # noqa: PTH110


def split_budget(name: str) -> tuple[str, int | None]:
    """Split `NAME@N` into the name and the number of simulations, None if there is none."""
    base, at, budget = name.strip().rpartition("@")
    if not at or os.path.exists(name) or re.search(r"[/\\]|\.[a-z]", budget):  # noqa: PTH110
        return name.strip(), None
    if not re.fullmatch(r"-?[0-9]{1,18}", budget):
        raise FourfoldError(f"in {shown(name)}, '@' must be followed by a number of simulations, as in mcts@1000")
    return base, whole_number("the number of simulations", int(budget), 1, MAX_SIMULATIONS)


def _plain_agent(name: str, game: Game | None, seed: int | None, options: LoadOptions) -> Agent:
    word = name.lower()
    if word in BASELINES:
        from fourfold.agents.scripted import ScriptedAgent

        return ScriptedAgent(word, _required(game, name), seed)
    if word == "perfect":
        return _required(game, name).perfect_agent(seed)
    if is_factory(name):
        return _users_agent(name, _required(game, name), seed)
    for loader in entry_points(group="fourfold.agents"):
        if (agent := loader.load()(name, game, seed, options)) is not None:
            return cast(Agent, agent)
    raise FourfoldError(f"{unknown('agent', name, NAMES)} A model's file, a run folder or module:factory works too.")


def _required(game: Game | None, name: str) -> Game:
    if game is None:
        raise FourfoldError(f"agent {name} needs a game: give one, as with --game quarto or --game uno-quatro")
    return game


def import_factory(name: str, kind: str) -> Any:
    """Import `module:factory`. `kind` says in errors what it makes."""
    module, _, factory = name.rpartition(":")
    # A console script, unlike `python -m`, does not look in the current folder.
    folder = str(Path(module).resolve().parent if module.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        found: Any = importlib.import_module(Path(module).stem if module.endswith(".py") else module)
    except (Exception, SystemExit) as error:
        raise AgentError(f"{kind} {name} could not be imported: {error_text(error)}") from error
    for attribute in factory.split("."):
        if not hasattr(found, attribute):
            known = [key for key in dir(found) if not key.startswith("_") and callable(getattr(found, key))]
            raise unknown(f"factory in {module}:", attribute, known[:30])
        found = getattr(found, attribute)
    return found


def _users_agent(name: str, game: Game, seed: int | None) -> Agent:
    factory = import_factory(name, "agent")
    try:
        agent = factory(game, child_seed(None) if seed is None else seed)
    except (Exception, SystemExit) as error:
        raise AgentError(f"agent {name}, called with (game, seed), raised {error_text(error)}") from error
    return cast(Agent, CheckedAgent(agent, name, game).agent)
