"""The scripted baselines against their definitions."""

import random

import numpy as np
import pytest

import fourfold
from fourfold.core.agent import BASELINES
from fourfold.games.uno_quatro import tactics, threats
from fourfold.games.uno_quatro.layout import MAX_TILES, SWAP_COUNT, TILE_NAMES
from fourfold.jit.decorators import unchecked
from fourfold.jit.vectors import nonzero
from reference import baselines, uno_quatro
from reference.lockstep import UNO_QUATRO_OPTIONS, live_positions, naive

TACTICAL = ["standard", "four", "early-win", "repeats", "twelve-tiles", "largest"]


def copies_of(twin, count):
    mask = np.isin(np.arange(32 if hasattr(twin, "board") else 48), twin.legal())
    return np.tile(np.int8(twin.observation(twin.seat)), (count, 1)), np.tile(mask, (count, 1))


def assert_chooses(name, game, twins, definition):
    """The agent must pick all the actions of its definition and no others. Return how many choices were narrowed."""
    agent, narrowed = fourfold.agent(name, game, seed=0), 0
    for twin in twins:
        expected = definition(twin)
        assert set(agent.act(*copies_of(twin, 20 * len(expected))).tolist()) == expected, twin.text()
        narrowed += len(expected) < len(twin.legal())
    return narrowed


def twins_of(game, games, seed):
    return [naive(game, position) for position in live_positions(game, games, seed)]


@pytest.mark.parametrize("squares", [False, True])
def test_quarto_greedy(squares):
    game = fourfold.game("quarto", squares=squares)
    assert assert_chooses("greedy", game, twins_of(game, 10, 0), baselines.quarto_greedy) > 30


@pytest.mark.parametrize(
    ("games", "squares"), [(12, False), (30, True), pytest.param(150, False, marks=pytest.mark.slow)]
)
def test_quarto_careful(games, squares):
    game = fourfold.game("quarto", squares=squares)
    batch, greedy, twins = fourfold.batch(game, games, autoreset=False), fourfold.agent("greedy", game, seed=1), []
    step = batch.reset()
    while len(rows := np.flatnonzero(~step.terminated)):
        twins += [naive(game, batch.position(row)) for row in rows]
        actions = np.zeros(games, int)
        actions[rows] = greedy.act(step.observation[rows], step.action_mask[rows])
        step = batch.step(actions, where=rows)
    twins = [twin for twin in twins if twin.board.count(None) <= 6]  # With more, the naive search takes minutes.
    assert_chooses("careful", game, twins, baselines.quarto_careful)
    assert sum(baselines.quarto_careful(twin) != baselines.quarto_greedy(twin) for twin in twins) >= games // (
        10 if squares else 3
    )


@pytest.mark.parametrize("games", [3, pytest.param(40, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TACTICAL)
def test_uno_quatro_greedy(name, games):
    game = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name])
    assert_chooses("greedy", game, twins_of(game, games, games), baselines.uno_quatro_greedy)


@pytest.mark.parametrize("count", [1, pytest.param(8, marks=pytest.mark.slow)])
def test_uno_quatro_careful(count):
    narrowed = 0
    for name in TACTICAL:
        game = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name])
        twins = [twin for twin in twins_of(game, 4 * count, count) if sum(map(len, twin.trays)) > 6]
        # A Swap tile in hand costs the naive search seconds.
        cheap = [
            twin for twin in twins if sum(len(baselines.boards_after(twin, a)) for a in twin.legal()) <= 21 + count
        ]
        narrowed += assert_chooses(
            "careful", game, random.Random(0).sample(cheap, 2 * count), baselines.uno_quatro_careful
        )
    assert narrowed > 2 * count


@pytest.mark.parametrize("count", [3, pytest.param(50, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TACTICAL)
def test_winning_trays_of_every_kind_of_tile(name, count):
    game = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name])
    twins = [twin for twin in twins_of(game, count, 5) if not uno_quatro.has_line(twin.trays)]
    for twin in random.Random(0).sample(twins, count):
        states = game.load(twin.text())
        states["hand_sizes"] = 1
        for tile, tile_name in enumerate(TILE_NAMES):
            states["hands"] = tile
            trays = baselines.winning_trays(twin.trays, tile_name, game.win_before_action)
            assert winning_trays_of_hand(states[0]) == sum(1 << tray for tray in trays), (twin.text(), tile_name)


@unchecked
def winning_trays_of_hand(state):
    board, tiles = threats.new_board(), threats.new_tile_table()
    threats.copy_board(state, board)
    threats.list_hand(state, tiles)
    return nonzero(threats.winning_tiles(board, tiles, state.win_before_action != 0, threats.new_memo()))


@pytest.mark.parametrize("count", [1, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TACTICAL)
def test_endings_of_a_turn(name, count):
    game, rng = fourfold.game("uno-quatro", **UNO_QUATRO_OPTIONS[name]), random.Random(1)
    for twin in rng.sample(twins_of(game, 2 * count, 6), 3 * count):
        state, action = game.load(twin.text())[0], rng.choice(twin.legal())
        board = np.zeros(threats.OCCUPIED + 1, np.int64)
        tiles = np.zeros(threats.TILE_AT + MAX_TILES, np.int64)
        memo = np.zeros(2 * threats._SLOT, np.int64)  # In so small a memo, entries keep replacing each other.
        endings = np.zeros(SWAP_COUNT * tactics.ENDING, np.int64)
        threats.list_tiles(state, tiles)
        found = tactics.list_endings(state, action, tiles, memo, board, endings)
        expected = []
        for trays in baselines.boards_after(twin, action):
            if uno_quatro.has_line(trays):
                expected.append([1, 0, 0, 0])
                continue
            own, others = (
                [baselines.winning_trays(trays, tile, game.win_before_action) for tile in tiles]
                for tiles in (baselines.kept_tiles(twin, action), twin.unseen(twin.seat).elements())
            )
            expected.append([0, sum(map(bool, others)), sum(map(bool, own)), len(set().union(*own))])
        assert sorted(endings.reshape(-1, tactics.ENDING)[:found].tolist()) == sorted(expected), (twin.text(), action)


@pytest.mark.parametrize("name", BASELINES)
@pytest.mark.parametrize("game", ["quarto", "uno-quatro"])
def test_ties_are_broken_evenly(game, name):
    twin = naive(fourfold.game(game), live_positions(fourfold.game(game), 1, 0)[0])
    counts = np.bincount(fourfold.agent(name, game, seed=0).act(*copies_of(twin, 30 * len(twin.legal()) * 4)))
    assert np.all(abs(counts[twin.legal()] - 120) < 55)
