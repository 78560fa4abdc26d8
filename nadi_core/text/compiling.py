"""Compiling the loops over bytes and words with Numba, once for each installation."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent
_FOLDERS_WITH_COMPILED_CODE = ("text", "members/table")


def compiled(function: Function) -> Function:
    """Compile a function on its first call, and keep the machine code on disk.

    Numba keeps the code beside the source or, if that is read-only, in the user's cache folder.
    Where it can write to neither, each process compiles for itself.
    """
    # Numba notices changes only in a function's own file, but a function holds copies of those that
    # it calls in other files. It names its cache after the function, so the name covers them all.
    function.__qualname__ += f"_{_source_digest()}"
    # Letting sums be reordered allows vector instructions. The order is fixed when compiling.
    dispatcher = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})(
        function
    )
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_COMPILED_CODE:
        for path in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:8]
