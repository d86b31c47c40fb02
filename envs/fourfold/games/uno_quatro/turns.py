"""Looks to the end of the acting player's turn, using only what that player sees."""

from fourfold.arrays import Array, State
from fourfold.games.uno_quatro.board import landings, pushed, swapped
from fourfold.games.uno_quatro.layout import (
    BOTTOM,
    DISCARD,
    DRAW,
    HAND,
    HEIGHT,
    KINDS,
    MAX_TILES,
    MINUS,
    PUSH_OUT,
    PUSHES,
    SWAP,
    SWAP_COUNT,
    SWAPS,
    TRAY,
    TRAYS,
)
from fourfold.games.uno_quatro.rules import colour_plane, next_seat, number_plane
from fourfold.games.uno_quatro.threats import (
    ALL_EFFECTS,
    OCCUPIED,
    cells_that_win,
    copy_board,
    find_threats,
    holds_line,
    new_board,
    new_threats,
)
from fourfold.jit.bits import count_bits, stack_words
from fourfold.jit.decorators import compiled, inlined

#: An ending is a few words: whether it wins; how many unseen tiles would win the next turn; how many tiles kept in
#: hand would, and in how many trays.
WINS, DANGER, OWN_TILES, OWN_TRAYS, ENDING = range(5)

new_endings = stack_words(SWAP_COUNT * ENDING)
#: A tile list holds its length, then its tiles.
new_tile_list = stack_words(1 + MAX_TILES)


@compiled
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
    return state.hands[state.seat, action // TRAYS] if action < DISCARD else -1


@inlined
def next_hand_size(state: State, action: int) -> int:
    size: int = state.hand_sizes[next_seat(state)]
    return min(size, 1) if action < DISCARD and tile_played(state, action) & 3 == MINUS else size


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


@compiled
def look_after(state: State, action: int, board: Array, kept: Array) -> int:
    """Write the board and the own tiles after an action. Return the effect whose choice is still open, or 0."""
    copy_board(state, board)
    spent = action // TRAYS if action < DISCARD else action - DISCARD if action < DRAW else -1
    kept[0] = 0
    for slot in range(state.hand_sizes[state.seat]):
        if slot != spent:
            kept[0] += 1
            kept[kept[0]] = state.hands[state.seat, slot]
    if action < DISCARD:
        tile, tray = tile_played(state, action), action % TRAYS
        cell = landings(board[OCCUPIED]) & TRAY << HEIGHT * tray
        board[colour_plane(tile)] |= cell
        board[number_plane(tile)] |= cell
        board[OCCUPIED] |= cell
        if state.win_before_action and holds_line(board):
            return 0
        if tile & 3 == SWAPS or (tile & 3 == PUSHES and cell & BOTTOM):
            return tile & 3
        if tile & 3 == PUSHES:
            _push(board, tray)
    elif action == PUSH_OUT:
        _push(board, state.focus)
    elif action >= SWAP:
        _swap(board, action - SWAP, board)
    return 0


@compiled
def _judge(state: State, board: Array, kept: Array, unseen: Array, endings: Array, index: int) -> None:
    threats = new_threats()
    wins = holds_line(board)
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


@compiled
def list_endings(state: State, action: int, unseen: Array, board: Array, kept: Array, endings: Array) -> int:
    """Judge every way to finish the turn after an action, and count them. A discard or draw is judged as it stands.

    `board` and `kept` are left as `look_after` writes them.
    """
    choice = look_after(state, action, board, kept)
    other = new_board()
    count = SWAP_COUNT if choice == SWAPS else 2 if choice == PUSHES else 1
    for index in range(count):
        if choice == SWAPS:
            _swap(board, index, other)
        elif index:
            copy_board(state, other)  # Pushing the lone tile out restores the board.
        _judge(state, other if choice == SWAPS or index else board, kept, unseen, endings, index)
    return count
