"""Compiling the loops over bytes and words with Numba, once for each installation."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# How many steps ahead a loop should `prefetch`.
READ_AHEAD = 16

_PACKAGE = Path(__file__).parent.parent
_FOLDERS_WITH_COMPILED_CODE = ("text", "members/table")
# Letting sums be reordered allows vector instructions. The order is fixed when compiling.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and keep the machine code on disk.

    Numba keeps the code beside the source or, if that is read-only, in the user's cache folder.
    Where it can write to neither, each process compiles for itself.
    """
    # Numba notices changes only in a function's own file, but a function holds copies of those that
    # it calls in other files. It names its cache after the function, so the name covers them all.
    function.__qualname__ += f"_{_source_digest()}"
    try:
        return cast(Function, numba.njit(**_OPTIONS, cache=True)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compile a function that allocates nothing, to be copied into the compiled code that calls it.

    Counting references to its arrays would cost more than its work, so that is switched off.
    """
    options: dict[str, Any] = {**_OPTIONS, "forceinline": True, "_nrt": False}
    return cast(Function, numba.njit(**options)(function))


@intrinsic
def _prefetch(_typing: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        held = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(
            context.cast(builder, arguments[1], row, numba.intp),
            builder.extract_value(held.strides, 0),
        )
        address = builder.gep(builder.bitcast(held.data, ir.IntType(8).as_pointer()), [offset])
        # To be read, to be kept in every level of the cache, and as data.
        hints = [ir.IntType(32)(hint) for hint in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, *hints],
        )

    return numba.void(array, row), emit


# In compiled code, `prefetch(array, row)` starts to bring that row into the processor's cache. A
# table is far larger than the cache, so waiting for its rows would be most of the time.
prefetch = cast(Callable[[Any, Any], None], _prefetch)


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:8]
