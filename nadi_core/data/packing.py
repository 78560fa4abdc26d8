"""The compressions that nadi reads and writes."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable
from typing import IO, Any, NamedTuple


class Packing(NamedTuple):
    """A compression's name, the bytes that it may start with, and what opens a file in a mode."""

    name: str
    first_bytes: bytes | tuple[bytes, ...]
    open: Callable[[IO[bytes], str], Any]


def _open_gzip(file: IO[bytes], mode: str) -> Any:
    # Without a name and a time, the same rows always give the same bytes.
    return gzip.GzipFile("", mode, compresslevel=3, fileobj=file, mtime=0)


def _open_zstd(file: IO[bytes], mode: Any) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # Reddit's dumps are packed with the longest window, which zstd refuses by default.
    longest_window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
    return zstd.ZstdFile(file, mode, options=longest_window if mode == "rb" else None)


_ZSTD = Packing("zstd", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), _open_zstd)
PACKING_OF_SUFFIX = {
    ".gz": Packing("gzip", b"\x1f\x8b", _open_gzip),
    ".bz2": Packing("bz2", tuple(b"BZh%d" % level for level in range(1, 10)), bz2.open),
    ".xz": Packing("xz", b"\xfd7zXZ", lzma.open),
    ".zst": _ZSTD,
    ".zstd": _ZSTD,
}
