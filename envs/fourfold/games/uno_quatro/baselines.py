"""UNO Quatro's `greedy` and `careful`."""

from fourfold.arrays import State
from fourfold.games.uno_quatro.board import trays_of
from fourfold.games.uno_quatro.layout import IN_DRAWN, IN_PLACE, IN_SWAP, TRAYS
from fourfold.games.uno_quatro.threats import (
    cells_that_win,
    copy_board,
    find_threats,
    holds_line,
    new_board,
    new_threats,
)
from fourfold.games.uno_quatro.turns import (
    DANGER,
    ENDING,
    OWN_TILES,
    chance_of_none,
    list_endings,
    list_unseen,
    look_after,
    new_endings,
    new_tile_list,
    next_hand_size,
)
from fourfold.jit.bits import lowest_bit, random_bit
from fourfold.jit.decorators import compiled

#: How much more `careful` values a turn that leaves a winning tile in its own hand.
_OWN_THREAT_WEIGHT = 1.3


@compiled
def greedy_actions(state: State) -> tuple[int, int]:
    """Return the actions that `greedy` picks from, and +1 if they win this turn for certain, else 0."""
    board = new_board()
    wins = 0
    if state.phase == IN_PLACE or state.phase == IN_DRAWN:
        threats = new_threats()
        hand, size = state.hands[state.seat], state.hand_sizes[state.seat]
        effects = 0
        for slot in range(size):
            effects |= 1 << (hand[slot] & 3)
        copy_board(state, board)
        if find_threats(board, effects, state.win_before_action != 0, threats):
            for slot in range(size):
                wins |= trays_of(cells_that_win(threats, hand[slot])) << TRAYS * slot & state.legal
    elif state.phase >= IN_SWAP:
        kept = new_tile_list()
        actions = state.legal
        while actions:
            look_after(state, lowest_bit(actions), board, kept)
            wins |= actions & -actions if holds_line(board) else 0
            actions &= actions - 1
    return (wins, 1) if wins else (state.legal, 0)


@compiled
def careful_action(state: State) -> int:
    actions, verdict = greedy_actions(state)
    if verdict:
        return random_bit(state, actions)
    board, kept, unseen, endings = new_board(), new_tile_list(), new_tile_list(), new_endings()
    list_unseen(state, unseen)
    best_actions, best_score = 0, -1.0
    while actions:
        action = lowest_bit(actions)
        actions &= actions - 1
        for index in range(list_endings(state, action, unseen, board, kept, endings)):
            score = chance_of_none(endings[ENDING * index + DANGER], unseen[0], next_hand_size(state, action))
            score *= _OWN_THREAT_WEIGHT if endings[ENDING * index + OWN_TILES] else 1.0
            if score >= best_score:
                best_actions = (best_actions if score == best_score else 0) | 1 << action
                best_score = score
    return random_bit(state, best_actions)
