"""Quarto and UNO Quatro as reinforcement-learning environments.

Importing this package registers the Gymnasium and PettingZoo ids. Compiled code loads on first use.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from fourfold.aliases import AliasFinder
from fourfold.core import errors
from fourfold.core.agent import Agent
from fourfold.core.errors import FourfoldError
from fourfold.core.game import Game
from fourfold.core.registry import find_game as game
from fourfold.games.quarto import Quarto
from fourfold.games.uno_quatro import UnoQuatro
from fourfold.interfaces.registration import register

if TYPE_CHECKING:
    from fourfold.games.quarto.solver.solution import Solution
    from fourfold.interfaces.aec import TurnEnv
    from fourfold.interfaces.batch import Batch

__version__ = "0.1.0"
__all__ = ["Agent", "FourfoldError", "Game", "agent", "batch", "env", "errors", "game", "register", "solve"]

sys.meta_path.append(AliasFinder())
register(Quarto)
register(UnoQuatro)


def env(game: Game | str, render_mode: str | None = None, on_illegal: str = "forfeit", **options: Any) -> TurnEnv:
    """Make a PettingZoo AEC environment. `options` are the game's, such as `players=3`."""
    from fourfold.interfaces.aec import TurnEnv

    return TurnEnv(game, render_mode=render_mode, on_illegal=on_illegal, **options)


def batch(
    game: Game | str,
    size: int,
    seed: int | None = None,
    *,
    autoreset: bool = True,
    on_illegal: str = "forfeit",
    threads: int | None = None,
    **options: Any,
) -> Batch:
    """Make `size` games that step together in one call, with every seat played by the caller."""
    from fourfold.interfaces.batch import Batch

    return Batch(game, size, seed, autoreset=autoreset, on_illegal=on_illegal, threads=threads, **options)


def agent(
    name: str | Any,
    game: Game | str | None = None,
    seed: int | None = None,
    *,
    sample: bool = False,
    trust_code: bool = False,
    trust_pickle: bool = False,
    vecnormalize: str | os.PathLike[str] | None = None,
    device: str = "cpu",
) -> Agent:
    """Make an agent from a baseline's name, a checkpoint, a run folder or `module:factory`; `NAME@N` searches.

    A checkpoint knows its game, so `game` is needed for other agents only. A network plays its most likely action
    unless `sample` is set.
    """
    from fourfold.agents.names import make_agent
    from fourfold.core.agent import LoadOptions

    return make_agent(name, game, seed, LoadOptions(sample, trust_code or trust_pickle, device, vecnormalize))


def solve(position: str, **options: Any) -> Solution:
    """Give the exact value of a Quarto position for the player to act, and on demand that of each action."""
    from fourfold.games.quarto.solver.solution import solve_position

    return solve_position(position, **options)
