"""Three things that LLVM can do and Numba has no name for. Each is also plain Python."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import BaseTuple
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

Held = TypeVar("Held")

_CACHE_LINE = 64


def borrowed(arguments: Held) -> Held:
    """An array or tuple of a kernel's arguments, which its caller keeps alive, without counts.

    Counting references is atomic, and costs a short callee several times its arithmetic.
    """
    return arguments


def on_stack(length: int, dtype: Any) -> NDArray[Any]:
    """An unset array of a short, constant length, which must not outlive its kernel.

    Nothing else can point into it, so the compiler may keep it in registers.
    """
    return np.empty(length, dtype)


def prefetch(array: NDArray[Any], place: int) -> None:
    """Start to fetch `array[place]`, which is about to be written. Any `place` is harmless."""


def _disown(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, BaseTuple):
        parts = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(builder, kind, [_disown(context, builder, *x) for x in parts])
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value=value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    return value


def _borrow(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _disown(context, builder, signature.return_type, arguments[0])


def _reserve(context: Any, builder: Any, signature: Any, _: Any) -> Any:
    kind, length = signature.return_type, signature.args[0].literal_value
    item = context.get_data_type(kind.dtype)
    room = cgutils.alloca_once(builder, ir.ArrayType(item, length))
    room.align = _CACHE_LINE
    array, size = context.make_array(kind)(context, builder), context.get_abi_sizeof(item)
    shape, strides = ([context.get_constant(types.intp, x)] for x in (length, size))
    data = builder.bitcast(room, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
    )
    return array._getvalue()


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, value=arguments[0])
    address = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
    for_writing, keep_near, as_data = map(cgutils.int32_t, (1, 3, 1))
    given = address, for_writing, keep_near, as_data
    kind = ir.FunctionType(ir.VoidType(), [x.type for x in given])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)
    return context.get_dummy_value()


type_callable(borrowed)(lambda _: lambda held: held)
lower_builtin(borrowed, types.Any)(_borrow)
type_callable(on_stack)(
    lambda _: (
        lambda length, dtype: (
            types.Array(dtype.dtype, 1, "C") if isinstance(length, types.IntegerLiteral) else None
        )
    )
)
lower_builtin(on_stack, types.IntegerLiteral, types.Any)(_reserve)
type_callable(prefetch)(lambda _: lambda array, place: types.none)
lower_builtin(prefetch, types.Array, types.int64)(_prefetch)
