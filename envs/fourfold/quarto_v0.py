"""Quarto, as a module in the manner of PettingZoo's own games: `quarto_v0.env()`.

Rules
-----
Sixteen different pieces go onto a 4×4 board, and you never choose your own: your opponent gives it to you. `player_0`
begins by giving a piece. The receiver places it on any empty cell, and then gives one of the remaining pieces. Placing
and giving are a step each, so a player acts twice in a row.

A row, a column or a long diagonal of four pieces that share an attribute wins for whoever placed the last of them. A
full board without such a line is a draw.

A piece is a number from 0 to 15. Its bits are its attributes: 1 is tall, 2 dark, 4 square and 8 hollow.

Actions
-------
There are 32 actions. 0 to 15 place on cell `4 * row + column`, from the top left. 16 to 31 give piece `action - 16`.
An action that the mask forbids forfeits the game.

Observations
------------
Each is a dict of `action_mask` and `observation`, which has 155 values of 0 or 1. `env.game.views` splits them:

- `board`: for each of 8 attribute values, 4 rows and 4 columns, whether the piece there has that value;
- `hand`: the attribute values of the piece that waits to be placed;
- `available`: the pieces that can still be given;
- `phase`: place, or give;
- `to_act`: whether the observer is to act.

Rewards
-------
The only ones come at the end: +1 and -1, or 0 each for a draw.

Options
-------
- `squares`: the advanced game, in which each 2×2 block of cells is a line too.
"""

from typing import Any

from fourfold.interfaces.aec import TurnEnv

__all__ = ["env", "raw_env"]


class raw_env(TurnEnv):
    """The AEC environment of Quarto.

    Args:
        render_mode: "ansi", "rgb_array" or "human".
        **options: The game's options, and the other keywords of `fourfold.env`.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__("quarto-v0", render_mode, **options)


def env(**options: Any) -> raw_env:
    """Make the environment. It checks actions and the order of calls by itself, and so needs no wrappers.

    Args:
        **options: The keywords of `raw_env`.
    """
    return raw_env(**options)
