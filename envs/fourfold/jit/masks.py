"""Action masks as bytes, to and from the bit set in a state: sixteen actions at a time, then the rest one by one."""

from fourfold.arrays import Array
from fourfold.jit.bits import pack16, unpack16
from fourfold.jit.decorators import inlined


@inlined
def write_mask(out: Array, actions: int, action_count: int) -> None:
    for first in range(0, action_count - 15, 16):
        unpack16(out, first, actions >> first)
    for action in range(action_count // 16 * 16, action_count):
        out[action] = actions >> action & 1


@inlined
def read_mask(mask: Array, action_count: int) -> int:
    actions = 0
    for first in range(0, action_count - 15, 16):
        actions |= pack16(mask, first) << first
    for action in range(action_count // 16 * 16, action_count):
        actions |= int(mask[action] != 0) << action
    return actions
