import os
import re
import subprocess
import sys

import numpy as np
import pytest

import fourfold
from fourfold.games.uno_quatro.layout import TILE_NAMES

pytest.importorskip("pygame")

QUARTO, UNO = fourfold.game("quarto"), fourfold.game("uno-quatro")
EMPTY_TRAYS = "-/-/-/-/-/-/-"


def state(game, position):
    return game.load(position, allow_finished=True)[0]


def both(game, position, viewer=None):
    return game.draw_text(state(game, position), viewer, False), game.draw_picture(state(game, position), viewer)


def count(image, colour):
    return int((np.abs(image.astype(int) - colour).max(axis=-1) < 12).sum())


def test_all_sixteen_pieces_look_different_on_one_cell():
    drawn = [both(QUARTO, f"{piece:x}.../..../..../.... -") for piece in range(16)]
    assert len({words.splitlines()[2] for words, _ in drawn}) == 16
    cells = [image[30:140, 45:145].astype(int) for _, image in drawn]
    for index, cell in enumerate(cells):
        for other in cells[:index]:
            assert (np.abs(cell - other).max(axis=-1) > 40).sum() > 150


def test_all_96_tiles_differ_in_shape_so_that_colour_is_not_needed():
    shapes, words = [], set()
    for name in TILE_NAMES:
        game = fourfold.game("uno-quatro", tiles=[name] * 12)
        drawing, image = both(game, f"{name}/-/-/-/-/-/- -/- 0 place")
        grey = image[362:408, 30:78].mean(axis=-1)
        shapes.append(np.digitize(grey - np.median(grey), [-30, 30]))
        words.add(drawing.splitlines()[5])
        assert dict(zip("RGYB", "▲■●✦", strict=True))[name[0]] + name in drawing.splitlines()[5]
    assert len(words) == 96
    differences = (np.array(shapes)[:, None] != np.array(shapes)[None]).sum(axis=(2, 3))
    assert differences[~np.eye(96, dtype=bool)].min() >= 15


@pytest.mark.parametrize(
    ("game", "live", "won", "mark"),
    [
        (QUARTO, "135./..../..../.... 7", "1357/..../..../.... -", (255, 208, 84)),
        (UNO, "R0/R2/R4/-/-/-/- R5/B0 0 place", "R0/R2/R4/R5/-/-/- -/B0 0 over:0", (255, 255, 255)),
    ],
)
def test_the_winning_line_is_marked(game, live, won, mark):
    (live_text, live_image), (won_text, won_image) = both(game, live), both(game, won)
    assert (live_text.count(">"), won_text.count(">")) == (0, 4)
    assert "player_0 wins" in won_text
    assert count(won_image[:, :480], mark) > count(live_image[:, :480], mark) + 2000
    assert live_image.shape == won_image.shape == (480, 768, 3)
    assert won_image.dtype == np.uint8


@pytest.mark.parametrize("rests", [("Y3,B1 0 place", "G2,B5 0 place"), ("Y3,B1 1 drawn:Y3", "G2,B5 1 drawn:B5")])
def test_a_viewer_sees_nothing_of_other_hands(rests):
    for viewer, alike in ((0, True), (1, False), (None, False)):
        first, second = (both(UNO, f"{EMPTY_TRAYS} R0,G1/{rest}", viewer) for rest in rests)
        assert (first[0] == second[0]) == alike
        assert np.array_equal(first[1], second[1]) == alike


@pytest.mark.parametrize(
    ("game", "position"), [(QUARTO, "1357/..../..../.... -"), (UNO, "R0/-/-/-/-/-/- G1/- 0 place")]
)
def test_colour_only_adds_escape_codes(game, position):
    plain, coloured = (game.draw_text(state(game, position), 1, colour) for colour in (False, True))
    assert coloured != plain == re.sub(r"\x1b\[[0-9;]*m", "", coloured)


@pytest.mark.slow
def test_drawing_needs_no_display_and_prints_nothing():
    code = "import fourfold; e = fourfold.env('quarto', 'rgb_array'); e.reset(); print(e.render().shape)"
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "PYGAME_HIDE_SUPPORT_PROMPT")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "(480, 768, 3)\n"
