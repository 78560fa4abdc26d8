"""A user's file as bytes and as lines of text, whether it is gzipped or on standard input."""

import gzip
import io
import math
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from nadi_core.errors import InputError
from nadi_core.limits import MAX_LINE_LENGTH, Limits

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

FilePath = str | PathLike[str]
STANDARD_STREAM = "-"
# Files that were joined with `cat` have one at the start of each part.
BYTE_ORDER_MARK = "\ufeff"

_HEAD_BYTES = 1 << 18
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256"]
# Ends between two characters, in UTF-8 and in UTF-16 alike.
_WHOLE_CHARACTERS = re.compile(rb"(?:..)*(?=[\x00-\x7f][^\xdc-\xdf])|", re.DOTALL)
# Tweets look messier than prose, but damaged UTF-8 read as cp1256 looks messier still.
_MOST_DOUBT = 0.5
_RESAVE = "save it again as UTF-8"


def format_suffix(path: FilePath) -> str:
    """The suffix that names a file's format, which a `.gz` may follow."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


class Stream:
    """An open input. `head` is its first bytes, unpacked, and can be read without using them up."""

    def __init__(self, path: FilePath, limits: Limits | None, closing: ExitStack) -> None:
        piped = str(path) == STANDARD_STREAM
        self.name = "standard input" if piped else Path(path).name
        self.suffix = format_suffix(path)
        self.limits = limits
        self.closing = closing
        self._origin = sys.stdin.buffer if piped else self._open(Path(path))
        self._size = Path(path).stat().st_size if not piped and self._origin.seekable() else None
        if limits and (self._size or 0) > limits.bytes:
            raise InputError(f"{self.name} is over the limit of {limits.bytes / 1e6:g} MB a file.")
        self._bytes = self._buffered(self._origin)
        self._packed = self._bytes.peek().startswith(b"\x1f\x8b")
        if self._packed:
            self._bytes = self._buffered(gzip.GzipFile(fileobj=self._bytes))
        self.head = self._bytes.peek()

    def _open(self, path: Path) -> IO[bytes]:
        try:
            return self.closing.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    def _buffered(self, file: IO[bytes] | gzip.GzipFile) -> io.BufferedReader:
        return io.BufferedReader(_Metered(file, self), _HEAD_BYTES)

    def share_read(self) -> float | None:
        """How far into the file reading has come; None for a pipe."""
        return self._origin.tell() / self._size if self._size else None

    def check_unpacked(self, size: int) -> None:
        if self.limits and size > self.limits.unpacked_bytes:
            limit = self.limits.unpacked_bytes / 1e6
            raise InputError(f"{self.name} is over the limit of {limit:g} MB once unpacked.")

    def seekable(self) -> IO[bytes]:
        """The bytes, for a format that is not read from start to end just once."""
        if self._packed or self._size is None:
            copy = self.closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self._bytes, copy)
            self._origin, self._size, self._packed = copy, copy.tell(), False
        self._origin.seek(0)
        self._bytes = self._buffered(self._origin)
        return self._origin

    def decoded_head(self) -> tuple[str, str]:
        """The encoding, and the start of the text."""
        from charset_normalizer import from_bytes

        sample = self.head
        if len(sample) == _HEAD_BYTES:
            sample = next(_WHOLE_CHARACTERS.finditer(sample))[0]
        matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
        match = min(matches, key=_doubt, default=None)
        if match is None or _doubt(match) > _MOST_DOUBT:
            raise InputError(
                f"{self.name} is damaged, or is not text in UTF-8, UTF-16 or cp1256; {_RESAVE}."
            )
        return match.encoding, str(match)

    def lines(self, encoding: str, start: str) -> Iterator[str]:
        """Lines with their endings, given the text's `start`."""
        # A lone CR ends a line on an old Mac, and anywhere else is part of a tweet.
        old_mac = start.count("\r") > 2 * start.count("\n") and not start.endswith("\n")
        newline = "\r" if old_mac else "\n"
        text = io.TextIOWrapper(self._bytes, encoding, newline=newline)
        number = 1
        try:
            while line := text.readline(MAX_LINE_LENGTH + 1):
                if len(line) > MAX_LINE_LENGTH:
                    limit = f"{MAX_LINE_LENGTH:,} characters"
                    raise InputError(f"{self.name}, line {number}: over the limit of {limit}.")
                yield line
                number += 1
        except UnicodeDecodeError as error:
            number += error.object[: error.start].count(newline.encode())
            raise InputError(
                f"{self.name}, line {number}: the bytes are not {error.encoding}, "
                f"as the lines before them are; mend the line or {_RESAVE}."
            ) from error


def _doubt(match: "CharsetMatch") -> float:
    """However messy the text, a byte-order mark is no accident, and nor is valid UTF-8."""
    certain = match.bom or (match.encoding == "utf_8" and b"\0" not in match.raw)
    return -1 if certain else match.chaos


class _Metered(io.RawIOBase):
    """Fills each read, so that a peek sees a whole head, and holds the total to the limit."""

    def __init__(self, file: IO[bytes] | gzip.GzipFile, stream: Stream) -> None:
        self._file, self._stream, self._total = file, stream, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self._stream.name} is a damaged gzip file: {error}.") from error
        self._total += len(data)
        self._stream.check_unpacked(self._total)
        buffer[: len(data)] = data
        return len(data)
