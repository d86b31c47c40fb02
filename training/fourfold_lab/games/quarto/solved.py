"""Quarto positions with the exact value of every action, and the file that holds them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from fourfold.core import Array, limits
from fourfold.core.errors import FourfoldError
from fourfold.core.status import legal_actions
from fourfold.games.quarto import Quarto
from fourfold.games.quarto.solver.book import shipped_book
from fourfold.games.quarto.solver.solver import Solver
from fourfold_lab.files import read_text

SHIPPED = Path(__file__).with_name("solved.tsv")
SHIPPED_SQUARES = Path(__file__).with_name("solved-squares.tsv")
ILLEGAL = -2
#: Without and with squares, since values do not carry over from one game to the other.
_HEADERS = [
    [f"# fourfold solved Quarto positions{rules}, format 1", "position\tvalues"] for rules in ("", " with squares")
]
#: The sign of a value, from ILLEGAL up. A row has one for each cell, or for each piece if a give is due.
_SIGNS = ".-=+"


class Solved(NamedTuple):
    """Positions with the exact value of every action: what an agent is graded on."""

    states: Array
    #: int8 `[n, 32]`: each action's value for the player who takes it, or ILLEGAL.
    values: Array

    @classmethod
    def by_search(cls, states: Array, progress: Callable[[int, int], object] = lambda done, total: None) -> Self:
        solver = Solver(book=shipped_book(bool(states["squares"].any())))
        values = np.full((len(states), Quarto.action_count), ILLEGAL, np.int8)
        for row, state in enumerate(states):
            for action, value in solver.action_values(state).items():
                values[row, action] = value
            progress(row + 1, len(states))
        return cls(states, values)

    @classmethod
    def read(cls, path: Path = SHIPPED) -> Self:
        lines = read_text(path, "solved positions", limits.MAX_POSITIONS_BYTES).splitlines()
        if lines[:2] not in _HEADERS:
            raise FourfoldError(f"{path} does not begin with {_HEADERS[0][0]!r}")
        game = Quarto(squares=lines[:2] == _HEADERS[True])
        rows = [line.split("\t") for line in lines[2:]]
        states = game.load_positions(position for position, _ in rows)
        values = np.full((len(rows), game.action_count), ILLEGAL, np.int8)
        for row, (_, signs) in enumerate(rows):
            for action in legal_actions(states[row]):
                values[row, action] = _SIGNS.index(signs[action % 16]) + ILLEGAL
        return cls(states, values)

    def to_text(self) -> str:
        values = self.values.reshape(-1, 2, 16).max(axis=1)
        signs = ("".join(_SIGNS[value - ILLEGAL] for value in row) for row in values)
        rows = (f"{Quarto().position(state)}\t{text}" for state, text in zip(self.states, signs, strict=True))
        return "\n".join([*_HEADERS[bool(self.states["squares"].any())], *rows, ""])

    @property
    def mistakes(self) -> Array:
        """Mark, as bool `[n, 32]`, the legal actions that lower the value."""
        return np.asarray((self.values != ILLEGAL) & (self.values < self.values.max(axis=1, keepdims=True)))
