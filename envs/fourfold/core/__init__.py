"""What every game, interface and agent is built on. The names that nearly all of them use are gathered here."""

from fourfold.arrays import Array, State
from fourfold.core.agent import Actor, Agent, AnyPath, LoadOptions
from fourfold.core.game import Field, Game, Rules, Tactics, field_offsets
from fourfold.core.options import option
from fourfold.core.registry import find_game
from fourfold.core.seeding import checked_seed, child_seed, streams

__all__ = ["Actor", "Agent", "AnyPath", "Array", "Field", "Game", "LoadOptions", "Rules", "State", "Tactics"]
__all__ += ["checked_seed", "child_seed", "field_offsets", "find_game", "option", "streams"]
