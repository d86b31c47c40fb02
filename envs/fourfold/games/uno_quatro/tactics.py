"""How a turn of UNO Quatro can end, and `greedy`, `careful` and `lookahead`, which judge those endings.

`threats` explains boards, tile tables and sets of tiles. Nothing here reads what the acting player cannot see.
"""

from fourfold.core import Array, State, Tactics
from fourfold.games.uno_quatro import layout, rules, threats
from fourfold.games.uno_quatro.layout import HAND, HEIGHT, TRAY, TRAYS
from fourfold.games.uno_quatro.rules import colour_plane, has_line, landings, number_plane, pushed, swapped
from fourfold.games.uno_quatro.threats import OCCUPIED, UNSEEN, copy_board, new_board, winning_tiles
from fourfold.jit.bits import count_bits, each_bit, random_bit, stack_words
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import nonzero, union

#: An ending is a few words: whether it wins; how many unseen tiles would win the next turn; how many tiles kept in
#: hand would, and in how many trays.
WINS, DANGER, OWN_TILES, OWN_TRAYS, ENDING = range(5)
#: How much more `careful` values a turn that leaves a winning tile in its own hand.
_OWN_THREAT_WEIGHT = 1.3

new_endings = stack_words(layout.SWAP_COUNT * ENDING)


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


@inlined
def kept_after(state: State, action: int) -> int:
    """Return the set of tiles that stay in the hand."""
    hand: int = (1 << state.hand_sizes[state.seat]) - 1
    if action < layout.DISCARD:
        return hand ^ 1 << action // TRAYS
    if action < layout.DRAW:
        return hand ^ 1 << action - layout.DISCARD
    return hand


@unchecked
def look_after(state: State, action: int, board: Array) -> int:
    """Write the board after an action. Return the effect whose choice is still open, or 0."""
    copy_board(state, board)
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
def _judge(state: State, board: Array, kept: int, tiles: Array, memo: Array, ending: Array) -> None:
    ending[WINS] = has_line(board)
    ending[DANGER] = ending[OWN_TILES] = ending[OWN_TRAYS] = 0
    if not ending[WINS]:
        by_tray = winning_tiles(board, tiles, state.win_before_action != 0, memo)
        winning = union(by_tray)
        ending[DANGER] = count_bits(winning & tiles[UNSEEN])
        ending[OWN_TILES] = count_bits(winning & kept)
        ending[OWN_TRAYS] = count_bits(nonzero(by_tray & kept))


@unchecked
def list_endings(
    state: State, action: int, tiles: Array, memo: Array, board: Array, endings: Array, until_safe: bool = False
) -> int:
    """Judge every way to finish the turn after an action, and count them. A discard or draw is judged as it stands.

    `board` is left as `look_after` writes it. `until_safe` stops at the first ending without danger.
    """
    choice = look_after(state, action, board)
    kept = kept_after(state, action)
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
        ending = endings[ENDING * index :]
        _judge(state, other if choice == layout.SWAPS or index else board, kept, tiles, memo, ending)
        if until_safe and not ending[DANGER]:
            return index + 1
    return count


@unchecked
def greedy_actions(state: State) -> tuple[int, int]:
    """Return the actions that `greedy` picks from, and +1 if they win this turn for certain, else 0."""
    board = new_board()
    wins = 0
    if state.phase == layout.IN_PLACE or state.phase == layout.IN_DRAWN:
        tiles = threats.new_tile_table()
        threats.list_hand(state, tiles)
        copy_board(state, board)
        by_tray = winning_tiles(board, tiles, state.win_before_action != 0, threats.new_tiny_memo())
        for slot in range(HAND):
            wins |= nonzero(by_tray & 1 << slot) << TRAYS * slot & state.legal
    elif state.phase >= layout.IN_SWAP:
        for action in each_bit(state.legal):
            look_after(state, action, board)
            wins |= 1 << action if has_line(board) else 0
    return (wins, 1) if wins else (state.legal, 0)


@unchecked
def careful_action(state: State) -> int:
    actions, verdict = greedy_actions(state)
    if verdict:
        return random_bit(state, actions)
    board = new_board()
    endings = new_endings()
    memo = threats.new_memo()
    tiles = threats.new_tile_table()
    threats.list_tiles(state, tiles)
    unseen = count_bits(tiles[UNSEEN])
    best_actions, best_score = 0, -1.0
    for action in each_bit(actions):
        hand_size = next_hand_size(state, action)
        for index in range(list_endings(state, action, tiles, memo, board, endings)):
            score = chance_of_none(endings[ENDING * index + DANGER], unseen, hand_size)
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
    endings = new_endings()
    memo = threats.new_memo()
    tiles = threats.new_tile_table()
    threats.list_tiles(state, tiles)
    unseen = count_bits(tiles[UNSEEN])
    for action in each_bit(state.legal):
        if verdict and best >> action & 1:
            out[2 * action] = 1
            continue
        safest = 0
        for index in range(list_endings(state, action, tiles, memo, board, endings, until_safe=True)):
            if endings[ENDING * index + DANGER] < endings[safest + DANGER]:
                safest = ENDING * index
        safety = chance_of_none(endings[safest + DANGER], unseen, next_hand_size(state, action))
        out[2 * action] = safety - 1
        out[2 * action + 1] = safety * (endings[safest + OWN_TILES] > 0)


TACTICS = Tactics(greedy_actions=greedy_actions, careful_action=careful_action)
