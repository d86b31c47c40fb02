"""UNO Quatro's computed features. Mirroring the board, or renaming colours or numbers, leaves them unchanged.

They describe the board and the own hand after an action, and which tiles would win the turn after. Version 2
appends those of `next_drop`. Danger is the share of unseen tiles that would win; a turn is safe if the next
player holds none of them.
"""

from fourfold.core import Array, Field, State, field_offsets
from fourfold.games.uno_quatro import layout, tactics, threats
from fourfold.games.uno_quatro.layout import PUSHES, SWAPS
from fourfold.games.uno_quatro.rules import colour_plane, landings, number_plane
from fourfold.games.uno_quatro.tactics import ENDING
from fourfold.games.uno_quatro.threats import OCCUPIED, TILE_AT, UNSEEN, WITH_EFFECT
from fourfold.jit.bits import count_bits, each_bit, lowest_bit
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import Vector, bit_counts, nonzero, total, union
from fourfold_lab.games.uno_quatro import next_drop
from fourfold_lab.games.uno_quatro.next_drop import describe_next_drop
from fourfold_lab.models.symmetric import EACH, UNIT, add

FIELDS = (
    Field("action", (1,)),
    # Places a plain, Swap, Push or Minus 2 tile; discards or draws; passes; swaps; pushes out.
    Field("kind", (8,)),
    # Over the ways to end the turn: one wins; the best and the mean chance of safety; the share that are quite safe;
    # the least danger, and whether there is any.
    Field("endings", (6,)),
    # Over those that keep a winning tile in hand: whether there is one, their share, and of the safest its chance
    # of safety, its winning tiles and their trays.
    Field("own_threats", (5,)),
    # On the board after the action, and on that board with every tray one higher: the danger from plain, Swap and
    # Push tiles; the trays where some unseen tile wins; own winning tiles, and their trays.
    Field("threats", (2, 6)),
    # The share of unseen tiles that fit somewhere, and their mean number of trays.
    Field("room", (2,)),
    # Tiles kept by effect; the fewest and total trays that they fit; pairs of one colour or number; the most tiles of
    # a kept colour and number on the board, for all kept tiles and for Swap tiles.
    Field("kept", (12,)),
    # Pairs (window of four, trait) for colours, numbers and traits in hand: two and three stacked with room above;
    # two and three in another direction with the rest empty; three with another tile in the way.
    Field("windows", (3, 5)),
    # For colours and numbers: the most tiles of one, and how many have 2, 3, and 4 or more.
    Field("traits", (2, 4)),
    # Tiles on the board; empty trays; full trays; unseen tiles by effect; the other seats' hand sizes; the bag.
    Field("table", (11,)),
)
_, KIND, ENDINGS, OWN_THREATS, THREATS, ROOM, KEPT, WINDOWS, TRAIT_COUNTS, TABLE, ROW_SIZE = field_offsets(FIELDS)
#: By version.
ROW_SIZES = {1: ROW_SIZE, 2: ROW_SIZE + next_drop.SIZE}

#: Chances and shares are spread over two units, for finer steps.
_WHOLE = 2 * UNIT
_FLAT_STEPS = (layout.ACROSS, layout.RISING, layout.FALLING)
_FLAT_STARTS = (layout.ACROSS_STARTS, layout.RISING_STARTS, layout.FALLING_STARTS)


@inlined
def _share(count: int, total: int) -> int:
    """Scale a share that is usually small."""
    return min(2 * _WHOLE * count // max(total, 1), 255)


@unchecked
def _describe_endings(endings: Array, count: int, unseen: int, hand_size: int, row: Array) -> None:
    least_danger = safe = threatening = 0
    total_safety = 0.0
    best_threat = (-1.0, 0, 0)
    for index in range(count):
        danger, own_tiles = endings[ENDING * index + tactics.DANGER], endings[ENDING * index + tactics.OWN_TILES]
        safety = tactics.chance_of_none(danger, unseen, hand_size)
        row[ENDINGS] |= _WHOLE * endings[ENDING * index + tactics.WINS]
        least_danger = min(least_danger, danger) if index else danger
        total_safety += safety
        safe += danger == 0
        if own_tiles:
            threatening += 1
            threat = (safety, own_tiles, endings[ENDING * index + tactics.OWN_TRAYS])
            best_threat = threat if threat > best_threat else best_threat
    row[ENDINGS + 1] = int(_WHOLE * tactics.chance_of_none(least_danger, unseen, hand_size))
    row[ENDINGS + 2] = int(_WHOLE * total_safety / count + 1e-6)
    row[ENDINGS + 3] = UNIT * safe // count
    row[ENDINGS + 4], row[ENDINGS + 5] = _share(least_danger, unseen), UNIT * (least_danger > 0)
    if threatening:
        row[OWN_THREATS], row[OWN_THREATS + 1] = UNIT, UNIT * threatening // count
        row[OWN_THREATS + 2] = int(_WHOLE * best_threat[0])
        row[OWN_THREATS + 3], row[OWN_THREATS + 4] = 2 * EACH * best_threat[1], 2 * EACH * best_threat[2]


@unchecked
def _describe_threats(by_tray: Vector, kept: int, tiles: Array, row: Array, first: int) -> None:
    """Describe the tiles that would win, which are given for each tray."""
    winning = union(by_tray)
    dangerous = winning & tiles[UNSEEN]
    unseen = count_bits(tiles[UNSEEN])
    row[first] = _share(count_bits(dangerous & threats.plain_tiles(tiles)), unseen)
    row[first + 1] = _share(count_bits(dangerous & tiles[WITH_EFFECT + SWAPS]), unseen)
    row[first + 2] = _share(count_bits(dangerous & tiles[WITH_EFFECT + PUSHES]), unseen)
    row[first + 3] = EACH * count_bits(nonzero(by_tray & tiles[UNSEEN]))
    row[first + 4] = UNIT * count_bits(winning & kept)
    row[first + 5] = 2 * EACH * count_bits(nonzero(by_tray & kept))


@unchecked
def _describe_tiles(board: Array, kept: int, tiles: Array, row: Array) -> int:
    """Describe the kept tiles and the room for unseen ones. Return the set of traits in hand."""
    fitting = threats.fitting_tiles(board, tiles)
    unseen = max(count_bits(tiles[UNSEEN]), 1)
    row[ROOM] = UNIT * count_bits(union(fitting) & tiles[UNSEEN]) // unseen
    row[ROOM + 1] = 2 * EACH * total(bit_counts(fitting & tiles[UNSEEN])) // unseen
    held = 0
    for slot in each_bit(kept):
        tile = tiles[TILE_AT + slot]
        room = EACH * count_bits(nonzero(fitting & 1 << slot))
        row[KEPT + (tile & 3)] += UNIT
        row[KEPT + 4] = room if slot == lowest_bit(kept) else min(row[KEPT + 4], room)
        row[KEPT + 5] += room // 2
        for kind, trait in enumerate((colour_plane(tile), number_plane(tile))):
            row[KEPT + 6 + kind] += UNIT * (held >> trait & 1)
            held |= 1 << trait
            on_board = min(EACH * count_bits(board[trait]), 255)
            row[KEPT + 8 + kind] = max(row[KEPT + 8 + kind], on_board)
            row[KEPT + 10 + kind] = max(row[KEPT + 10 + kind], on_board if tile & 3 == SWAPS else 0)
    return held


@inlined
def _windows(cells: int, blocked: int, step: int, starts: int) -> tuple[int, int, int]:
    """Count windows with two and with three of `cells` and nothing else, and with three and something else."""
    first, second, third, fourth = cells, cells >> step, cells >> 2 * step, cells >> 3 * step
    front, back = first | second, third | fourth
    two = (first & second | third & fourth | front & back) & starts
    three = (first & second & back | third & fourth & front) & starts
    spoilt = blocked | blocked >> step | blocked >> 2 * step | blocked >> 3 * step
    return count_bits(two & ~three & ~spoilt), count_bits(three & ~spoilt), count_bits(three & spoilt)


@unchecked
def _describe_board(board: Array, held: int, row: Array) -> None:
    occupied = board[OCCUPIED]
    for trait in range(layout.TRAITS):
        cells, kind = board[trait], int(trait >= 4)
        count = count_bits(cells)
        row[TRAIT_COUNTS + 4 * kind] = max(row[TRAIT_COUNTS + 4 * kind], min(EACH * count, 255))
        if count < 2:
            continue
        row[TRAIT_COUNTS + 4 * kind + min(count, 4) - 1] += 2 * EACH
        stacked = _windows(cells, occupied ^ cells, layout.UP, layout.UP_STARTS)
        two = three = blocked = 0
        for direction in range(3):
            flat = _windows(cells, occupied ^ cells, _FLAT_STEPS[direction], _FLAT_STARTS[direction])
            two, three, blocked = two + flat[0], three + flat[1], blocked + flat[2]
        for window, amount in enumerate((2 * stacked[0], 4 * stacked[1], two, 2 * three, 2 * blocked)):
            add(row, WINDOWS + 5 * kind + window, EACH * amount)
            add(row, WINDOWS + 10 + window, EACH * amount * (held >> trait & 1))
    row[TABLE] = EACH // 2 * count_bits(occupied)
    row[TABLE + 1] = EACH * count_bits(layout.BOTTOM & ~occupied)
    row[TABLE + 2] = 2 * EACH * count_bits(layout.TOP & occupied)


@inlined
def _kind(state: State, action: int) -> int:
    if action < layout.DISCARD:
        return tactics.tile_played(state, action) & 3
    return 4 if action <= layout.DRAW else 5 if action == layout.PASS else 7 if action == layout.PUSH_OUT else 6


@unchecked
def describe_actions(state: State, rows: Array) -> None:
    """Fill zeroed rows whose first byte names an action. Their length tells the version."""
    board = threats.new_board()
    endings = tactics.new_endings()
    memo = threats.new_memo()
    tiles = threats.new_tile_table()
    threats.list_tiles(state, tiles)
    unseen = count_bits(tiles[UNSEEN])
    win_before_action = state.win_before_action != 0
    for index in range(len(rows)):
        row = rows[index]
        action: int = row[0] - 1
        hand_size = tactics.next_hand_size(state, action)
        row[KIND + _kind(state, action)] = UNIT
        count = tactics.list_endings(state, action, tiles, memo, board, endings)
        _describe_endings(endings, count, unseen, hand_size, row)
        if row[ENDINGS]:  # Nothing else matters about a win.
            row[ENDINGS + 1 : THREATS] = 0
            continue
        kept = tactics.kept_after(state, action)
        _describe_threats(threats.winning_tiles(board, tiles, win_before_action, memo), kept, tiles, row, THREATS)
        _describe_board(board, _describe_tiles(board, kept, tiles, row), row)
        if len(row) > ROW_SIZE:
            describe_next_drop(board, kept, tiles, hand_size, memo, row[ROW_SIZE:])
        board[OCCUPIED] |= landings(board[OCCUPIED])
        _describe_threats(threats.winning_tiles(board, tiles, win_before_action, memo), kept, tiles, row, THREATS + 6)
        for effect in range(4):
            row[TABLE + 3 + effect] = _share(count_bits(tiles[WITH_EFFECT + effect] & tiles[UNSEEN]), unseen)
        row[TABLE + 7] = 2 * EACH * hand_size
        for ahead in range(2, state.players):
            row[TABLE + 6 + ahead] = 2 * EACH * state.hand_sizes[ahead]
        row[TABLE + 10] = 2 * state.bag_size
