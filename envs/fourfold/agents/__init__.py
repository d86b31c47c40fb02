"""Agents for any game: their names, the scripted baselines and search."""
