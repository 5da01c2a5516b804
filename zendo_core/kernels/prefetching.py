"""The one thing that plain Python cannot say to the processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload
from numpy.typing import NDArray


def prefetch(words: NDArray[Any], index: int) -> None:
    """Start loading the cache line of `words[index]`. It is a hint, and cannot fault."""


@overload(prefetch)
def _compiled(words, index):  # type: ignore[no-untyped-def]
    return lambda words, index: _llvm_prefetch(words, index)


@intrinsic  # type: ignore[untyped-decorator]
def _llvm_prefetch(typing_context: Any, words: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = context.make_array(words)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(start, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_close, data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [address, read, keep_close, data])

    return types.void(words, index), generate
