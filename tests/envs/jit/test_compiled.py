"""The decorators and bit operations under all compiled code."""

import sys
import time

import numpy as np
import pytest

import fourfold
from fourfold.games.uno_quatro import layout, observation, rules
from fourfold.games.uno_quatro.layout import TILE_NAMES
from fourfold.jit import decorators
from fourfold.jit.bits import each_bit
from fourfold.jit.cache import digest
from fourfold.jit.decorators import unchecked
from reference.uno_quatro import TILES


@unchecked
def factorial(number):
    return number * factorial(number - 1) if number > 1 else 1


@unchecked
def factorials(small):
    return factorial(3), factorial(small[0]), factorial(number=4)


def test_literals_narrow_integers_keywords_and_recursion():
    assert factorials(np.int8([20])) == (6, 2432902008176640000, 24)


@unchecked
def write_bits(word, out):
    for count, index in enumerate(each_bit(word)):
        out[count] = index


@pytest.mark.parametrize("indices", [[], [0], [3, 4, 63], list(range(64))])
def test_each_bit_visits_the_set_bits_from_the_lowest(indices):
    out = np.full(65, -1)
    write_bits(np.uint64(sum(1 << index for index in indices)).astype(np.int64), out)
    assert out[out >= 0].tolist() == indices


def test_trays_of_every_set_of_trays():
    rng = np.random.default_rng(0)
    for trays in range(128):
        cells = sum(int(rng.integers(1, 64)) << 6 * tray for tray in range(7) if trays >> tray & 1)
        assert rules.trays_of(cells) == trays


def test_tile_at_reads_back_every_tile():
    game = fourfold.game("uno-quatro")
    for name in TILES:
        state = game.load(f"-/-/{name}/-/-/-/- -/- 0 discard")[0]
        assert TILE_NAMES[rules.tile_at(state, 12)] == name


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [(layout, "IN_DRAW", 9), (layout, "SWAP_GAP", layout.SWAP_GAP[::-1]), (rules, "enter", rules.begin_turn)],
    ids=["number", "array", "function"],
)
def test_the_cache_notices_a_change_to_what_is_reached_through_a_module(monkeypatch, module, name, value):
    def digests():
        return digest(rules.apply.py_func), digest(observation.restore.py_func)

    before = digests()
    assert digests() == before
    monkeypatch.setattr(module, name, value)
    assert digests() != before


@pytest.mark.parametrize("is_terminal", [False, True])
def test_slow_compiling_is_announced_on_a_terminal(monkeypatch, is_terminal):
    said = []
    monkeypatch.setattr(decorators, "_announce", lambda: said.append(True))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(decorators.CPUDispatcher, "compile", lambda *_: time.sleep(1.3))
    decorators.compiled(lambda: 0).compile(())
    assert bool(said) == is_terminal
