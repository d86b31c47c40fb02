"""What version 2 of UNO Quatro's features adds: how safe the next drop can be, and whether it lets a kept tile win.

A set of tiles here is a word with a bit for each unseen tile, and then one for each kept tile. To be quick, the next
tile is dropped without its Swap or Push, and a tile that would win after it is taken to fit.
"""

import numpy as np

from fourfold.core import Array, Field, field_offsets
from fourfold.games.uno_quatro import tactics
from fourfold.games.uno_quatro.layout import BOARD, BOTTOM, HEIGHT, PUSHES, SWAPS, TRAITS, TRAYS
from fourfold.games.uno_quatro.rules import around, colour_plane, landings, number_plane, trays_of
from fourfold.games.uno_quatro.tactics import OCCUPIED
from fourfold.jit.bits import count_bits, each_bit, mix, stack_words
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
#: A memo's slot holds a trait's cells, then where it would win: plainly, by a swap, by its own push and by any push.
_SLOTS, _SLOT = 512, 5
new_memo = stack_words(_SLOTS * _SLOT, zeroed=True)
#: Sets of tiles: for each trait, then for each effect.
_new_sets = stack_words(TRAITS + 4, zeroed=True)
#: For each trait, a vector with a lane for each tray. The spare last lane holds the trays where the trait fits.
_LANES, _each_tray = TRAYS + 1, loader(TRAYS + 1)
_new_winners, _new_sums = stack_words(_LANES * TRAITS, zeroed=True), stack_words(SIZE, zeroed=True)
_new_levels = stack_words(_MOST_DANGER + 1, zeroed=True)


@inlined
def _winners(cells: int, landing: int, sets: Array, trait: int, memo: Array) -> int:
    """Return the tiles that would win by a line of one trait. Most of a state's actions ask about the same cells."""
    at = (np.int64(mix(cells)) & _SLOTS - 1) * _SLOT
    if memo[at] != cells:
        memo[at], memo[at + 1], memo[at + 2] = cells, tactics.line_enders(cells), tactics.enders_after_a_swap(cells)
        memo[at + 3], memo[at + 4] = tactics.wins_by_push(cells, BOARD ^ BOTTOM)
    alike, swaps, pushes = sets[trait], sets[TRAITS + SWAPS], sets[TRAITS + PUSHES]
    winners: int = alike & ~pushes if memo[at + 1] & landing else 0
    winners |= swaps if memo[at + 2] & cells else swaps & alike if memo[at + 2] & landing else 0
    winners |= pushes if memo[at + 4] & landing else pushes & alike if memo[at + 3] & landing else 0
    return winners


@unchecked
def _list_winners(board: Array, sets: Array, own: int, memo: Array, winners: Array, row: Array) -> int:
    """Fill in the tiles that would win after a drop, by its tray and a trait of its tile. Return those that win now."""
    occupied, now, quiet = board[OCCUPIED], 0, 0
    twos = threes = 0  # The traits of at least two tiles on the board, and of at least three. No others can win yet.
    for trait in range(TRAITS):
        twos |= (count_bits(board[trait]) > 1) << trait
        threes |= (count_bits(board[trait]) > 2) << trait
        winners[_LANES * trait + TRAYS] = trays_of(landings(occupied) & (around(board[trait]) | ~around(occupied)))
    for trait in each_bit(threes):
        now |= _winners(board[trait], landings(occupied), sets, trait, memo)
    for cell in each_bit(landings(occupied)):
        tray, landing, after_any = cell // HEIGHT, landings(occupied | 1 << cell), 0
        for trait in each_bit(threes):
            after_any |= _winners(board[trait], landing, sets, trait, memo)
        for trait in range(TRAITS):
            winners[_LANES * trait + tray] = after_any
        for trait in each_bit(twos):
            winners[_LANES * trait + tray] |= _winners(board[trait] | 1 << cell, landing, sets, trait, memo)
        quiet += after_any == 0
        row[TRAY_COUNTS + 2] += EACH if after_any & own else 0
    row[TRAY_COUNTS], row[TRAY_COUNTS + 1] = EACH * quiet, UNIT * (quiet & 1)
    return now


@inlined
def _judge_drops(winners: Array, tile: int, feared: int, own: int) -> tuple[int, int, int, int, int]:
    """Count a tile's drops, the safe ones, and those that let an own tile win.

    Then comes the least danger, and the `_PARTS` of the drops with that danger that let an own tile win.
    """
    colour, number = _LANES * colour_plane(tile), _LANES * number_plane(tile)
    trays = winners[colour + TRAYS] | winners[number + TRAYS]
    tiles = _each_tray(winners, colour) | _each_tray(winners, number)
    dangers = or_into(bit_counts(tiles & feared), ~trays, 64)  # A tray where it does not fit is never the safest.
    gifts = trays & nonzero(tiles & own)
    safest = nonzero(equal(dangers, least(dangers))) if least(dangers) < _MOST_DANGER else trays
    safe, forced = count_bits(nonzero(equal(dangers, 0))), count_bits(safest & gifts) * _SHARES[count_bits(safest)]
    return count_bits(trays), safe, count_bits(gifts), min(least(dangers), _MOST_DANGER), forced


@unchecked
def _describe_kept(winners: Array, kept: Array, own: int, row: Array) -> None:
    for slot in range(kept[0]):
        tile, others = kept[slot + 1], own ^ (own & -own) << slot
        drops, safe, gifts, fewest, _ = _judge_drops(winners, tile, ~own, others)
        moves_trays = tile & 3 == SWAPS or tile & 3 == PUSHES
        row[OWN_DROPS + moves_trays] += EACH * safe
        row[OWN_DROPS + 2] += UNIT * (safe > 0)
        row[OWN_DROPS + 3] += UNIT * (drops == 0)
        row[OWN_DROPS + 4] += EACH * gifts
        row[OWN_DROPS + 5] = max(row[OWN_DROPS + 5], 0 if moves_trays else EACH * fewest)


@unchecked
def _describe_unseen(winners: Array, unseen: Array, now: int, own: int, hand: int, row: Array) -> None:
    """Describe the drops of the unseen tiles that are not in `now`, and those of a random `hand` of such tiles."""
    sums, tiles_at, gifts_at = _new_sums(), _new_levels(), _new_levels()
    losing, swaps, plain = unseen[0] - count_bits(now & ~own), 0, 0
    for item in range(unseen[0]):
        tile = unseen[item + 1]
        if now >> item & 1 or tile & 3 == PUSHES:
            continue
        drops, safe, gifts, fewest, forced = _judge_drops(winners, tile, ~(1 << item), own)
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
        tiles = losing if feature == OTHER_TILES else swaps if feature < PLAIN_TILES else plain
        row[feature] = UNIT * sums[feature] // (_PARTS * max(tiles, 1))

    safer, none_safer, danger, gift = 0, 1.0, 0.0, 0.0
    for fewest in range(_MOST_DANGER + 1):
        if tiles_at[fewest]:
            safer += tiles_at[fewest]
            chance = none_safer - tactics.chance_of_none(safer, losing, hand)
            danger += chance * fewest
            gift += chance * gifts_at[fewest] / (_PARTS * tiles_at[fewest])
            none_safer -= chance
    row[NEXT_HAND] = int(2 * UNIT * tactics.chance_of_none(tiles_at[0], losing, hand))
    add(row, NEXT_HAND + 1, int(UNIT * 16 * danger / max(unseen[0], 1)))
    row[NEXT_HAND + 2], row[NEXT_HAND + 3] = int(4 * UNIT * gift), int(2 * UNIT * max(none_safer, 0.0))


@unchecked
def describe_next_drop(board: Array, kept: Array, unseen: Array, hand_size: int, memo: Array, row: Array) -> None:
    """Fill a zeroed row of `SIZE`. One `memo` serves all actions of a state."""
    sets, winners = _new_sets(), _new_winners()
    for item in range(unseen[0] + kept[0]):
        tile = unseen[item + 1] if item < unseen[0] else kept[item - unseen[0] + 1]
        sets[colour_plane(tile)] |= 1 << item
        sets[number_plane(tile)] |= 1 << item
        sets[TRAITS + (tile & 3)] |= 1 << item
    own = (1 << kept[0]) - 1 << unseen[0]
    now = _list_winners(board, sets, own, memo, winners, row)
    _describe_kept(winners, kept, own, row)
    _describe_unseen(winners, unseen, now, own, hand_size, row)
