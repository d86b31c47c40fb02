"""UNO Quatro with plain lists of tile names. Chance is left to a `chance` object that the caller gives."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

BOX = """
R0  R1s R1p R2  R2m R3s R3p R4  R4s R5  R5m
G0m G1  G1s G2  G2s G3  G3p G4  G4m G5s G5p
Y0s Y1  Y1m Y2  Y2p Y3  Y3m Y4s Y4p Y5  Y5s
B0  B1  B1m B2s B2p B3  B3s B4s B4p B5  B5m
"""
TILES = BOX.split()
KINDS = [colour + number + action for colour in "RGYB" for number in "012345" for action in ("", "s", "p", "m")]
PHASES = ["place", "discard", "draw", "drawn", "swap", "push"]
PAIRS = list(itertools.combinations(range(7), 2))
DISCARD, DRAW, PASS, SWAP, PUSH_OUT = 21, 24, 25, 26, 47
WINDOWS = [
    [(tray + step * across, level + step * up) for step in range(4)]
    for tray in range(7)
    for level in range(6)
    for across, up in ((1, 0), (0, 1), (1, 1), (1, -1))
    if tray + 3 * across < 7 and 0 <= level + 3 * up < 6
]


def cells(trays):
    return {(tray, level): tile for tray, tiles in enumerate(trays) for level, tile in enumerate(tiles)}


def fits(trays, tile, tray):
    level = len(trays[tray])
    neighbours = [
        trays[column][row]
        for column in (tray - 1, tray, tray + 1)
        for row in (level - 1, level, level + 1)
        if 0 <= column < 7 and 0 <= row < len(trays[column])
    ]
    return level < 6 and (not neighbours or any(other[0] == tile[0] or other[1] == tile[1] for other in neighbours))


def has_line(trays):
    board = cells(trays)
    for a, b, c, d in WINDOWS:
        if a in board and d in board and b in board and c in board:
            a, b, c, d = board[a], board[b], board[c], board[d]
            if a[0] == b[0] == c[0] == d[0] or a[1] == b[1] == c[1] == d[1]:
                return True
    return False


def traits(tile):
    return [int(mark in tile) for mark in "RGYB012345spm"]


def one_hot(index, size):
    return [int(place == index) for place in range(size)]


def read_groups(text):
    return [[] if group == "-" else group.split(",") for group in text.split("/")]


def write_groups(groups):
    return "/".join(",".join(group) or "-" for group in groups)


@dataclass
class UnoQuatro:
    trays: list
    hands: list
    bag: list
    seat: int = 0
    phase: str = "place"
    #: The tile just drawn, or the tray with a lone Push tile.
    focus: str | int | None = None
    win_before_action: bool = False
    max_turns: int = 200
    turns: int = 0
    #: None while the game is live, then "won" (by `seat`), "drawn" or "truncated".
    result: str | None = None

    @classmethod
    def from_text(cls, text, tiles=TILES, players=None, **options):
        trays, hands, seat, phase = text.split()
        trays, hands = read_groups(trays), [sorted(hand, key=KINDS.index) for hand in read_groups(hands)]
        assert players in (None, len(hands))
        bag = list(tiles)
        for tile in itertools.chain(*trays, *hands):
            bag.remove(tile)
        phase, _, focus = phase.partition(":")
        game = cls(trays, hands, bag, int(seat), phase, int(focus) - 1 if phase == "push" else focus or None, **options)
        if phase in ("place", "discard"):
            game.begin_turn()
        return game

    def text(self):
        if self.result:
            phase = f"over:{self.seat if self.result == 'won' else '-'}"
        elif self.phase == "drawn":
            phase = f"drawn:{self.focus}"
        elif self.phase == "push":
            phase = f"push:{self.focus + 1}"
        else:
            phase = self.phase
        return f"{write_groups(self.trays)} {write_groups(self.hands)} {self.seat} {phase}"

    def copy(self):
        return replace(self, trays=[*map(list, self.trays)], hands=[*map(list, self.hands)], bag=list(self.bag))

    @property
    def hand(self):
        return self.hands[self.seat]

    @property
    def next_seat(self):
        return (self.seat + 1) % len(self.hands)

    def placements(self, slots):
        return [7 * slot + tray for slot in slots for tray in range(7) if fits(self.trays, self.hand[slot], tray)]

    def legal(self):
        if self.result:
            return []
        if self.phase == "place":
            return self.placements(range(len(self.hand)))
        if self.phase == "discard":
            return [DISCARD + slot for slot in range(len(self.hand))] + [PASS]
        if self.phase == "draw":
            return [DRAW]
        if self.phase == "drawn":
            return [*self.placements([self.hand.index(self.focus)]), PASS]
        if self.phase == "swap":
            return [SWAP + pair for pair in range(len(PAIRS))]
        return [PASS, PUSH_OUT]

    def play(self, action, chance):
        """`chance.draw(game)` names a tile of the bag, and `chance.lose(game, seat)` one of that seat's hand."""
        assert action in self.legal()
        if action < DISCARD:
            self.place(self.hand.pop(action // 7), action % 7, chance)
        elif action < DRAW:
            self.bag.append(self.hand.pop(action - DISCARD))
            self.phase = "draw"
        elif action == DRAW:
            self.phase, self.focus = "drawn", self.draw(chance)
        else:
            if action == PUSH_OUT:
                self.bag.append(self.trays[self.focus].pop())
            elif action != PASS:
                left, right = PAIRS[action - SWAP]
                self.trays[left], self.trays[right] = self.trays[right], self.trays[left]
            self.end_turn(chance)

    def place(self, tile, tray, chance):
        self.trays[tray].append(tile)
        if self.win_before_action and has_line(self.trays):
            self.result = "won"
        elif tile.endswith("s"):
            self.phase = "swap"
        elif tile.endswith("p") and len(self.trays[tray]) == 1:
            self.phase, self.focus = "push", tray
        else:
            if tile.endswith("p"):
                self.bag.append(self.trays[tray].pop(0))
            if tile.endswith("m") and not has_line(self.trays):
                while len(self.hands[self.next_seat]) > 1:
                    lost = chance.lose(self, self.next_seat)
                    self.hands[self.next_seat].remove(lost)
                    self.bag.append(lost)
            self.end_turn(chance)

    def draw(self, chance):
        tile = chance.draw(self)
        self.bag.remove(tile)
        self.hand.append(tile)
        self.hand.sort(key=KINDS.index)
        return tile

    def end_turn(self, chance):
        self.turns += 1
        if has_line(self.trays):
            self.result = "won"
            return
        while len(self.hand) < 3 and self.bag:
            self.draw(chance)
        if not self.anything_fits():
            self.result = "drawn"
        elif self.turns >= self.max_turns:
            self.result = "truncated"
        else:
            self.seat = self.next_seat
            self.begin_turn()

    def anything_fits(self):
        return any(fits(self.trays, tile, tray) for tile in itertools.chain(self.bag, *self.hands) for tray in range(7))

    def begin_turn(self):
        self.phase = "place" if self.placements(range(len(self.hand))) else "discard"

    def rewards(self):
        players = len(self.hands)
        if self.result != "won":
            return [0] * players
        return [1 if seat == self.seat else -1 / (players - 1) for seat in range(players)]

    def unseen(self, seat):
        return Counter(itertools.chain(self.bag, *(hand for other, hand in enumerate(self.hands) if other != seat)))

    def observation(self, seat):
        players, hand, unseen = len(self.hands), self.hands[seat], self.unseen(seat)
        phase = None if self.result else self.phase
        board = [0] * (13 * 42)
        for (tray, level), tile in cells(self.trays).items():
            board[6 * tray + level :: 42] = traits(tile)
        return [
            *board,
            *(value for slot in range(3) for value in traits(hand[slot] if slot < len(hand) else "")),
            *(int(phase == name) for name in PHASES),
            *one_hot((self.seat - seat) % players if phase else None, 4),
            *one_hot(hand.index(self.focus) if phase == "drawn" and seat == self.seat else None, 3),
            *one_hot(self.focus if phase == "push" else None, 7),
            players,
            *(len(self.hands[(seat + step) % players]) if step < players else 0 for step in range(4)),
            len(self.bag),
            *(unseen.get(kind, 0) for kind in KINDS),
        ]
