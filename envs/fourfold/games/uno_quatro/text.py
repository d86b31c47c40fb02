"""UNO Quatro in characters."""

from fourfold.arrays import State
from fourfold.core.game import Game
from fourfold.core.status import BOLD, DIM, headline, marked, styled
from fourfold.games.uno_quatro import notation
from fourfold.games.uno_quatro.layout import HEIGHT, TILE_NAMES, TRAYS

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


def tile_text(tile: int, colour: bool) -> str:
    name = TILE_NAMES[tile]
    return styled(f"{SYMBOLS[name[0]]}{name:3}", _STYLES[name[0]], colour)


def status(game: Game, state: State) -> str:
    return headline(state, _TASKS[game.phase(state)])


def draw(game: Game, state: State, viewer: int | None, colour: bool) -> str:
    position = notation.read(state)
    winning = position.winning_cells() if position.phase.startswith("over") else set()

    def cell(tray: int, level: int) -> str:
        tiles = position.trays[tray]
        shown = tile_text(tiles[level], colour) if level < len(tiles) else styled(" .  ", DIM, colour)
        return marked(shown, (tray, level) in winning, colour)

    lines = ["|" + "|".join(cell(tray, level) for tray in range(TRAYS)) + "|" for level in reversed(range(HEIGHT))]
    lines += ["+" + "------+" * TRAYS, "   " + "      ".join(str(tray + 1) for tray in range(TRAYS))]
    lines.append(styled(LEGEND, DIM, colour))
    phase, _, detail = position.phase.partition(":")
    for seat, hand in enumerate(position.hands):
        face_up = viewer in (None, seat)
        tiles = [tile_text(tile, colour) if face_up else styled("####", DIM, colour) for tile in hand]
        drew = f"  (drew {detail})" if face_up and phase == "drawn" and seat == position.seat else ""
        lines.append(f"player_{seat}: {'  '.join(tiles) or '-'}{drew}".rstrip())
    lines += [f"bag: {position.bag_size}", styled(status(game, state), BOLD, colour)]
    return "\n".join(lines)
