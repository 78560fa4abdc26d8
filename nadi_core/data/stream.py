"""A user's file as bytes and as lines of text, whether it is packed or on standard input."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from nadi_core.data.messages import FileError, Message
from nadi_core.limits import MAX_LINE_LENGTH, Limits

FilePath = str | PathLike[str]
STANDARD_STREAM = "-"
# Files that were joined with `cat` have one at the start of each part.
BYTE_ORDER_MARK = "\ufeff"

_HEAD_BYTES = 1 << 18
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
# Ends between two characters, in UTF-8 and in UTF-16 alike.
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*(?=[\x00-\x7f][^\xdc-\xdf])|", re.DOTALL)
# Tweets look messier than the prose that charset-normalizer expects.
_MOST_CHAOS = 0.5

# Each compression's first bytes, and its opener.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh\d(?:1AY|\x17rE)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda file: pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def format_suffix(name: str) -> str:
    """The suffix that names a file's format, which that of a compression may follow."""
    return Path(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name.lower())).suffix


def _opened(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise FileError("unreadable", file=str(path), cause=error.strerror) from error


class Stream:
    """An open input, unpacked. `head` is its first bytes, which reading it does not use up."""

    def __init__(self, path: FilePath, limits: Limits | None, closing: ExitStack) -> None:
        piped = str(path) == STANDARD_STREAM
        self.name = "standard input" if piped else Path(path).name
        self.suffix, self.limits, self.closing = format_suffix(self.name), limits, closing
        self._origin = sys.stdin.buffer if piped else closing.enter_context(_opened(Path(path)))
        self._size = Path(path).stat().st_size if not piped and self._origin.seekable() else None
        if limits and (self._size or 0) > limits.bytes:
            raise self.error("too_large", megabytes=limits.bytes / 1e6)
        self._read_from(self._origin)
        for compression, (magic, unpack) in _COMPRESSIONS.items():
            if re.match(magic, self.head):
                self._read_from(unpack(self._bytes), compression)

    def _read_from(self, file: IO[bytes], compression: str | None = None) -> None:
        self._packed = compression is not None
        self._bytes = io.BufferedReader(_Metered(file, self, compression or "input"), _HEAD_BYTES)
        self.head = self._bytes.peek()

    def error(self, kind: str, line: int | None = None, **values: Any) -> FileError:
        place = line and Message("line", number=line)
        return FileError(kind, file=self.name, place=place, **values)

    @contextmanager
    def damage_named(self, format_: str, *kinds: type[Exception]) -> Iterator[None]:
        damage: tuple[type[Exception], ...] = (*_DAMAGE, *kinds)
        try:
            yield
        except damage as error:
            raise self.error("damaged", format=format_, cause=str(error).rstrip(".")) from error

    def share_read(self) -> float | None:
        """How far into the file reading has come; None for a pipe."""
        return self._origin.tell() / self._size if self._size else None

    def check_unpacked(self, size: int) -> None:
        if self.limits and size > self.limits.unpacked_bytes:
            raise self.error("too_large_unpacked", megabytes=self.limits.unpacked_bytes / 1e6)

    def check_shape(self, rows: int, columns: int) -> None:
        if self.limits and rows > self.limits.rows:
            raise self.error("too_many_rows", limit=self.limits.rows)
        if self.limits and columns > self.limits.columns:
            raise self.error("too_many_columns", limit=self.limits.columns)

    def seekable(self) -> IO[bytes]:
        """The bytes, for a format that is not read from start to end."""
        if self._packed or self._size is None:
            copy = self.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._bytes, copy)
            self._origin, self._size, self._packed = copy, copy.tell(), False
        self._origin.seek(0)
        return self._origin

    def unzip(self, choice: str | None) -> list[str]:
        """Go on with a zip archive's only file, or the chosen one, and give the names of all.

        An office document is a zip archive too. It is left as it is, and has no names.
        """
        with self.damage_named("zip", RuntimeError):
            archive = zipfile.ZipFile(self.seekable())
            if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
                self.check_unpacked(sum(entry.file_size for entry in archive.infolist()))
                return []
            # Folders, and the hidden files that macOS adds, hold no table.
            names = [n for n in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", n)]
            found = names if len(names) == 1 else [name for name in names if name == choice]
            if not found:
                raise self.error("which_file", option="sheet", choices=names)
            self.suffix = format_suffix(PurePosixPath(found[0]).name)
            self._read_from(archive.open(found[0]), "zip")
        return names

    @cached_property
    def _decoded_head(self) -> tuple[str, str]:
        from charset_normalizer import from_bytes

        sample = self.head
        if len(sample) == _HEAD_BYTES:
            sample = next(_WHOLE_CHARACTERS.finditer(sample))[0]
        match = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=_MOST_CHAOS).best()
        if match is None:
            raise self.error("not_text")
        return match.encoding, str(match)

    @property
    def encoding(self) -> str:
        return self._decoded_head[0]

    @property
    def start(self) -> str:
        """The first of the text."""
        return self._decoded_head[1]

    def lines(self, longest: int = MAX_LINE_LENGTH) -> Iterator[str]:
        """Lines with their endings."""
        # A lone CR ends a line on an old Mac, and anywhere else is part of a tweet.
        start = self.start
        old_mac = start.count("\r") > 2 * start.count("\n") and not start.endswith("\n")
        newline = "\r" if old_mac else "\n"
        text = io.TextIOWrapper(self._bytes, self.encoding, newline=newline)
        number = 0
        try:
            for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise self.error("long_line", number, limit=longest)
                yield line.removeprefix(BYTE_ORDER_MARK) or "\n"
        except UnicodeDecodeError as error:
            number += 1 + error.object[: error.start].count(newline.encode())
            raise self.error("two_encodings", number, encoding=error.encoding) from error


class _Metered(io.RawIOBase):
    """Fills each read, so that a peek sees a whole head, and holds the total to the limit."""

    def __init__(self, file: IO[bytes], stream: Stream, format_: str) -> None:
        self._file, self._stream, self._format, self._total = file, stream, format_, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with self._stream.damage_named(self._format):
            data = self._file.read(len(buffer))
        self._total += len(data)
        self._stream.check_unpacked(self._total)
        buffer[: len(data)] = data
        return len(data)
