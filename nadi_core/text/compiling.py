"""Compiling the loops over bytes and words with Numba, once for each installation."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# How many steps ahead a loop should `prefetch`.
READ_AHEAD = 16
# `add_row` takes this many columns at once, so a row's width must be a multiple of it.
BLOCK = 32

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
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        dispatcher._cache = _MachineCodeCache(function)  # type: ignore[no-untyped-call]
    return cast(Function, dispatcher)


class _MachineCodeCache(FunctionCache):
    """Numba's own cache, which `cache=True` would give, without a step that only compiling needs.

    That step imports Numba's version of all NumPy, and SciPy too, which would be a quarter of the
    time of `nadi predict --text`. Stored code needs only the runtime that allocates its arrays.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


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


@intrinsic
def _add_block(_typing: Any, total: Any, row: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def block_of(kind: Any, array: Any) -> Any:
            first = builder.gep(
                context.make_array(kind)(context, builder, array).data, [arguments[2]]
            )
            vector = ir.VectorType(context.get_data_type(kind.dtype), BLOCK)
            return builder.bitcast(first, vector.as_pointer())

        place = block_of(total, arguments[0])
        before, added = (
            builder.load(place, align=1),
            builder.load(block_of(row, arguments[1]), align=1),
        )
        is_float = isinstance(total.dtype, numba.types.Float)
        widen, add = (builder.sitofp, builder.fadd) if is_float else (builder.sext, builder.add)
        builder.store(add(before, widen(added, before.type)), place, align=1)

    # Any other layout has no such blocks, and is refused when compiling.
    return (numba.void(total, row, numba.intp), emit) if total.layout == row.layout == "C" else None


@inner
def add_row(total: Any, row: Any) -> None:
    """Do `total += row` in vector instructions, which Numba does not use for so short a loop.

    The row has signed integers, and the total has wider ones or floats.
    """
    for start in range(0, len(row) - BLOCK + 1, BLOCK):
        _add_block(total, row, start)  # type: ignore[call-arg]


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:8]
