"""A vector of words as one value, whose operators work lane by lane.

Numba vectorises only inner loops over memory, each with a set-up that costs as much as a short
row. A `Vector` can stay in registers from one row to the next. It is LLVM's own vector type, which
becomes AVX-512, AVX2 or NEON as the processor allows.

Each function's Python body says what it does, and runs under `NUMBA_DISABLE_JIT=1`. The code that
kernels get instead is at the end of the file.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable
from numpy.typing import NDArray

from zendo_core.kernels.layout import LANES, Bits

Vector = Bits
LINE = 8
"""Words in a cache line."""


def load(words: Bits, first: int) -> Vector:
    """The `LANES` words from `first` on."""
    return words[first : first + LANES].copy()


def gather(words: Bits, first: int, places: NDArray[np.uint32], start: int) -> Vector:
    """The words that lie at the `LANES` places from `start` on, counted from `first`."""
    gathered: Vector = words[first:][places[start : start + LANES]]
    return gathered


def store(words: Bits, first: int, vector: Vector) -> None:
    """Write the `LANES` words from `first` on."""
    words[first : first + LANES] = vector


def stream(words: Bits, first: int, vector: Vector) -> None:
    """Store past the cache, which spares reading the old words. They must start a cache line.

    Other threads see them after this one's next lock, such as the GIL's when the kernel returns.
    """
    store(words, first, vector)


def repeat(word: np.uint64) -> Vector:
    """The word in every lane."""
    return np.full(LANES, word)


def interleave(a: Vector, b: Vector) -> tuple[Vector, Vector]:
    """The lanes of a and b in turns, as two vectors."""
    both = np.stack([a, b], axis=1).ravel()
    return both[:LANES], both[LANES:]


def occupied(vector: Vector) -> np.uint64:
    """A bit for each lane that is not zero."""
    return np.uint64(sum(1 << lane for lane in range(LANES) if vector[lane]))


def exceeds(a: NDArray[np.int32], b: NDArray[np.int32], first: int) -> np.uint64:
    """A bit for each of the 64 places from `first` on where a is greater than b."""
    return np.uint64(sum(1 << bit for bit in range(64) if a[first + bit] > b[first + bit]))


def odd_ones(numbers: NDArray[np.int32], first: int) -> np.uint64:
    """A bit for each of the 64 numbers from `first` on that is odd."""
    return np.uint64(sum(1 << bit for bit in range(64) if numbers[first + bit] & 1))


def prefetch(words: NDArray[Any], index: int) -> None:
    """Start loading the cache line of `words[index]`. It is a hint, and cannot fault."""


def empty_bit_sets(count: int, words: int) -> Bits:
    """Like `np.empty`, but starting a cache line: a vector that straddles lines is slow."""
    memory = np.empty(count * words + LINE, np.uint64)
    first = -np.int64(memory.ctypes.data >> 3) % LINE
    return memory[first : first + count * words].reshape(count, words)


register_jitable(empty_bit_sets)

_LLVM_VECTOR = ir.VectorType(ir.IntType(64), LANES)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _VectorType("vector")
_PLACE = (types.Array, types.Integer)
register_model(_VectorType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR)
)


def _on_words(words: Any, result: Any) -> Any:
    """The result's type; None, which is a typing error, unless the words lie side by side."""
    return result if (words.dtype, words.ndim, words.layout) == (types.uint64, 1, "C") else None


def _element(context: Any, builder: Any, kinds: Any, args: Any) -> Any:
    start = context.make_array(kinds[0])(context, builder, args[0]).data
    return builder.gep(start, [context.cast(builder, args[1], kinds[1], types.intp)])


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    element = _element(context, builder, signature.args, args)
    return builder.bitcast(element, _LLVM_VECTOR.as_pointer())


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=8)


def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Word by word, which is no slower than a processor's own gather, and works on all."""
    words = _element(context, builder, signature.args[:2], args[:2])
    places = _element(context, builder, signature.args[2:], args[2:])
    vector = _LLVM_VECTOR(None)
    for lane in map(cgutils.int32_t, range(LANES)):
        place = builder.zext(builder.load(builder.gep(places, [lane])), cgutils.intp_t)
        vector = builder.insert_element(vector, builder.load(builder.gep(words, [place])), lane)
    return vector


def _store(context: Any, builder: Any, signature: Any, args: Any) -> None:
    builder.store(args[2], _address(context, builder, signature, args), align=8)


def _stream(context: Any, builder: Any, signature: Any, args: Any) -> None:
    stored = builder.store(args[2], _address(context, builder, signature, args), align=8 * LINE)
    stored.set_metadata("nontemporal", builder.module.add_metadata([cgutils.int32_t(1)]))


def _repeat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = builder.insert_element(_LLVM_VECTOR(None), args[0], cgutils.int32_t(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(cgutils.int32_t, LANES)(None))


def _interleave(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    turns = [lane + side for lane in range(LANES) for side in (0, LANES)]
    order = ir.VectorType(cgutils.int32_t, LANES)
    halves = [builder.shuffle_vector(*args, order(each)) for each in (turns[:LANES], turns[LANES:])]
    return context.make_tuple(builder, signature.return_type, halves)


def _occupied(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    flags = builder.icmp_unsigned("!=", args[0], _LLVM_VECTOR(None))
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


def _numbers(context: Any, builder: Any, signature: Any, args: Any, array: int) -> Any:
    """64 numbers of the array that is this argument. The last argument says where they start."""
    kinds = signature.args[array], signature.args[-1]
    element = _element(context, builder, kinds, (args[array], args[-1]))
    kind = ir.VectorType(cgutils.int32_t, 64)
    return builder.load(builder.bitcast(element, kind.as_pointer()), align=4)


def _exceeds(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    a, b = (_numbers(context, builder, signature, args, array) for array in range(2))
    return builder.bitcast(builder.icmp_signed(">", a, b), ir.IntType(64))


def _odd_ones(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    numbers = _numbers(context, builder, signature, args, 0)
    return builder.bitcast(builder.trunc(numbers, ir.VectorType(ir.IntType(1), 64)), ir.IntType(64))


def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> None:
    address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    read, second_level, data = map(cgutils.int32_t, (0, 2, 1))
    builder.call(function, [address, read, second_level, data])


def _define(function: object, typer: object, generate: Callable[..., Any], *kinds: Any) -> None:
    """Teach Numba a function: `typer` gives the result's type, and `generate` writes the code."""
    type_callable(function)(lambda context: typer)
    lower_builtin(function, *kinds)(generate)


def _define_operator(function: object, instruction: Callable[..., Any]) -> None:
    _define(
        function,
        lambda a, b: _VECTOR if a == b == _VECTOR else None,
        lambda context, builder, signature, args: instruction(builder, *args),
        _VECTOR,
        _VECTOR,
    )


_define(load, lambda words, first: _on_words(words, _VECTOR), _load, *_PLACE)
_define(
    gather, lambda words, first, places, start: _on_words(words, _VECTOR), _gather, *_PLACE, *_PLACE
)
_define(store, lambda words, first, vector: _on_words(words, types.none), _store, *_PLACE, _VECTOR)
_define(
    stream, lambda words, first, vector: _on_words(words, types.none), _stream, *_PLACE, _VECTOR
)
_define(repeat, lambda word: _VECTOR, _repeat, types.uint64)
_define(interleave, lambda a, b: types.UniTuple(_VECTOR, 2), _interleave, _VECTOR, _VECTOR)
_define(occupied, lambda vector: types.uint64, _occupied, _VECTOR)
_define(exceeds, lambda a, b, first: types.uint64, _exceeds, types.Array, *_PLACE)
_define(odd_ones, lambda numbers, first: types.uint64, _odd_ones, *_PLACE)
_define(prefetch, lambda words, index: types.none, _prefetch, *_PLACE)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.xor, ir.IRBuilder.xor)
_define_operator(operator.lshift, ir.IRBuilder.shl)
_define_operator(operator.rshift, ir.IRBuilder.lshr)
_define_operator(operator.add, ir.IRBuilder.add)
_define_operator(operator.mul, ir.IRBuilder.mul)
