"""UNO Quatro's `lookahead` observation: for each action, its outcome and its threat."""

from fourfold.core import Array, State
from fourfold.games.uno_quatro import tactics
from fourfold.games.uno_quatro.tactics import DANGER, ENDING, OWN_TILES
from fourfold.jit.bits import each_bit
from fourfold.jit.decorators import unchecked


@unchecked
def lookahead(state: State, out: Array) -> None:
    """Where a swap or a push is still to be chosen, an action is as good as the first of its safest endings."""
    board, kept, unseen = tactics.new_board(), tactics.new_tile_list(), tactics.new_tile_list()
    endings, (best, verdict) = tactics.new_endings(), tactics.greedy_actions(state)
    tactics.list_unseen(state, unseen)
    for action in each_bit(state.legal):
        if verdict and best >> action & 1:
            out[2 * action] = 1
            continue
        safest = 0
        for index in range(tactics.list_endings(state, action, unseen, board, kept, endings, True)):
            if endings[ENDING * index + DANGER] < endings[safest + DANGER]:
                safest = ENDING * index
        safety = tactics.chance_of_none(endings[safest + DANGER], unseen[0], tactics.next_hand_size(state, action))
        out[2 * action], out[2 * action + 1] = safety - 1, safety * (endings[safest + OWN_TILES] > 0)
