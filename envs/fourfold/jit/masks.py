"""Action masks as bytes, to and from the bit set in a state."""

from fourfold.arrays import Array
from fourfold.jit.bits import pack16, unpack16
from fourfold.jit.decorators import inlined


@inlined
def write_mask(out: Array, actions: int, action_count: int) -> None:
    for first in range(0, action_count, 16):
        unpack16(out, first, actions >> first)


@inlined
def read_mask(mask: Array, action_count: int) -> int:
    actions = 0
    for first in range(0, action_count, 16):
        actions |= pack16(mask, first) << first
    return actions
