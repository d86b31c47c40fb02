"""UNO Quatro's `lookahead` observation: for each action, its outcome and its threat."""

from fourfold.core import Array, State
from fourfold.games.uno_quatro import tactics
from fourfold.games.uno_quatro.tactics import DANGER, ENDING, OWN_TILES
from fourfold.jit.bits import each_bit
from fourfold.jit.decorators import unchecked


@unchecked
def lookahead(state: State, out: Array) -> None:
    board, kept, unseen = tactics.new_board(), tactics.new_tile_list(), tactics.new_tile_list()
    endings, (best, verdict) = tactics.new_endings(), tactics.greedy_actions(state)
    tactics.list_unseen(state, unseen)
    for action in each_bit(state.legal):
        if verdict and best >> action & 1:
            out[2 * action] = 1
            continue
        danger, threatens = unseen[0] + 1, False
        for index in range(tactics.list_endings(state, action, unseen, board, kept, endings)):
            own_danger, keeps = endings[ENDING * index + DANGER], endings[ENDING * index + OWN_TILES] > 0
            if (own_danger, not keeps) < (danger, not threatens):
                danger, threatens = own_danger, keeps
        safety = tactics.chance_of_none(danger, unseen[0], tactics.next_hand_size(state, action))
        out[2 * action], out[2 * action + 1] = safety - 1, safety * threatens
