"""Agents for any game: their names, the scripted baselines and search."""

from fourfold.core.agent import BASELINES, Agent, LoadOptions

__all__ = ["BASELINES", "Agent", "LoadOptions"]
