"""The decorators and bit operations under all compiled code."""

import numpy as np

import fourfold
from fourfold.games.uno_quatro import board, rules
from fourfold.games.uno_quatro.layout import TILE_NAMES
from fourfold.jit.decorators import compiled
from reference.uno_quatro import TILES


@compiled
def factorial(number):
    return number * factorial(number - 1) if number > 1 else 1


@compiled
def factorials(small):
    return factorial(3), factorial(small[0]), factorial(number=4)


def test_literals_narrow_integers_keywords_and_recursion():
    assert factorials(np.int8([20])) == (6, 2432902008176640000, 24)


def test_trays_of_every_set_of_trays():
    rng = np.random.default_rng(0)
    for trays in range(128):
        cells = sum(int(rng.integers(1, 64)) << 6 * tray for tray in range(7) if trays >> tray & 1)
        assert board.trays_of(cells) == trays


def test_tile_at_reads_back_every_tile():
    game = fourfold.game("uno-quatro")
    for name in TILES:
        state = game.load(f"-/-/{name}/-/-/-/- -/- 0 discard")[0]
        assert TILE_NAMES[rules.tile_at(state, 12)] == name
