"""Short vectors of integers for compiled code, so that one operation acts on many bitboards, cells or lines.

They take `&`, `|`, `^`, `+`, `<<` and `>>`, and an integer on the right stands for a copy in every lane. A function
written for one bitboard therefore works on a vector too. LLVM maps them to whatever the processor has, which numba's
own loops cannot reach: it unrolls such short loops, and widens their integers to int64.

Their `>>` shifts zeros in, even if a lane is negative, since AVX2 has no signed shift of 64-bit lanes.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fourfold.arrays import Array

Vector: TypeAlias = Any

_WORD = ir.IntType(64)
_INDEX = ir.IntType(32)
_FLAG = ir.IntType(1)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, bits: int, count: int) -> None:
        super().__init__(f"Vector{count}x{bits}")
        self.bits = bits
        self.count = count


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.IntType(vector.bits), vector.count))


def _shuffle(builder: Any, vector: Any, sources: list[int]) -> Any:
    """A source past the last lane gives zero."""
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(_INDEX, len(sources))(sources))


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    if value.type == kind:
        return value
    first = builder.insert_element(kind(None), builder.trunc(value, kind.element), _INDEX(0))
    return _shuffle(builder, first, [0] * kind.count)


def _define_operator(symbol: Any, instruction: str) -> None:
    def typed(left: Any, right: Any) -> Any:
        return left if isinstance(left, _VectorType) and (right == left or isinstance(right, types.Integer)) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != left.type:
            right = _spread(builder, context.cast(builder, right, signature.args[1], types.int64), left.type)
        return getattr(builder, instruction)(left, right)

    type_callable(symbol)(lambda _context: typed)
    lower_builtin(symbol, _VectorType, _VectorType)(emit)
    lower_builtin(symbol, _VectorType, types.Integer)(emit)


for _name in ("and_", "or_", "xor", "add"):
    _define_operator(getattr(operator, _name), _name)
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


def pointer(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    """Point at a vector that starts at index `args[1]` of the array `args[0]`: an item, or in two dimensions a row."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    first = args[1]
    if signature.args[0].ndim > 1:
        first = builder.mul(first, builder.extract_value(array.shape, signature.args[0].ndim - 1))
    if context.enable_boundscheck:
        for index in (first, builder.add(first, _WORD(kind.count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [first]), kind.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = context.get_value_type(signature.return_type)
    return builder.load(pointer(context, builder, signature, args, kind), align=1)


def loader(count: int | None = None) -> Callable[..., Vector]:
    """Make `load(array, index=0)`, which reads `count` integers; by default a whole row of a record's field."""

    def typed(_context: Any, array: Any, index: Any = 0) -> Any:
        bits = 8 if array.dtype == types.boolean else array.dtype.bitwidth
        vector = _VectorType(bits, count or array.shape[-1])
        return (vector(array, types.int64), _load) if array.layout == "C" else None

    return cast(Callable[..., Vector], intrinsic(typed))


def _load_like(_context: Any, array: Any, row: Any, like: Any) -> Any:
    return (like(array, types.int64, like), _load) if array.dtype.bitwidth == like.bits else None


def _store(_context: Any, array: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], pointer(context, builder, signature, args, args[2].type), align=1)

    fits = array.layout == "C" and array.dtype.bitwidth == vector.bits
    return (types.void(array, types.int64, vector), emit) if fits else None


load = loader()
#: `load_like(array, row, vector)` reads as many integers as a vector has lanes.
load_like = cast(Callable[[Array, int, Vector], Vector], intrinsic(_load_like))
#: `store(array, row, vector)` writes over the start of a row.
store = cast(Callable[[Array, int, Vector], None], intrinsic(_store))


def merger(groups: Sequence[Sequence[int]]) -> Callable[[Vector], Vector]:
    """Make a function whose lane i is the union of its argument's lanes `groups[i]`, as far as it has them."""

    def emit(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = signature.args[0].count
        present = [[lane for lane in group if lane < count] for group in groups]
        merged = _shuffle(builder, args[0], [count] * len(groups))
        for rank in range(max(map(len, present))):
            sources = [group[rank] if rank < len(group) else count for group in present]
            merged = builder.or_(merged, _shuffle(builder, args[0], sources))
        return merged

    def typed(_context: Any, vector: Any) -> Any:
        return _VectorType(vector.bits, len(groups))(vector), emit

    return cast(Callable[[Vector], Vector], intrinsic(typed))


def _operation(emit: Callable[..., Any], *, gives_integer: bool = False) -> Callable[..., Any]:
    """Make an intrinsic of `emit(builder, vector, *others)`, whose other arguments are vectors or integers."""

    def typed(_context: Any, vector: Any, second: Any = 0, third: Any = 0) -> Any:
        others = (other if other == vector else types.int64 for other in (second, third))
        signature = (types.int64 if gives_integer else vector)(vector, *others)
        return signature, lambda _context, builder, _signature, args: emit(builder, *args)

    return cast(Callable[..., Any], intrinsic(typed))


def _llvm(builder: Any, name: str, result: Any, vector: Any) -> Any:
    full_name = f"llvm.{name}.v{vector.type.count}i{vector.type.element.width}"
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [vector.type]), full_name)
    return builder.call(function, [vector])


def _lane(builder: Any, vector: Any, index: Any, *_: Any) -> Any:
    return builder.zext(builder.extract_element(vector, index), _WORD)


def _low_bytes(builder: Any, vector: Any, eighth: Any, *_: Any) -> Any:
    packed = builder.trunc(vector, ir.VectorType(ir.IntType(8), vector.type.count))
    return builder.extract_element(builder.bitcast(packed, ir.VectorType(_WORD, vector.type.count // 8)), eighth)


def _nonzero(builder: Any, vector: Any, *_: Any) -> Any:
    flags = builder.icmp_unsigned("!=", vector, vector.type(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(vector.type.count)), _WORD)


def _reduction(name: str) -> Callable[[Vector], int]:
    def emit(builder: Any, vector: Any, *_: Any) -> Any:
        return builder.zext(_llvm(builder, f"vector.reduce.{name}", vector.type.element, vector), _WORD)

    return _operation(emit, gives_integer=True)


def _equal(builder: Any, vector: Any, other: Any, *_: Any) -> Any:
    return builder.sext(builder.icmp_unsigned("==", vector, _spread(builder, other, vector.type)), vector.type)


def _bit_counts(builder: Any, vector: Any, *_: Any) -> Any:
    return _llvm(builder, "ctpop", vector.type, vector)


def _or_into(builder: Any, vector: Any, chosen: Any, bits: Any) -> Any:
    count = vector.type.count
    flags = builder.bitcast(builder.trunc(chosen, ir.IntType(count)), ir.VectorType(_FLAG, count))
    return builder.select(flags, builder.or_(vector, _spread(builder, bits, vector.type)), vector)


lane: Callable[[Vector, int], int] = _operation(_lane, gives_integer=True)
#: `low_bytes(vector, i)` is the low bytes of lanes 8i to 8i + 7, as one word.
low_bytes: Callable[[Vector, int], int] = _operation(_low_bytes, gives_integer=True)
#: The set of lanes that are not zero.
nonzero: Callable[[Vector], int] = _operation(_nonzero, gives_integer=True)
#: The least, the sum and the union of all lanes.
least = _reduction("umin")
total = _reduction("add")
union = _reduction("or")
#: All ones in the lanes that are equal, zero in the others.
equal: Callable[[Vector, Any], Vector] = _operation(_equal)
bit_counts: Callable[[Vector], Vector] = _operation(_bit_counts)
#: `or_into(vector, chosen, bits)` sets `bits` in the set of `chosen` lanes.
or_into: Callable[[Vector, int, int], Vector] = _operation(_or_into)
