"""Which UNO Quatro tiles would win a turn, how a turn can end, and `greedy`, `careful` and `lookahead`, which use that.

A board here is an array of words: the ten trait bitboards, then the occupied cells. Its threat table has a row of ten
words for each effect, and one for fitting: the cells where a tile with that effect and trait would win, or fit.
A turn includes its swap or push. Nothing here reads what the acting player cannot see.
"""

import numpy as np

from fourfold.core import Array, State, Tactics
from fourfold.games.uno_quatro import layout, rules
from fourfold.games.uno_quatro.layout import HAND, HEIGHT, KINDS, TRAITS, TRAY, TRAYS
from fourfold.games.uno_quatro.rules import colour_plane, exchanged, has_line, landings, number_plane, pushed, swapped
from fourfold.jit.bits import completing, count_bits, each_bit, random_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import equal, loader, union

OCCUPIED = TRAITS
ALL_EFFECTS = 15
_FITS = 4 * TRAITS
#: Swaps and trays go eight to a vector. The extra lanes change nothing.
_eight = loader(8)
_TRAY_CELLS = TRAY << HEIGHT * np.arange(8, dtype=np.int64)
#: An ending is a few words: whether it wins; how many unseen tiles would win the next turn; how many tiles kept in
#: hand would, and in how many trays.
WINS, DANGER, OWN_TILES, OWN_TRAYS, ENDING = range(5)
#: How much more `careful` values a turn that leaves a winning tile in its own hand.
_OWN_THREAT_WEIGHT = 1.3

new_board = stack_words(TRAITS + 1)
new_threats = stack_words(5 * TRAITS)
new_endings = stack_words(layout.SWAP_COUNT * ENDING)
#: A tile list holds its length, then its tiles.
new_tile_list = stack_words(1 + layout.MAX_TILES)


@inlined
def copy_board(state: State, board: Array) -> None:
    for trait in range(TRAITS):
        board[trait] = state.planes[trait]
    board[OCCUPIED] = state.occupied


@inlined
def line_enders(cells: int) -> int:
    """Return the cells that complete a line with three of `cells`. One that is itself in `cells` marks a line."""
    return (
        (cells & cells >> 1 & cells >> 2 & layout.UP_STARTS) << 3
        | completing(cells, layout.ACROSS, 2 * layout.ACROSS, layout.ACROSS_STARTS)
        | completing(cells, layout.RISING, 2 * layout.RISING, layout.RISING_STARTS)
        | completing(cells, layout.FALLING, 2 * layout.FALLING, layout.FALLING_STARTS)
    )


@inlined
def enders_after_a_swap(cells: int) -> int:
    """Return the cells that some swap would move to where they complete a line."""
    enders = 0
    for first in range(0, layout.SWAP_COUNT, 8):
        left = _eight(layout.SWAP_LEFT, first)
        gap = _eight(layout.SWAP_GAP, first)
        after = exchanged(left & 0 | cells, left, gap)  # Each lane starts as a copy of `cells`.
        enders |= union(exchanged(line_enders(after), left, gap))
    return enders


@inlined
def wins_by_push(cells: int, on_others: int) -> tuple[int, int]:
    """Return where a Push tile makes a line of this trait if it has the trait, and where any Push tile does."""
    trays = _eight(_TRAY_CELLS)
    inside = trays & cells
    landing = trays & on_others
    after = inside ^ cells | inside >> 1 & trays  # Each lane is `cells` with one tray pushed.
    enders = line_enders(after)
    has_no_line = equal(enders & after, 0)
    return union(enders << 1 & landing), union(landing & (has_no_line ^ -1))


@unchecked
def find_threats(board: Array, effects: int, win_before_action: bool, threats: Array) -> bool:
    """Fill the threat table of a board without a line, for a bit set of effects. False if no tile can win."""
    landing = landings(board[OCCUPIED])
    lonely = ~rules.around(board[OCCUPIED])
    by_any_swap = by_any_push = anywhere = with_three = 0
    for trait in range(TRAITS):
        threats[trait] = threats[TRAITS + trait] = threats[2 * TRAITS + trait] = threats[3 * TRAITS + trait] = 0
        with_three |= (count_bits(board[trait]) >= 3) << trait
        threats[_FITS + trait] = landing & (rules.around(board[trait]) | lonely)
    for trait in each_bit(with_three):
        cells = board[trait]
        by_swap = by_push = 0
        plain = line_enders(cells) & landing
        if effects >> layout.SWAPS & 1:
            by_swap = enders_after_a_swap(cells)
            by_any_swap |= landing if by_swap & cells else 0
        if effects >> layout.PUSHES & 1:
            by_push, with_any = wins_by_push(cells, landing & ~layout.BOTTOM)
            by_push |= plain if win_before_action else plain & layout.BOTTOM
            by_any_push |= with_any
        threats[trait] = threats[layout.MINUS * TRAITS + trait] = plain
        threats[layout.SWAPS * TRAITS + trait] = by_swap & landing
        threats[layout.PUSHES * TRAITS + trait] = by_push
        anywhere |= plain | by_swap & landing | by_push
    for colour in range(4):  # Every tile has a colour, so these rows also carry what any tile can do.
        threats[layout.SWAPS * TRAITS + colour] |= by_any_swap
        threats[layout.PUSHES * TRAITS + colour] |= by_any_push
    return anywhere | by_any_swap | by_any_push != 0


@inlined
def cells_that_fit(threats: Array, tile: int) -> int:
    return threats[_FITS + colour_plane(tile)] | threats[_FITS + number_plane(tile)]  # type: ignore[no-any-return]


@inlined
def cells_that_win(threats: Array, tile: int) -> int:
    row = (tile & 3) * TRAITS
    cells: int = threats[row + colour_plane(tile)] | threats[row + number_plane(tile)]
    return cells & cells_that_fit(threats, tile)


@unchecked
def list_unseen(state: State, unseen: Array) -> None:
    count = 0
    for tile in range(KINDS):
        copies = state.off_board[tile]
        if copies:
            for slot in range(state.hand_sizes[state.seat]):
                copies -= state.hands[state.seat, slot] == tile
            for _ in range(copies):
                count += 1
                unseen[count] = tile
    unseen[0] = count


@inlined
def tile_played(state: State, action: int) -> int:
    """Return the tile that an action places, or -1."""
    return state.hands[state.seat, action // TRAYS] if action < layout.DISCARD else -1


@inlined
def next_hand_size(state: State, action: int) -> int:
    size: int = state.hand_sizes[rules.next_seat(state)]
    return min(size, 1) if action < layout.DISCARD and tile_played(state, action) & 3 == layout.MINUS else size


@inlined
def chance_of_none(danger: int, unseen: int, hand_size: int) -> float:
    """Return the chance that a hand drawn from `unseen` tiles holds none of `danger` given ones."""
    misses = hands = 1
    for drawn in range(min(hand_size, unseen, HAND)):
        misses *= max(unseen - danger - drawn, 0)
        hands *= unseen - drawn
    return misses / hands


@inlined
def _push(board: Array, tray: int) -> None:
    for index in range(OCCUPIED + 1):
        board[index] = pushed(board[index], tray)


@inlined
def _swap(board: Array, swap: int, out: Array) -> None:
    for index in range(OCCUPIED + 1):
        out[index] = swapped(board[index], swap)


@unchecked
def look_after(state: State, action: int, board: Array, kept: Array) -> int:
    """Write the board and the own tiles after an action. Return the effect whose choice is still open, or 0."""
    copy_board(state, board)
    spent = -1  # The slot whose tile leaves the hand.
    if action < layout.DISCARD:
        spent = action // TRAYS
    elif action < layout.DRAW:
        spent = action - layout.DISCARD
    kept[0] = 0
    for slot in range(state.hand_sizes[state.seat]):
        if slot != spent:
            kept[0] += 1
            kept[kept[0]] = state.hands[state.seat, slot]
    if action < layout.DISCARD:
        tile = tile_played(state, action)
        tray = action % TRAYS
        cell = landings(board[OCCUPIED]) & TRAY << HEIGHT * tray
        board[colour_plane(tile)] |= cell
        board[number_plane(tile)] |= cell
        board[OCCUPIED] |= cell
        if state.win_before_action and has_line(board):
            return 0
        if tile & 3 == layout.SWAPS or (tile & 3 == layout.PUSHES and cell & layout.BOTTOM):
            return tile & 3
        if tile & 3 == layout.PUSHES:
            _push(board, tray)
    elif action == layout.PUSH_OUT:
        _push(board, state.focus)
    elif action >= layout.SWAP:
        _swap(board, action - layout.SWAP, board)
    return 0


@unchecked
def _judge(state: State, board: Array, kept: Array, unseen: Array, endings: Array, index: int) -> None:
    threats = new_threats()
    wins = has_line(board)
    danger = own_tiles = own_cells = 0
    if not wins and find_threats(board, ALL_EFFECTS, state.win_before_action != 0, threats):
        for item in range(1, unseen[0] + 1):
            danger += cells_that_win(threats, unseen[item]) != 0
        for item in range(1, kept[0] + 1):
            cells = cells_that_win(threats, kept[item])
            own_tiles += cells != 0
            own_cells |= cells
    endings[ENDING * index + WINS] = wins
    endings[ENDING * index + DANGER] = danger
    endings[ENDING * index + OWN_TILES] = own_tiles
    endings[ENDING * index + OWN_TRAYS] = count_bits(own_cells)


@unchecked
def list_endings(
    state: State, action: int, unseen: Array, board: Array, kept: Array, endings: Array, until_safe: bool = False
) -> int:
    """Judge every way to finish the turn after an action, and count them. A discard or draw is judged as it stands.

    `board` and `kept` are left as `look_after` writes them. `until_safe` stops at the first ending without danger.
    """
    choice = look_after(state, action, board, kept)
    other = new_board()
    count = 1
    if choice == layout.SWAPS:
        count = layout.SWAP_COUNT
    elif choice == layout.PUSHES:
        count = 2  # Keep the lone tile, or push it out.
    for index in range(count):
        if choice == layout.SWAPS:
            _swap(board, index, other)
        elif index:
            copy_board(state, other)  # Pushing the lone tile out restores the board.
        _judge(state, other if choice == layout.SWAPS or index else board, kept, unseen, endings, index)
        if until_safe and not endings[ENDING * index + DANGER]:
            return index + 1
    return count


@unchecked
def greedy_actions(state: State) -> tuple[int, int]:
    """Return the actions that `greedy` picks from, and +1 if they win this turn for certain, else 0."""
    board = new_board()
    wins = 0
    if state.phase == layout.IN_PLACE or state.phase == layout.IN_DRAWN:
        threats = new_threats()
        hand = state.hands[state.seat]
        size = state.hand_sizes[state.seat]
        effects = 0
        for slot in range(size):
            effects |= 1 << (hand[slot] & 3)
        copy_board(state, board)
        if find_threats(board, effects, state.win_before_action != 0, threats):
            for slot in range(size):
                wins |= rules.trays_of(cells_that_win(threats, hand[slot])) << TRAYS * slot & state.legal
    elif state.phase >= layout.IN_SWAP:
        kept = new_tile_list()
        for action in each_bit(state.legal):
            look_after(state, action, board, kept)
            wins |= 1 << action if has_line(board) else 0
    return (wins, 1) if wins else (state.legal, 0)


@unchecked
def careful_action(state: State) -> int:
    actions, verdict = greedy_actions(state)
    if verdict:
        return random_bit(state, actions)
    board = new_board()
    kept = new_tile_list()
    unseen = new_tile_list()
    endings = new_endings()
    list_unseen(state, unseen)
    best_actions, best_score = 0, -1.0
    for action in each_bit(actions):
        hand_size = next_hand_size(state, action)
        for index in range(list_endings(state, action, unseen, board, kept, endings)):
            score = chance_of_none(endings[ENDING * index + DANGER], unseen[0], hand_size)
            score *= _OWN_THREAT_WEIGHT if endings[ENDING * index + OWN_TILES] else 1.0
            if score >= best_score:
                as_good = best_actions if score == best_score else 0
                best_actions = as_good | 1 << action
                best_score = score
    return random_bit(state, best_actions)


@unchecked
def lookahead(state: State, out: Array) -> None:
    """Write each legal action's outcome and threat. With a swap or push to come, the first safest ending counts."""
    best, verdict = greedy_actions(state)
    board = new_board()
    kept = new_tile_list()
    unseen = new_tile_list()
    endings = new_endings()
    list_unseen(state, unseen)
    for action in each_bit(state.legal):
        if verdict and best >> action & 1:
            out[2 * action] = 1
            continue
        safest = 0
        for index in range(list_endings(state, action, unseen, board, kept, endings, until_safe=True)):
            if endings[ENDING * index + DANGER] < endings[safest + DANGER]:
                safest = ENDING * index
        safety = chance_of_none(endings[safest + DANGER], unseen[0], next_hand_size(state, action))
        out[2 * action] = safety - 1
        out[2 * action + 1] = safety * (endings[safest + OWN_TILES] > 0)


TACTICS = Tactics(greedy_actions=greedy_actions, careful_action=careful_action)
