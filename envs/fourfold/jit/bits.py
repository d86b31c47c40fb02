"""Bit operations and the random stream for compiled code. Bit sets are int64 throughout.

numba turns a mix of signed and unsigned 64-bit integers into floats, so only the random stream is unsigned.
"""

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, register_model

from fourfold.arrays import Array, State
from fourfold.jit.decorators import inlined, unchecked
from fourfold.jit.vectors import loader, nonzero, pointer


def _word_intrinsic(emit: Callable[[Any, Any], Any], result: Any = types.int64) -> Callable[[int], Any]:
    def typed(_context: Any, word: Any) -> Any:
        return result(types.int64), lambda _context, builder, _signature, args: emit(builder, args[0])

    return cast(Callable[[int], Any], intrinsic(typed))


count_bits: Callable[[int], int] = _word_intrinsic(lambda builder, word: builder.ctpop(word))
#: The index of the lowest set bit; 64 if there is none.
lowest_bit: Callable[[int], int] = _word_intrinsic(lambda builder, word: builder.cttz(word, cgutils.false_bit))


class _BitIterator(types.SimpleIteratorType):  # type: ignore[misc]
    """At run time, a pointer to the bits that are yet to be visited."""


register_model(_BitIterator)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.IntType(64).as_pointer()))


@lower_builtin("iternext", _BitIterator)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next_bit(_context: Any, builder: Any, _signature: Any, args: Any, result: Any) -> None:
    left = builder.load(args[0])
    result.set_valid(cgutils.is_not_null(builder, left))
    result.yield_(builder.cttz(left, cgutils.false_bit))
    builder.store(builder.and_(left, builder.sub(left, left.type(1))), args[0])


#: `for index in each_bit(word)` visits the indices of the set bits, lowest first.
each_bit: Callable[[int], Iterator[int]] = _word_intrinsic(cgutils.alloca_once_value, _BitIterator("bits", types.int64))


def _unpacker(width: int) -> Callable[[Array, int, int], None]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        bits = builder.bitcast(builder.trunc(args[2], ir.IntType(width)), ir.VectorType(ir.IntType(1), width))
        flags = builder.zext(bits, ir.VectorType(ir.IntType(8), width))
        builder.store(flags, pointer(context, builder, signature, args, flags.type), align=1)

    def typed(_context: Any, array: Any, offset: Any, word: Any) -> Any:
        is_byte_row = array.layout == "C" and array.ndim == 1 and array.dtype in (types.int8, types.boolean)
        return (types.void(array, types.int64, types.int64), emit) if is_byte_row else None

    return cast(Callable[[Array, int, int], None], intrinsic(typed))


def _packer(width: int) -> Callable[[Array, int], int]:
    load = loader(width)
    return inlined(lambda row, offset: nonzero(load(row, offset)))


#: `unpackN(row, offset, word)` writes a word's low N bits as N bytes in one vector store; `packN` reads them back.
unpack8, unpack16, unpack64 = _unpacker(8), _unpacker(16), _unpacker(64)
pack8, pack16, pack64 = _packer(8), _packer(16), _packer(64)


@inlined
def mix(word: Any) -> Any:
    """Scramble a word into a uint64: the output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    value = np.uint64(word)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def random_below(state: State, bound: int) -> Any:
    """Draw an integer from 0 to `bound` - 1. The bias is under bound / 2**32.

    Args:
        state: The state whose random stream is used.
        bound: How many values there are to draw from.
    """
    state.rng += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(mix(state.rng) >> np.uint64(32)) * bound >> 32


@unchecked
def random_bit(state: State, bits: int) -> int:
    """Draw the index of one set bit."""
    for _ in range(random_below(state, count_bits(bits))):
        bits &= bits - 1
    return lowest_bit(bits)


def stack_words(count: int, dtype: type[np.number[Any]] = np.int64, *, zeroed: bool = False) -> Callable[[], Array]:
    """Make an intrinsic that gives `count` numbers, unset or zeroed, on the stack. They must not be returned."""
    array_type = types.Array(from_dtype(np.dtype(dtype)), 1, "C")

    def emit(context: Any, builder: Any, _signature: Any, _args: Any) -> Any:
        array = context.make_array(array_type)(context, builder)
        length, stride = (context.get_constant(types.intp, value) for value in (count, np.dtype(dtype).itemsize))
        data = cgutils.alloca_once(builder, context.get_data_type(array_type.dtype), size=count)
        if zeroed:
            cgutils.memset(builder, data, builder.mul(length, stride), 0)
        context.populate_array(array, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None)
        return array._getvalue()

    return cast(Callable[[], Array], intrinsic(lambda _context: (array_type(), emit)))


@inlined
def completing(cells: int, near: int, far: int, starts: int) -> int:
    """Return each cell whose three partners in a line are all in `cells`.

    A line's cells lie 0, `near`, `far` and `near + far` bits after one of `starts`.
    """
    second, third, fourth = cells >> near, cells >> far, cells >> near + far
    front, back = cells & second & starts, third & fourth & starts
    return second & back | (cells & back) << near | (front & fourth) << far | (front & third) << near + far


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
