"""Vectors of sixteen int16 lanes for compiled code: one lane for each cell, piece or line.

They take `&`, `|`, `^`, `+` and `<<`, and an integer on the right stands for sixteen copies of
itself. LLVM maps them to whatever the processor has; numba's loops cannot get there, as they widen to int64.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = Any

_LANE, _INDEX, _WORD = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_LANE, 16)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, vector: Any, sources: Iterable[int]) -> Any:
    return builder.shuffle_vector(vector, _VECTOR(None), ir.VectorType(_INDEX, 16)(list(sources)))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    lane = builder.trunc(value, _LANE)
    return _shuffle(builder, builder.insert_element(_VECTOR(None), lane, _INDEX(0)), [0] * 16)


def _define_operator(symbol: Any, instruction: str) -> None:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], _spread(builder, args[1]))

    type_callable(symbol)(lambda _context: lambda left, right: _LANES if left == _LANES else None)
    lower_builtin(symbol, _LanesType, _LanesType)(emit)
    lower_builtin(symbol, _LanesType, types.Integer)(emit)


for _name in ("and_", "or_", "xor", "add"):
    _define_operator(getattr(operator, _name), _name)
_define_operator(operator.lshift, "shl")


def _unary(result: Any, emit: Callable[[Any, Any], Any]) -> Callable[[Lanes], Any]:
    def typed(_context: Any, vector: Any) -> Any:
        return result(_LANES), lambda _context, builder, _signature, args: emit(builder, args[0])

    return cast(Callable[[Lanes], Any], intrinsic(typed))


def _binary(result: Any, emit: Callable[[Any, Any, Any], Any]) -> Callable[[Lanes, Any], Any]:
    def typed(_context: Any, vector: Any, other: Any) -> Any:
        signature = result(_LANES, _LANES if other == _LANES else types.int64)
        return signature, lambda _context, builder, _signature, args: emit(builder, *args)

    return cast(Callable[[Lanes, Any], Any], intrinsic(typed))


def _llvm(builder: Any, name: str, result: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [_VECTOR]), f"llvm.{name}.v16i16")
    return builder.call(function, [vector])


def shuffler(sources: Iterable[int]) -> Callable[[Lanes], Lanes]:
    """Make a function whose lane i is its argument's lane `sources[i]`, or zero where that is 16."""
    order = list(sources)
    return _unary(_LANES, lambda builder, vector: _shuffle(builder, vector, order))


def _row_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, args[1], builder.extract_value(array.shape, 0))
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [args[1]])


def _is_rows(array: Any) -> bool:
    return bool(array.layout == "C" and array.ndim == 2 and array.dtype == types.uint16)


def _load(_context: Any, rows: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature, args), align=2)

    return (_LANES(rows, types.int64), emit) if _is_rows(rows) else None


def _store(_context: Any, rows: Any, row: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _row_pointer(context, builder, signature, args), align=2)

    return (types.void(rows, types.int64, _LANES), emit) if _is_rows(rows) else None


def _low_bytes(builder: Any, vector: Any, half: Any) -> Any:
    packed = builder.bitcast(builder.trunc(vector, ir.VectorType(ir.IntType(8), 16)), ir.VectorType(_WORD, 2))
    return builder.extract_element(packed, half)


def _nonzero(builder: Any, vector: Any) -> Any:
    return builder.zext(builder.bitcast(builder.icmp_unsigned("!=", vector, _VECTOR(None)), _LANE), _WORD)


#: `load(rows, row)` and `store(rows, row, vector)` work on a uint16 array `[n, 16]`.
load = cast(Callable[[Any, int], Lanes], intrinsic(_load))
store = cast(Callable[[Any, int, Lanes], None], intrinsic(_store))
lane: Callable[[Lanes, int], int] = _binary(
    types.int64, lambda b, vector, i: b.zext(b.extract_element(vector, i), _WORD)
)
#: The low bytes of lanes 0-7 (half 0) or 8-15 (half 1) as one word.
low_bytes: Callable[[Lanes, int], int] = _binary(types.int64, _low_bytes)
#: All ones in the lanes that are equal, zero in the others.
equal = _binary(_LANES, lambda b, left, right: b.sext(b.icmp_unsigned("==", left, _spread(b, right)), _VECTOR))
#: The set of lanes that are not zero.
nonzero: Callable[[Lanes], int] = _unary(types.int64, _nonzero)
bit_counts = _unary(_LANES, lambda builder, vector: _llvm(builder, "ctpop", _VECTOR, vector))
least: Callable[[Lanes], int] = _unary(
    types.int64, lambda b, v: b.zext(_llvm(b, "vector.reduce.umin", _LANE, v), _WORD)
)
