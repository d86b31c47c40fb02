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
#: A row has a sign for each cell, or for each piece if a give is due.
_SIGNS = {ILLEGAL: ".", -1: "-", 0: "=", 1: "+"}
_VALUES = {sign: value for value, sign in _SIGNS.items()}


def _header(squares: bool) -> list[str]:
    """It names the rules, since values do not carry over from one game to the other."""
    rules = " with squares" if squares else ""
    return [f"# fourfold solved Quarto positions{rules}, format 1", "position\tvalues"]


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
        squares = lines[:2] == _header(squares=True)
        if lines[:2] != _header(squares):
            raise FourfoldError(f"{path} does not begin with {_header(squares=False)[0]!r}")
        game = Quarto(squares=squares)
        rows = [line.split("\t") for line in lines[2:]]
        states = game.load_positions(position for position, _ in rows)
        values = np.full((len(rows), game.action_count), ILLEGAL, np.int8)
        for row, (_, signs) in enumerate(rows):
            for action in legal_actions(states[row]):
                values[row, action] = _VALUES[signs[action % 16]]
        return cls(states, values)

    def to_text(self) -> str:
        values = self.values.reshape(-1, 2, 16).max(axis=1)
        signs = ("".join(_SIGNS[value] for value in row) for row in values)
        rows = (f"{Quarto().position(state)}\t{text}" for state, text in zip(self.states, signs, strict=True))
        return "\n".join([*_header(bool(self.states["squares"].any())), *rows, ""])

    @property
    def mistakes(self) -> Array:
        """Mark, as bool `[n, 32]`, the legal actions that lower the value."""
        return np.asarray((self.values != ILLEGAL) & (self.values < self.values.max(axis=1, keepdims=True)))
