"""One folder for each game. Shared code reaches them through the registry only.

Most of a game's modules load numba, so the methods of its class import them on first use. Agents call `rules` and
`tactics` for every move, so those use `import ... as`, which takes a third of the time of `from ... import`.
"""
