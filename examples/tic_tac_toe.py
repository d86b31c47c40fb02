"""A game from outside the package. Importing this file registers it, and running it is the `fourfold` command:

python examples/tic_tac_toe.py eval mcts --game tic-tac-toe --against random
"""

import fourfold
from fourfold import DRAWN, LIVE, WON, Field, FourfoldError

# A set of cells has a bit for each, row by row, so that each octal digit is a row.
BOARD = 0o777
LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)


@fourfold.compiled
def settle(state):
    """Work out the status and the legal actions. In a finished game, `seat` becomes the one who acted last."""
    free = BOARD & ~(state.marks[0] | state.marks[1])
    state.status = LIVE if free else DRAWN
    for line in LINES:
        if state.marks[1 - state.seat] & line == line:
            state.status = WON
    state.legal = free if state.status == LIVE else 0
    if state.status != LIVE:
        state.seat = 1 - state.seat


@fourfold.register
class TicTacToe(fourfold.Game):
    name = "tic-tac-toe"
    action_count = 9
    fields = (Field("own", (3, 3)), Field("other", (3, 3)))
    state_fields = (("marks", "i8", (2,)),)
    perfect_information = True
    opening_actions = 2

    # These four are compiled.

    @staticmethod
    def start(state):
        state.marks[0] = state.marks[1] = state.seat = 0
        settle(state)

    @staticmethod
    def apply(state, action):
        state.marks[state.seat] |= 1 << action
        state.seat = 1 - state.seat
        settle(state)

    @staticmethod
    def observe(state, seat, out):
        for cell in range(9):
            out[cell] = state.marks[seat] >> cell & 1
            out[9 + cell] = state.marks[1 - seat] >> cell & 1

    @staticmethod
    def restore(state, observation):
        state.marks[0] = state.marks[1] = state.seat = 0
        for cell in range(18):
            state.marks[cell // 9] |= (observation[cell] & 1) << cell % 9
        settle(state)
        return state.status == LIVE

    # Positions as text, for records and error messages: `x.o.x....`, where x is seat 0.

    def write_position(self, state):
        x, o = state["marks"]
        return "".join("x" if x >> cell & 1 else "o" if o >> cell & 1 else "." for cell in range(9))

    def read_position(self, text, state, allow_finished):
        lead = text.count("x") - text.count("o")
        if len(text) != 9 or set(text) - set("xo.") or lead not in (0, 1):
            raise FourfoldError("expected nine of x, o and '.', with as many x as o or one more")
        state["marks"] = [sum(1 << cell for cell in range(9) if text[cell] == mark) for mark in "xo"]
        state["seat"] = lead
        settle(state)


if __name__ == "__main__":
    from fourfold_lab.cli import main

    main()
