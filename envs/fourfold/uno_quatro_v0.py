"""UNO Quatro, as a module in the manner of PettingZoo's own games: `uno_quatro_v0.env(players=3)`.

Rules
-----
Players drop tiles into seven upright trays, each six tiles high. Tiles on the board belong to nobody: you win when your
turn ends with four in a line, across, up or diagonally, that share a colour or a number. Everyone holds up to three
hidden tiles, and draws back up to three from the bag after each turn. `player_0` begins.

A tile fits a tray that is not full if the cell where it lands has no neighbour, or has one of the same colour or
number, diagonally too. If a tile fits, you must place one. Otherwise you pass, or you discard a tile, draw one, and
place that or pass. So a turn has one to four steps. Some tiles have an action, which happens when they are placed:

- Swap: you exchange two trays.
- Push: the tray's bottom tile goes to the bag. If the Push tile is alone, you choose whether to push it out.
- Minus 2: random tiles of the next player go to the bag until one is left.

The game is drawn when no tile in the bag or in any hand fits anywhere.

Actions
-------
There are 48 actions. Trays count from 0, and so do the slots of a hand, which is always sorted. An action that the mask
forbids forfeits the game.

- 0 to 20 place a tile: `7 * slot + tray`;
- 21 to 23 discard the tile in a slot, 24 draws, and 25 passes;
- 26 to 46 swap the trays (0, 1), (0, 2), … (5, 6);
- 47 pushes the lone Push tile out.

Observations
------------
Each is a dict of `action_mask` and `observation`, which has 707 values. A tile has 13 planes: 4 colours, 6 numbers and
3 actions. Seats count from the observer. `env.game.views` splits the values:

- `board`, by plane, tray and level, and `hand`, by slot and plane;
- `phase`: place, discard, draw, drawn, swap or push;
- `to_act`, `drawn_slot` and `pushed_tray`: the seat, slot and tray that this step is about;
- `players`, `hand_sizes` and `bag_size`;
- `unseen`: the copies of each tile in the bag and the other hands together.

Rewards
-------
The only ones come at the end: +1 to the winner and -1/(n-1) to each other player, or 0 to all for a draw or a
truncation.

Options
-------
- `players`: 2, 3 or 4.
- `tiles`: every tile in the box, as in "R0,R1s,...". The standard ones have not been checked against a real box.
- `win_before_action`: a line that the drop itself makes wins too, before the tile's action.
- `max_turns`: the game is truncated after this many turns, by default 200.
"""

from typing import Any

from fourfold.interfaces.aec import TurnEnv

__all__ = ["env", "raw_env"]


class raw_env(TurnEnv):
    """The AEC environment of UNO Quatro.

    Args:
        render_mode: "ansi", "rgb_array" or "human".
        **options: The game's options, and the other keywords of `fourfold.env`.
    """

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        super().__init__("uno-quatro-v0", render_mode, **options)


def env(**options: Any) -> raw_env:
    """Make the environment. It checks actions and the order of calls by itself, and so needs no wrappers.

    Args:
        **options: The keywords of `raw_env`.
    """
    return raw_env(**options)
