"""What version 2 of UNO Quatro's features adds: how safe the next drop can be, and whether it lets a kept tile win.

To be quick, the next tile is dropped without its Swap or Push, and a tile that would win after it is taken to fit.
"""

import numpy as np

from fourfold.core import Array, Field, field_offsets
from fourfold.games.uno_quatro import tactics
from fourfold.games.uno_quatro.layout import HEIGHT, PUSHES, SWAPS, TRAITS, TRAYS
from fourfold.games.uno_quatro.rules import around, colour_plane, landings, number_plane, trays_of
from fourfold.games.uno_quatro.threats import OCCUPIED, TILE_AT, UNSEEN, WITH_EFFECT, reach_of, traits_with
from fourfold.jit.bits import count_bits, each_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import bit_counts, equal, least, loader, nonzero, or_into
from fourfold_lab.models.symmetric import EACH, UNIT, add

FIELDS = (
    # Trays that can grow by one without letting any tile win; whether those are odd; trays that let a kept tile win.
    Field("trays", (3,)),
    # Kept tiles: the safe drops of plain ones and of others; those with a safe drop; those with no drop; the drops that
    # set up another kept tile; and the most danger that a plain one must leave.
    Field("own_drops", (6,)),
    # The share of unseen tiles that fit nowhere. Of Swap tiles, the share with a safe drop, and that hand over a win.
    Field("other_tiles", (3,)),
    # Means over unseen plain tiles: their safe drops; whether just one is; whether any is; the least danger; and the
    # share of all drops, and of the safest, that hand over a win.
    Field("plain_tiles", (6,)),
    # If the next player drops their safest plain tile: the chance of no safe drop; the danger that they leave; the
    # chance that they hand over a win; the chance of no plain drop at all.
    Field("next_hand", (4,)),
)
TRAY_COUNTS, OWN_DROPS, OTHER_TILES, PLAIN_TILES, NEXT_HAND, SIZE = field_offsets(FIELDS)

#: Dangers are counted up to this many tiles.
_MOST_DANGER = 11
#: Shares of up to seven drops are whole multiples of one in this. `_SHARES[n]` is that of one drop among n.
_PARTS = 420
_SHARES = _PARTS // np.arange(TRAYS + 1).clip(1)
#: For each trait, a vector with a lane for each tray. The spare last lane holds the trays where the trait fits.
_LANES, _each_tray = TRAYS + 1, loader(TRAYS + 1)
_new_winners, _new_sums = stack_words(_LANES * TRAITS, zeroed=True), stack_words(SIZE, zeroed=True)
_new_levels = stack_words(_MOST_DANGER + 1, zeroed=True)


@inlined
def _winners(cells: int, landing: int, tiles: Array, trait: int, memo: Array) -> int:
    """Return the tiles that would win by a line of one trait."""
    reach = reach_of(cells, tiles, memo)
    alike, swaps, pushes = tiles[trait], tiles[WITH_EFFECT + SWAPS], tiles[WITH_EFFECT + PUSHES]
    winners: int = alike & ~pushes if reach.plain & landing else 0
    winners |= swaps if reach.by_swap & cells else swaps & alike if reach.by_swap & landing else 0
    winners |= pushes if reach.by_any_push & landing else pushes & alike if reach.by_push & landing else 0
    return winners


@unchecked
def _list_winners(board: Array, tiles: Array, kept: int, memo: Array, winners: Array, row: Array) -> int:
    """Fill in the tiles that would win after a drop, by its tray and a trait of its tile. Return those that win now."""
    occupied, now, quiet = board[OCCUPIED], 0, 0
    twos, threes = traits_with(board, 2), traits_with(board, 3)  # No other traits can win yet.
    for trait in range(TRAITS):
        winners[_LANES * trait + TRAYS] = trays_of(landings(occupied) & (around(board[trait]) | ~around(occupied)))
    for trait in each_bit(threes):
        now |= _winners(board[trait], landings(occupied), tiles, trait, memo)
    for cell in each_bit(landings(occupied)):
        tray, landing, after_any = cell // HEIGHT, landings(occupied | 1 << cell), 0
        for trait in each_bit(threes):
            after_any |= _winners(board[trait], landing, tiles, trait, memo)
        for trait in range(TRAITS):
            winners[_LANES * trait + tray] = after_any
        for trait in each_bit(twos):
            winners[_LANES * trait + tray] |= _winners(board[trait] | 1 << cell, landing, tiles, trait, memo)
        quiet += after_any & (tiles[UNSEEN] | kept) == 0
        row[TRAY_COUNTS + 2] += EACH if after_any & kept else 0
    row[TRAY_COUNTS], row[TRAY_COUNTS + 1] = EACH * quiet, UNIT * (quiet & 1)
    return now


@inlined
def _judge_drops(winners: Array, tile: int, feared: int, own: int) -> tuple[int, int, int, int, int]:
    """Count a tile's drops, the safe ones, and those that let an own tile win.

    Then comes the least danger, and the `_PARTS` of the drops with that danger that let an own tile win.
    """
    colour, number = _LANES * colour_plane(tile), _LANES * number_plane(tile)
    trays = winners[colour + TRAYS] | winners[number + TRAYS]
    by_tray = _each_tray(winners, colour) | _each_tray(winners, number)
    gifts = trays & nonzero(by_tray & own)
    safest = safe = trays & ~nonzero(by_tray & feared)
    fewest = 0
    if not safe:
        dangers = or_into(bit_counts(by_tray & feared), ~trays, 64)  # A tray where it cannot go is never the safest.
        fewest = min(least(dangers), _MOST_DANGER)
        safest = nonzero(equal(dangers, fewest)) if fewest < _MOST_DANGER else trays
    forced = count_bits(safest & gifts) * _SHARES[count_bits(safest)]
    return count_bits(trays), count_bits(safe), count_bits(gifts), fewest, forced


@unchecked
def _describe_kept(winners: Array, tiles: Array, kept: int, row: Array) -> None:
    for slot in each_bit(kept):
        tile = tiles[TILE_AT + slot]
        drops, safe, gifts, fewest, _ = _judge_drops(winners, tile, tiles[UNSEEN], kept ^ 1 << slot)
        moves_trays = tile & 3 == SWAPS or tile & 3 == PUSHES
        row[OWN_DROPS + moves_trays] += EACH * safe
        row[OWN_DROPS + 2] += UNIT * (safe > 0)
        row[OWN_DROPS + 3] += UNIT * (drops == 0)
        row[OWN_DROPS + 4] += EACH * gifts
        row[OWN_DROPS + 5] = max(row[OWN_DROPS + 5], 0 if moves_trays else EACH * fewest)


@unchecked
def _describe_unseen(winners: Array, tiles: Array, now: int, kept: int, hand: int, row: Array) -> None:
    """Describe the drops of the unseen tiles that are not in `now`, and those of a random `hand` of such tiles."""
    sums, tiles_at, gifts_at = _new_sums(), _new_levels(), _new_levels()
    unseen = tiles[UNSEEN]
    losing, swaps, plain = count_bits(unseen & ~now), 0, 0
    for bit in each_bit(unseen & ~now & ~tiles[WITH_EFFECT + PUSHES]):
        tile = tiles[TILE_AT + bit]
        drops, safe, gifts, fewest, forced = _judge_drops(winners, tile, (unseen | kept) ^ 1 << bit, kept)
        if not drops:
            sums[OTHER_TILES] += 4 * _PARTS
        elif tile & 3 == SWAPS:
            swaps += 1
            sums[OTHER_TILES + 1] += _PARTS * (safe > 0)
            sums[OTHER_TILES + 2] += 2 * forced
        else:
            plain += 1
            tiles_at[fewest] += 1
            gifts_at[fewest] += forced
            sums[PLAIN_TILES] += _PARTS // 2 * safe
            sums[PLAIN_TILES + 1] += 2 * _PARTS * (safe == 1)
            sums[PLAIN_TILES + 2] += 2 * _PARTS * (safe > 0)
            sums[PLAIN_TILES + 3] += _PARTS // 3 * fewest
            sums[PLAIN_TILES + 4] += 3 * gifts * _SHARES[drops]
            sums[PLAIN_TILES + 5] += 3 * forced
    for feature in range(OTHER_TILES, NEXT_HAND):
        count = losing if feature == OTHER_TILES else swaps if feature < PLAIN_TILES else plain
        row[feature] = UNIT * sums[feature] // (_PARTS * max(count, 1))

    safer, none_safer, danger, gift = 0, 1.0, 0.0, 0.0
    for fewest in range(_MOST_DANGER + 1):
        if tiles_at[fewest]:
            safer += tiles_at[fewest]
            chance = none_safer - tactics.chance_of_none(safer, losing, hand)
            danger += chance * fewest
            gift += chance * gifts_at[fewest] / (_PARTS * tiles_at[fewest])
            none_safer -= chance
    row[NEXT_HAND] = int(2 * UNIT * tactics.chance_of_none(tiles_at[0], losing, hand))
    add(row, NEXT_HAND + 1, int(UNIT * 16 * danger / max(count_bits(unseen), 1)))
    row[NEXT_HAND + 2], row[NEXT_HAND + 3] = int(4 * UNIT * gift), int(2 * UNIT * max(none_safer, 0.0))


@unchecked
def describe_next_drop(board: Array, kept: int, tiles: Array, hand_size: int, memo: Array, row: Array) -> None:
    """Fill a zeroed row of `SIZE`."""
    winners = _new_winners()
    now = _list_winners(board, tiles, kept, memo, winners, row)
    _describe_kept(winners, tiles, kept, row)
    _describe_unseen(winners, tiles, now, kept, hand_size, row)
