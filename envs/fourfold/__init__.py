"""Quarto and UNO Quatro as reinforcement-learning environments.

Importing this package registers the Gymnasium and PettingZoo ids. Compiled code loads on first use.
"""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

from fourfold.agents.settling import settle_game
from fourfold.agents.specs import AgentLike, parse_agent, refuse_unused
from fourfold.core import AnyPath, errors, option
from fourfold.core.agent import Agent, LoadOptions, Player
from fourfold.core.errors import FourfoldError
from fourfold.core.game import Field, Game, Tactics
from fourfold.core.registry import find_game as game
from fourfold.core.registry import register
from fourfold.core.status import DRAWN, LIVE, TRUNCATED, WON
from fourfold.games.quarto import Quarto
from fourfold.games.uno_quatro import UnoQuatro

if TYPE_CHECKING:
    from fourfold import quarto_v0, uno_quatro_v0
    from fourfold.core.conformance import check_game
    from fourfold.games.quarto.solver.solver import Solution
    from fourfold.interfaces.aec import TurnEnv as env
    from fourfold.interfaces.batch import Batch as batch
    from fourfold.jit.bits import random_below
    from fourfold.jit.decorators import compiled

__version__ = "0.3.0"
__all__ = ["Agent", "FourfoldError", "Game", "Player", "agent", "batch", "env", "errors", "game", "register", "solve"]
#: Modules in the manner of PettingZoo's games.
__all__ += ["quarto_v0", "uno_quatro_v0"]
#: For writing a game.
__all__ += ["DRAWN", "LIVE", "TRUNCATED", "WON", "Field", "Tactics", "check_game", "compiled", "option", "random_below"]
#: These load numba, so they are imported on first use.
_LAZY = {
    "batch": "interfaces.batch:Batch",
    "check_game": "core.conformance:check_game",
    "compiled": "jit.decorators:compiled",
    "env": "interfaces.aec:TurnEnv",
    "quarto_v0": "quarto_v0:",
    "random_below": "jit.bits:random_below",
    "uno_quatro_v0": "uno_quatro_v0:",
}

register(Quarto)
register(UnoQuatro)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'fourfold' has no attribute {name!r}")
    return pkgutil.resolve_name(f"fourfold.{_LAZY[name]}")


def __dir__() -> list[str]:
    return list({*globals(), *_LAZY})


def agent(
    name: AgentLike,
    game: Game | str | None = None,
    seed: int | None = None,
    *,
    sample: bool = False,
    trust_code: bool = False,
    vecnormalize: AnyPath | None = None,
    device: str = "cpu",
    **options: Any,
) -> Agent:
    """Make an agent.

    Args:
        name: Such as `greedy`, a model's file, `module:factory` or `NAME@N`; or an SB3 model, or an object of your own.
        game: A `Game` or its name. A model's file knows its own.
        seed: Fixes the agent's random choices.
        sample: A network draws its actions, instead of playing its likeliest.
        trust_code: Let a model's file run code: a pickle, or a network's factory.
        vecnormalize: The file of statistics for an SB3 zip that was trained under `VecNormalize`, or "none".
        device: Where a network runs: cpu, cuda, cuda:1, mps or auto.
        **options: The game's options, such as `players=3`.
    """
    loading = LoadOptions(sample=sample, trust_code=trust_code, device=device, vecnormalize=vecnormalize)
    spec = parse_agent(name, loading)
    refuse_unused(loading, [spec])
    if game is None and spec.game is None and not options:  # An object, or a plug-in's agent, may need no game.
        return spec.build(None, seed)
    return spec.build(settle_game([spec], game, options), seed)


def solve(position: str, **options: Any) -> Solution:
    """Give the exact value of a Quarto position, as a `Solution`.

    Args:
        position: The position's text.
        **options: The other arguments of `Solution`: `squares`, `memory_mb`, `book` and `progress`.
    """
    from fourfold.games.quarto.solver.solver import Solution

    return Solution(position, **options)
