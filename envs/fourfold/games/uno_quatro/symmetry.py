"""UNO Quatro's one symmetry, the mirror. Colours and numbers have none, since they differ in their action tiles."""

import numpy as np

from fourfold.arrays import Array
from fourfold.games.uno_quatro import UnoQuatro
from fourfold.games.uno_quatro.layout import DISCARD, PUSH_OUT, SWAP, SWAP_PAIRS, TRAYS

_LAST = TRAYS - 1
_MIRRORED_ACTIONS = np.arange(PUSH_OUT + 1)
_MIRRORED_ACTIONS[:DISCARD] = np.arange(DISCARD).reshape(-1, TRAYS)[:, ::-1].ravel()
_MIRRORED_ACTIONS[SWAP:PUSH_OUT] = [
    SWAP + SWAP_PAIRS.index((_LAST - right, _LAST - left)) for left, right in SWAP_PAIRS
]


def random_images(game: UnoQuatro, observations: Array, random: np.random.Generator) -> tuple[Array, Array]:
    """Mirror each observation with even odds. Also return where each action goes."""
    images, mirrored = observations.copy(), random.random(len(observations)) < 0.5
    fields = game.views(images)
    fields["board"][mirrored] = fields["board"][mirrored, :, ::-1]
    fields["pushed_tray"][mirrored] = fields["pushed_tray"][mirrored, ::-1]
    return images, np.where(mirrored[:, None], _MIRRORED_ACTIONS, np.arange(game.action_count))
