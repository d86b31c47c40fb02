"""Plays the compiled games and the naive ones side by side."""

import random
from collections import Counter

import numpy as np

import fourfold
from reference.baselines import boards_after
from reference.quarto import Quarto
from reference.uno_quatro import KINDS, UnoQuatro, has_line, read_groups

#: Options that between them reach every rule: repeated tiles, a bag that starts empty, boards that fill.
UNO_QUATRO_OPTIONS = {
    "standard": {},
    "three": {"players": 3},
    "four": {"players": 4},
    "early-win": {"win_before_action": True},
    "early-win-four": {"win_before_action": True, "players": 4},
    "short": {"players": 3, "max_turns": 7},
    "twelve-tiles": {"players": 4, "tiles": "R0 R1m G2m G3s Y4p Y5 B0m B1 R2p G4 Y3s B5m"},
    "repeats": {"players": 3, "tiles": ["R0", "R0", "R1s", "G1p", "G2m", "Y3", "Y3p", "B4s", "B5", "B5m"] * 3},
    "largest": {"tiles": random.Random(0).choices(KINDS, k=64)},
    "plain": {"tiles": KINDS[::4] * 2, "players": 3},
    "pushes": {"tiles": KINDS[2::8], "max_turns": 60, "win_before_action": True},
}


def naive(game, position):
    return (Quarto if game.name == "quarto" else UnoQuatro).from_text(position, **game.options)


class CopiedChance:
    """Gives the outcomes that lead to the hands of a position. The naive game fails on one that is impossible."""

    def __init__(self, position):
        self.hands = read_groups(position.split()[1])

    def draw(self, game):
        return next(iter(Counter(self.hands[game.seat]) - Counter(game.hand)))

    def lose(self, game, seat):
        return next(iter(Counter(game.hands[seat]) - Counter(self.hands[seat])))


def follow(twin, action, position):
    twin.play(action, *([CopiedChance(position)] if isinstance(twin, UnoQuatro) else []))


def choose(twin, rng, avoid_winning):
    legal = twin.legal()
    rng.shuffle(legal)
    if not avoid_winning:
        return legal[0]
    if isinstance(twin, Quarto):
        return next((action for action in legal if twin.after(action).result != "won"), legal[0])
    return next((action for action in legal if not all(map(has_line, boards_after(twin, action)))), legal[0])


def play_both(game, games, seed):
    """Yield (position, views by seat, the row of the step, naive twin) at every step. Odd rows avoid winning."""
    rng, batch = random.Random(seed), fourfold.batch(game, games, seed, autoreset=False, on_illegal="raise")
    step = batch.reset()
    twins = {row: naive(game, batch.position(row)) for row in range(games)}
    while True:
        views = np.stack([batch.observe(seat) for seat in range(game.players)], axis=1)
        for row, twin in twins.items():
            yield batch.position(row), views[row], step._make(values[row] for values in step), twin
        twins = {row: twin for row, twin in twins.items() if not twin.result}
        if not twins:
            return
        actions = {row: choose(twin, rng, row % 2) for row, twin in twins.items()}
        step = batch.step([actions.get(row, 0) for row in range(games)], where=list(actions))
        for row, action in actions.items():
            follow(twins[row], action, batch.position(row))


def live_positions(game, games, seed):
    return [position for position, _, _, twin in play_both(game, games, seed) if not twin.result]
