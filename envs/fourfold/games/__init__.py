"""One folder for each game. Shared code reaches them through the registry only.

Most of a game's modules load numba, so the methods of its class import them on first use.
"""
