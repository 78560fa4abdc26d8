"""A user's file as bytes, whether it is packed or on standard input."""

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
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from nadi_core.data.columns import Columns
from nadi_core.data.messages import FileError, Message
from nadi_core.support.limits import Limits

FilePath = str | PathLike[str]
STANDARD_STREAM = "-"

HEAD_BYTES = 1 << 18
# Each compression's first bytes, and its opener.
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh\d(?:1AY|\x17rE)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda file: pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


class Stream(ExitStack):
    """An input, unpacked, with what the user said of it and what reading it has found out."""

    def __init__(self, name: str, columns: Columns, limits: Limits | None = None) -> None:
        super().__init__()
        self.name, self.columns, self.limits = name, columns, limits
        # What was guessed, and by the kind of its note, how many rows were skipped or mended.
        self.notes: list[str] = []
        self.counts = Counter[str]()
        # False where there is no header row, and the names are made up.
        self.named = True
        # What a place in the file is called in a message: line, row or record.
        self.unit = "line"
        # Known only where the format records it, or has been read through.
        self.row_count: int | None = None
        # The tables that the file holds, and which is read: sheets, files or lists of records.
        self.sheets: Sequence[str] = ()
        self.sheet: str | None = None

    def open(self, path: FilePath) -> None:
        """Then `file` has the unpacked bytes, `head` the first of them, and `suffix` their kind."""
        piped = str(path) == STANDARD_STREAM
        try:
            file = sys.stdin.buffer if piped else self.enter_context(Path(path).open("rb"))  # noqa: SIM115
        except OSError as error:
            raise FileError("unreadable", file=str(path), cause=error.strerror) from error
        self._origin = file
        self._size = Path(path).stat().st_size if file.seekable() and not piped else None
        self.check(bytes=self._size or 0)
        self._read_from(file, self.name, "input")
        for compression, (magic, unpack) in _COMPRESSIONS.items():
            if re.match(magic, self.head):
                self._read_from(unpack(self.file), self.name, compression)
        if self.head.startswith(b"PK\3\4"):
            with self.damage_named("zip", RuntimeError):
                self._unzip(zipfile.ZipFile(self.seekable()))

    def _read_from(self, file: IO[bytes], name: str, format_: str) -> None:
        self.suffix = Path(re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name.lower())).suffix
        self._unpacked = file
        self.file = io.BufferedReader(_Metered(file, self, format_), HEAD_BYTES)
        self.head = self.file.peek()

    def _unzip(self, archive: zipfile.ZipFile) -> None:
        """Go on with the only file, or the chosen one. An office document is left as it is."""
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            self.check(unpacked_bytes=sum(entry.file_size for entry in archive.infolist()))
            return
        # Folders, and the hidden files that macOS adds, hold no table.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
        name = names[0] if len(names) == 1 else self.choose("which_file", names, names)
        self._read_from(archive.open(name), name, "zip")

    def choose(self, refusal: str, names: Sequence[str], likely: Sequence[str]) -> str:
        """The table that the user asked for, or else the only `likely` one."""
        asked = self.columns.sheet
        found = likely if asked is None else [name for name in names if name == asked]
        if len(found) != 1:
            raise self.error(refusal, option="sheet", choices=names)
        # The choice is spent on the outermost, as on a zip archive of workbooks.
        if not self.sheets:
            self.sheets, self.sheet = names, found[0]
            self.columns = replace(self.columns, sheet=None)
        return found[0]

    def note(self, kind: str, **values: Any) -> None:
        self.notes.append(Message(kind, file=self.name, **values))

    def error(self, kind: str, line: int | None = None, **values: Any) -> FileError:
        place = line and Message(self.unit, number=line)
        return FileError(kind, file=self.name, place=place, **values)

    @contextmanager
    def damage_named(self, format_: str, *kinds: type[Exception]) -> Iterator[None]:
        damage: tuple[type[Exception], ...] = (*_DAMAGE, *kinds)
        try:
            yield
        except damage as error:
            raise self.error("damaged", format=format_, cause=str(error).rstrip(".")) from error

    def check(self, **amounts: int) -> None:
        """Refuse the file if an amount is over the limit of its name."""
        for name, amount in amounts.items():
            if self.limits and amount > (limit := getattr(self.limits, name)):
                raise self.error(f"too_many_{name}", limit=limit, megabytes=limit / 1e6)

    def share_read(self, rows: int) -> float | None:
        """How far into the file reading has come after these rows; None for a pipe."""
        if self.row_count:
            return rows / self.row_count
        return self._origin.tell() / self._size if self._size else None

    def seekable(self) -> IO[bytes]:
        """The bytes, for a format that is not read from start to end."""
        if self._unpacked is not self._origin or self._size is None:
            copy = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(self.file, copy)
            self._origin, self._unpacked, self._size = copy, copy, copy.tell()
        self._origin.seek(0)
        return self._origin


class _Metered(io.RawIOBase):
    """Fills each read, so that a peek sees a whole head, and holds the total to the limit."""

    def __init__(self, file: Any, stream: Stream, format_: str) -> None:
        self._file, self._stream, self._format, self._total = file, stream, format_, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        end = 0
        with self._stream.damage_named(self._format):
            # `read` would do this in C, where a kill that comes with a pipe's last bytes is missed.
            while end < len(buffer) and (data := self._file.read1(len(buffer) - end)):
                buffer[end : end + len(data)] = data
                end += len(data)
        self._total += end
        self._stream.check(unpacked_bytes=self._total)
        return end
