"""Short vectors of int64 words for compiled code, so that one operation acts on all of a game's bitboards.

They take `&`, `|`, `^`, `<<` and `>>`, and an integer on the right stands for a copy in every word. A function
written for one bitboard therefore works on a vector too. numba unrolls such short loops instead of vectorising them.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from fourfold.arrays import Array

Words: TypeAlias = Any

_WORD, _INDEX = ir.IntType(64), ir.IntType(32)


class _WordsType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__(f"Words{count}")
        self.count = count


@register_model(_WordsType)
class _WordsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, words: _WordsType) -> None:
        super().__init__(manager, words, ir.VectorType(_WORD, words.count))


def _spread(builder: Any, word: Any, vector_type: Any) -> Any:
    first = builder.insert_element(vector_type(None), word, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, vector_type.count)(None))


def _define_operator(symbol: Any, instruction: str) -> None:
    def typed(left: Any, right: Any) -> Any:
        return left if isinstance(left, _WordsType) and (right == left or isinstance(right, types.Integer)) else None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != left.type:
            right = _spread(builder, context.cast(builder, right, signature.args[1], types.int64), left.type)
        return getattr(builder, instruction)(left, right)

    type_callable(symbol)(lambda _context: typed)
    lower_builtin(symbol, _WordsType, _WordsType)(emit)
    lower_builtin(symbol, _WordsType, types.Integer)(emit)


for _name, _instruction in {"and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}.items():
    _define_operator(getattr(operator, _name), _instruction)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, count: int) -> Any:
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        last = count * 64 // array_type.dtype.bitwidth - 1
        cgutils.do_boundscheck(context, builder, _WORD(last), array.nitems)
    return builder.bitcast(array.data, ir.VectorType(_WORD, count).as_pointer())


def _is_row(array: Any) -> bool:
    return bool(array.layout == "C" and array.ndim == 1 and isinstance(array.dtype, types.Integer))


def loader(count: int) -> Callable[[Array], Words]:
    """Make a function that reads the first `count` words of an integer array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature.args[0], args[0], count), align=1)

    def typed(_context: Any, array: Any) -> Any:
        return (_WordsType(count)(array), emit) if _is_row(array) else None

    return cast(Callable[[Array], Words], intrinsic(typed))


def _store(_context: Any, array: Any, words: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[1], _pointer(context, builder, array, args[0], words.count), align=1)

    return (types.void(array, words), emit) if _is_row(array) else None


def _nonzero(_context: Any, words: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(words.count)), _WORD)

    return types.int64(words), emit


def _or_into(_context: Any, words: Any, chosen: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        flags = builder.trunc(args[1], ir.IntType(words.count))
        flags = builder.bitcast(flags, ir.VectorType(ir.IntType(1), words.count))
        return builder.select(flags, builder.or_(args[0], _spread(builder, args[2], args[0].type)), args[0])

    return words(words, types.int64, types.int64), emit


#: `store(array, words)` writes over the start of an integer array.
store = cast(Callable[[Array, Words], None], intrinsic(_store))
#: The set of words that are not zero.
nonzero = cast(Callable[[Words], int], intrinsic(_nonzero))
#: `or_into(words, chosen, word)` sets the bits of `word` in the set of `chosen` words.
or_into = cast(Callable[[Words, int, int], Words], intrinsic(_or_into))
