"""Quarto with plain lists."""

from dataclasses import dataclass, field, replace

LINES = (
    [[4 * row + column for column in range(4)] for row in range(4)]
    + [[4 * row + column for row in range(4)] for column in range(4)]
    + [[4 * step + step for step in range(4)], [4 * step + 3 - step for step in range(4)]]
)
SQUARES = [
    [4 * (row + down) + column + right for down in (0, 1) for right in (0, 1)]
    for row in range(3)
    for column in range(3)
]


def bit(piece, attribute):
    return piece // 2**attribute % 2


def has_line(board, squares=False):
    for line in LINES + SQUARES if squares else LINES:
        pieces = [board[cell] for cell in line]
        if None not in pieces and any(len({bit(piece, attribute) for piece in pieces}) == 1 for attribute in range(4)):
            return True
    return False


@dataclass
class Quarto:
    board: list = field(default_factory=lambda: [None] * 16)
    hand: int | None = None
    seat: int = 0
    #: None while the game is live, then "won" (by `seat`) or "drawn".
    result: str | None = None
    squares: bool = False

    @classmethod
    def from_text(cls, text, squares=False):
        rows, hand = text.split()
        board = [None if cell == "." else int(cell, 16) for cell in rows.replace("/", "")]
        placed = 16 - board.count(None)
        return cls(board, None if hand == "-" else int(hand, 16), (placed + (hand != "-")) % 2, squares=squares)

    def text(self):
        cells = "".join("." if piece is None else f"{piece:x}" for piece in self.board)
        hand = "-" if self.hand is None else f"{self.hand:x}"
        return f"{cells[:4]}/{cells[4:8]}/{cells[8:12]}/{cells[12:]} {hand}"

    def available(self):
        return [piece for piece in range(16) if piece not in self.board and piece != self.hand]

    def legal(self):
        if self.result:
            return []
        if self.hand is None:
            return [16 + piece for piece in self.available()]
        return [cell for cell in range(16) if self.board[cell] is None]

    def play(self, action):
        assert action in self.legal()
        if action >= 16:
            self.hand, self.seat = action - 16, 1 - self.seat
            return
        self.board[action], self.hand = self.hand, None
        if has_line(self.board, self.squares):
            self.result = "won"
        elif None not in self.board:
            self.result = "drawn"

    def after(self, action):
        following = replace(self, board=list(self.board))
        following.play(action)
        return following

    def rewards(self):
        if self.result != "won":
            return [0, 0]
        return [1 if seat == self.seat else -1 for seat in range(2)]

    def observation(self, seat):
        def traits(piece):
            if piece is None:
                return [0] * 8
            return [bit(piece, attribute) for attribute in range(4)] + [
                1 - bit(piece, attribute) for attribute in range(4)
            ]

        live = self.result is None
        cells = [traits(piece) for piece in self.board]
        available = self.available()
        return [
            *(cell[plane] for plane in range(8) for cell in cells),
            *traits(self.hand),
            *(int(piece in available) for piece in range(16)),
            int(live and self.hand is not None),
            int(live and self.hand is None),
            int(live and seat == self.seat),
        ]
