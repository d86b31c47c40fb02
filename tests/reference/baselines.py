"""The actions that `greedy` and `careful` may choose, by trying everything."""

import functools
from fractions import Fraction
from math import comb

from reference import quarto, uno_quatro


def best(scores):
    return {action for action, score in scores.items() if score == max(scores.values())}


def quarto_greedy(game):
    if game.hand is not None:
        return best({cell: game.after(cell).result == "won" for cell in game.legal()})
    offers = {give: game.after(give) for give in game.legal()}
    return best(
        {give: all(offer.after(cell).result != "won" for cell in offer.legal()) for give, offer in offers.items()}
    )


def quarto_careful(game):
    """Look through this turn and two more for each player; prefer a quicker win and a slower loss."""
    placements = 4 if game.hand is None else 5
    return best({action: _quarto_score(game, action, placements) for action in game.legal()})


def _quarto_score(game, action, placements):
    after = game.after(action)
    if after.result:
        return placements if after.result == "won" else 0
    if action >= 16:
        return -_quarto_value(tuple(after.board), after.hand, placements, game.squares)
    return _quarto_value(tuple(after.board), None, placements - 1, game.squares) if placements > 1 else 0


@functools.lru_cache(200_000)
def _quarto_value(board, hand, placements, squares):
    game = quarto.Quarto(list(board), hand, squares=squares)
    if hand is not None and any(game.after(cell).result == "won" for cell in game.legal()):
        return placements
    return max(_quarto_score(game, action, placements) for action in game.legal())


def boards_after_placing(trays, tile, tray, win_before_action):
    """List the boards on which a turn can end once this tile is dropped."""
    dropped = [[*tiles, tile] if index == tray else tiles for index, tiles in enumerate(trays)]
    if win_before_action and uno_quatro.has_line(dropped):
        return [dropped]
    if tile.endswith("s"):
        return [_swapped(dropped, pair) for pair in uno_quatro.PAIRS]
    if tile.endswith("p"):
        return [_pushed(dropped, tray)] + ([] if trays[tray] else [dropped])
    return [dropped]


def _swapped(trays, pair):
    return [trays[sum(pair) - index if index in pair else index] for index in range(7)]


def _pushed(trays, tray):
    return [tiles[1:] if index == tray else tiles for index, tiles in enumerate(trays)]


def winning_trays(trays, tile, win_before_action):
    return [
        tray
        for tray in range(7)
        if uno_quatro.fits(trays, tile, tray)
        and any(map(uno_quatro.has_line, boards_after_placing(trays, tile, tray, win_before_action)))
    ]


def boards_after(game, action):
    if action < uno_quatro.DISCARD:
        return boards_after_placing(game.trays, game.hand[action // 7], action % 7, game.win_before_action)
    if action == uno_quatro.PUSH_OUT:
        return [_pushed(game.trays, game.focus)]
    if action >= uno_quatro.SWAP:
        return [_swapped(game.trays, uno_quatro.PAIRS[action - uno_quatro.SWAP])]
    return [game.trays]


def kept_tiles(game, action):
    spent = action // 7 if action < uno_quatro.DISCARD else action - uno_quatro.DISCARD
    return [tile for slot, tile in enumerate(game.hand) if slot != spent]


def uno_quatro_wins(game):
    return {action for action in game.legal() if any(map(uno_quatro.has_line, boards_after(game, action)))}


def uno_quatro_greedy(game):
    return uno_quatro_wins(game) or set(game.legal())


def uno_quatro_careful(game):
    unseen = game.unseen(game.seat)

    def score(action, trays):
        size = len(game.hands[game.next_seat])
        if action < uno_quatro.DISCARD and game.hand[action // 7].endswith("m"):
            size = min(size, 1)
        harmless = sum(n for tile, n in unseen.items() if not winning_trays(trays, tile, game.win_before_action))
        threatens = any(winning_trays(trays, tile, game.win_before_action) for tile in kept_tiles(game, action))
        return Fraction(comb(harmless, size), comb(unseen.total(), size)) * (Fraction(13, 10) if threatens else 1)

    return uno_quatro_wins(game) or best(
        {action: max(score(action, trays) for trays in boards_after(game, action)) for action in game.legal()}
    )
