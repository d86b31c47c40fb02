"""Quarto's numbers: pieces, cells, actions, the state record and the observation's fields."""

import numpy as np

from fourfold.core.game import Field, field_offsets
from fourfold.core.status import COMMON_FIELDS

GIVE = 16
NO_PIECE = -1
ALL = 0xFFFF
#: The words for each bit of a piece: (set, clear).
ATTRIBUTES = (("tall", "short"), ("dark", "light"), ("square", "round"), ("hollow", "solid"))
LINES = (
    *(tuple(range(4 * row, 4 * row + 4)) for row in range(4)),
    *(tuple(range(column, 16, 4)) for column in range(4)),
    (0, 5, 10, 15),
    (3, 6, 9, 12),
)

#: `has` and `lacks` each hold four 16-cell bitboards: bits 16a to 16a+15 are the pieces with attribute a set, or
#: clear. `available` is the set of pieces that can still be given.
STATE = np.dtype(
    [("has", "i8"), ("lacks", "i8"), *COMMON_FIELDS, ("hand", "i1"), ("occupied", "i4"), ("available", "i4")],
    align=True,
)

FIELDS = (
    Field("board", (8, 4, 4)),
    Field("hand", (8,)),
    Field("available", (16,)),
    Field("phase", (2,)),
    Field("to_act", (1,)),
)
BOARD_AT, HAND_AT, AVAILABLE_AT, PHASE_AT, TO_ACT_AT, OBSERVATION_SIZE = field_offsets(FIELDS)
