"""UNO Quatro as text: positions and actions, and the table drawn in characters."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from fourfold.core import Game, State
from fourfold.core.errors import FourfoldError, quoted, unknown
from fourfold.core.status import DRAWN, LIVE, WON
from fourfold.core.styles import BOLD, DIM, marked, styled
from fourfold.core.words import headline
from fourfold.games.uno_quatro import UnoQuatro, layout, rules
from fourfold.games.uno_quatro.layout import HAND, HEIGHT, PHASES, TILE_NAMES, TRAYS, tile_named

Tiles = tuple[int, ...]

#: What each plane adds to a tile's number: colours, numbers, effects.
_PLANE_VALUES = np.array([0, 24, 48, 72, 0, 4, 8, 12, 16, 20, 1, 2, 3])
_CELLS = np.arange(TRAYS * HEIGHT)
SYMBOLS = {"R": "▲", "G": "■", "Y": "●", "B": "✦"}
LEGEND = "▲R red, ■G green, ●Y yellow, ✦B blue; s swap, p push, m minus 2"
_STYLES = {
    "R": "1;38;5;231;48;5;160",
    "G": "1;38;5;231;48;5;28",
    "Y": "1;38;5;16;48;5;220",
    "B": "1;38;5;231;48;5;26",
}
_TASKS = {
    "place": "place",
    "discard": "discard or pass",
    "draw": "draw",
    "drawn": "place or pass",
    "swap": "swap two trays",
    "push": "push out or pass",
}


class Position(NamedTuple):
    """A state in plain Python values. Tiles are indices into `TILE_NAMES`, and trays list the bottom tile first."""

    trays: tuple[Tiles, ...]
    hands: tuple[Tiles, ...]
    bag_size: int
    seat: int
    #: The two parts of the phase in position text, such as `place`, `drawn:R4`, `push:3` or `over:1`.
    phase: str
    detail: str

    def drawn_slot(self, viewer: int | None) -> int | None:
        """Return the slot of the tile just drawn, if there is one and `viewer` may see it."""
        is_seen = self.phase == "drawn" and viewer in (None, self.seat)
        return self.hands[self.seat].index(tile_named(self.detail)) if is_seen else None

    def winning_cells(self) -> set[tuple[int, int]]:
        """Return the (tray, level) of each tile in a line of one colour or number, once the game is over."""
        board = {(tray, level): tile for tray, tiles in enumerate(self.trays) for level, tile in enumerate(tiles)}
        cells: set[tuple[int, int]] = set()
        for tray, level in board if self.phase == "over" else ():
            for right, up in ((0, 1), (1, 0), (1, 1), (1, -1)):
                line = [(tray + right * step, level + up * step) for step in range(4)]
                names = [TILE_NAMES[board[cell]] for cell in line if cell in board]
                if len(names) == 4 and any(len({name[part] for name in names}) == 1 for part in (0, 1)):
                    cells.update(line)
        return cells


def read(state: State) -> Position:
    occupied, seat, focus = int(state["occupied"]), int(state["seat"]), int(state["focus"])
    tiles = (_PLANE_VALUES @ (state["planes"][:, None] >> _CELLS & 1)).tolist()
    trays = tuple(
        tuple(tiles[cell] for cell in range(first, first + HEIGHT) if occupied >> cell & 1)
        for first in range(0, TRAYS * HEIGHT, HEIGHT)
    )
    hands = tuple(_hand(state, player) for player in range(state["players"]))
    phase, detail = PHASES[int(state["phase"])], ""
    if state["status"] != LIVE:
        phase, detail = "over", str(seat) if state["status"] == WON else "-"
    elif phase in ("drawn", "push"):
        detail = TILE_NAMES[hands[seat][focus]] if phase == "drawn" else str(focus + 1)
    return Position(trays, hands, int(state["bag_size"]), seat, phase, detail)


def _hand(state: State, seat: int) -> Tiles:
    return tuple(state["hands"][seat, : state["hand_sizes"][seat]].tolist())


def describe(state: State, action: int) -> str:
    def tile_in(slot: int) -> str:
        hand = _hand(state, state["seat"])
        return TILE_NAMES[hand[slot]] if slot < len(hand) else f"empty slot {slot}"

    if action < layout.DISCARD:
        return f"place {tile_in(action // TRAYS)} in tray {action % TRAYS + 1}"
    if action < layout.DRAW:
        return f"discard {tile_in(action - layout.DISCARD)}"
    if layout.SWAP <= action < layout.PUSH_OUT:
        left, right = layout.SWAP_PAIRS[action - layout.SWAP]
        return f"swap trays {left + 1} and {right + 1}"
    return {layout.DRAW: "draw", layout.PASS: "pass", layout.PUSH_OUT: "push out"}[action]


def write(state: State) -> str:
    def groups(all_tiles: tuple[Tiles, ...]) -> str:
        return "/".join(",".join(TILE_NAMES[tile] for tile in tiles) or "-" for tiles in all_tiles)

    position = read(state)
    phase = f"{position.phase}:{position.detail}" if position.detail else position.phase
    return f"{groups(position.trays)} {groups(position.hands)} {position.seat} {phase}"


def parse(game: UnoQuatro, text: str, state: State, allow_finished: bool) -> None:
    words = re.sub(r" ?([,/:]) ?", r"\1", " ".join(text.split())).split()
    if len(words) != 4:
        raise FourfoldError("expected TRAYS HANDS SEAT PHASE, as in 'R0,R2/-/G2s/-/-/-/- R4,G1,B5m/Y0s,Y3,B1 0 place'")
    trays = _groups(words[0], "tray", TRAYS, HEIGHT)
    hands = _groups(words[1], "hand", game.players, HAND)
    if words[2] not in map(str, range(game.players)):
        raise FourfoldError(f"the seat must be from 0 to {game.players - 1}, not {quoted(words[2])}")
    _lay_out(game, state, trays, hands)
    state["seat"] = seat = int(words[2])
    phase, colon, detail = words[3].lower().partition(":")
    if phase == "over":
        if not allow_finished or detail not in ("-", words[2]):
            raise FourfoldError("the game is finished: the phase is over")
        state["status"] = DRAWN if detail == "-" else WON
        return
    if phase not in PHASES:
        raise unknown("phase", phase, PHASES)
    if bool(colon) != (phase in ("drawn", "push")):
        raise FourfoldError("the phase must be place, discard, draw, drawn:TILE, swap or push:TRAY")
    if rules.has_line(state["planes"]) and (game.win_before_action or phase not in ("swap", "push")):
        raise FourfoldError("the game is finished: the board holds a line")
    if phase in ("place", "discard") and not rules.any_tile_fits(state):
        raise FourfoldError("the game is finished: no tile off the board fits any tray")
    rules.enter(state, PHASES.index(phase), _checked_focus(state, phase, detail, trays, hands[seat]))


def _groups(text: str, kind: str, count: int, capacity: int) -> list[list[int]]:
    groups = [[] if part == "-" else [tile_named(name) for name in part.split(",")] for part in text.split("/")]
    if len(groups) != count:
        raise FourfoldError(f"expected {count} {kind}s, found {len(groups)}")
    if any(len(group) > capacity for group in groups):
        raise FourfoldError(f"a {kind} is overfull: it holds at most {capacity} tiles")
    return groups


def _lay_out(game: UnoQuatro, state: State, trays: list[list[int]], hands: list[list[int]]) -> None:
    bag = Counter(game.box)
    bag.subtract(tile for group in trays + hands for tile in group)
    for tile, left in bag.items():
        if left < 0:
            raise FourfoldError(f"tile {TILE_NAMES[tile]} is overused: the box holds {game.box.count(tile)} of it")
    rules.clear(state)
    for tray, tiles in enumerate(trays):
        for tile in tiles:
            rules.drop(state, tile, tray)
    for seat, tiles in enumerate(hands):
        tiles.sort()
        state["hands"][seat, : len(tiles)] = tiles
        state["hand_sizes"][seat] = len(tiles)
    state["bag_size"] = bag.total()
    state["bag"][: bag.total()] = list(bag.elements())


def _checked_focus(state: State, phase: str, detail: str, trays: list[list[int]], hand: list[int]) -> int:
    """Check what a phase in mid-turn needs, and return its drawn slot or pushed tray."""
    if phase in ("draw", "swap", "push") and len(hand) == HAND:
        raise FourfoldError(f"phase {phase} cannot have three tiles in the acting hand")
    if phase == "draw" and not state["bag_size"]:
        raise FourfoldError("phase draw needs a tile in the bag, which is empty")
    if phase == "swap" and not any(tiles and tiles[-1] % 4 == layout.SWAPS for tiles in trays):
        raise FourfoldError("phase swap needs a Swap tile on top of a tray")
    if phase == "drawn":
        tile = tile_named(detail)
        if tile not in hand:
            raise FourfoldError(f"the drawn tile {TILE_NAMES[tile]} is not in the acting hand")
        return hand.index(tile)
    if phase == "push":
        if detail not in map(str, range(1, TRAYS + 1)):
            raise FourfoldError(f"the pushed tray must be from 1 to {TRAYS}, not {quoted(detail)}")
        if [tile % 4 for tile in trays[int(detail) - 1]] != [layout.PUSHES]:
            raise FourfoldError(f"phase push needs tray {detail} to hold just a Push tile")
        return int(detail) - 1
    return 0


def tile_text(tile: int, colour: bool) -> str:
    name = TILE_NAMES[tile]
    return styled(f"{SYMBOLS[name[0]]}{name:3}", _STYLES[name[0]], colour)


def status(game: Game, state: State) -> str:
    return headline(state, _TASKS[game.phase(state)])


def draw(game: Game, state: State, viewer: int | None, colour: bool) -> str:
    position = read(state)
    winning = position.winning_cells()

    def cell(tray: int, level: int) -> str:
        tiles = position.trays[tray]
        shown = tile_text(tiles[level], colour) if level < len(tiles) else styled(" .  ", DIM, colour)
        return marked(shown, (tray, level) in winning, colour)

    lines = ["|" + "|".join(cell(tray, level) for tray in range(TRAYS)) + "|" for level in reversed(range(HEIGHT))]
    lines += ["+" + "------+" * TRAYS, "   " + "      ".join(str(tray + 1) for tray in range(TRAYS))]
    lines.append(styled(LEGEND, DIM, colour))
    for seat, hand in enumerate(position.hands):
        face_up = viewer in (None, seat)
        tiles = [tile_text(tile, colour) if face_up else styled("####", DIM, colour) for tile in hand]
        drew = f"  (drew {position.detail})" if face_up and position.phase == "drawn" and seat == position.seat else ""
        lines.append(f"player_{seat}: {'  '.join(tiles) or '-'}{drew}".rstrip())
    lines += [f"bag: {position.bag_size}", styled(status(game, state), BOLD, colour)]
    return "\n".join(lines)
