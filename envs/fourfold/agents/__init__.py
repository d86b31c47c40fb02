"""Agents for any game: their names, the scripted baselines and search."""

from fourfold.core import Agent, LoadOptions
from fourfold.core.agent import BASELINES

__all__ = ["BASELINES", "Agent", "LoadOptions"]
