"""Shortens a first run by compiling on a second core.

A network's features take as long to compile as all else in a match, and are needed first. Meanwhile a child compiles
what comes after them, into the disk cache. Nothing waits for it: whatever is not there in time is compiled here.
"""

import contextlib
from collections.abc import Iterable, Iterator
from functools import cache, partial

from fourfold.agents.scripted import ScriptedAgent
from fourfold.core import Game
from fourfold.core.conformance import is_shipped
from fourfold.core.threads import usable_threads
from fourfold.interfaces.game_array import GameArray
from fourfold.jit.events import on_cache_miss
from fourfold_lab.models.network_agent import NetworkAgent
from fourfold_lab.models.symmetric import NumpySymmetricNetwork, compile_layers
from fourfold_lab.parallel.channel import Channel
from fourfold_lab.parallel.children import Child
from fourfold_lab.parallel.jobs import ONE_THREAD


@contextlib.contextmanager
def head_start(game: Game, agents: Iterable[object]) -> Iterator[None]:
    """Start that child if the block has to compile anything, and end it with the block."""
    if usable_threads() == 1 or not is_shipped(game):  # A child would run the module of a user's game a second time.
        yield
        return
    networks = [agent.network for agent in agents if isinstance(agent, NetworkAgent)]
    shapes = {network.shape for network in networks if isinstance(network, NumpySymmetricNetwork)}
    with contextlib.ExitStack() as cleanup:

        @cache  # So that it is tried only once.
        def start_child() -> None:
            with contextlib.suppress(OSError, RuntimeError):  # No more processes or threads may start.
                cleanup.callback(Child(partial(_compile, game, shapes), ONE_THREAD, is_quiet=True).end)

        with on_cache_miss(start_child):
            yield


def _compile(game: Game, layer_shapes: Iterable[tuple[int, ...]], _: Channel) -> None:
    for shape in layer_shapes:
        compile_layers(shape)
    games = GameArray(game, size=1, seed=0, on_illegal="forfeit")
    rows = games.all_rows
    for name in game.baselines:
        games.start(rows)
        games.play(rows, ScriptedAgent(name, game).act(*games.look(rows)))
