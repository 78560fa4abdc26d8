"""A user's file as unpacked bytes, with the account of what reading it has found and skipped."""

import io
import re
import shutil
import sys
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike, fstat
from os.path import basename, splitext
from pathlib import Path
from typing import IO, Any, cast

from nadi_core.data.columns import Columns
from nadi_core.data.layouts import x_archive
from nadi_core.data.messages import FileError, Message, listed
from nadi_core.data.packing import PACKING_OF_SUFFIX
from nadi_core.data.temporary import temporary_file
from nadi_core.errors import NadiError
from nadi_core.support.limits import Limits

FilePath = str | PathLike[str]
STANDARD_STREAM = "-"
READABLE_SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".json", ".jsonl", ".ndjson", ".js"),
    *(".vtt", ".srt", ".sbv", ".zip"),
)
# A file's format and encoding are told from this many of its first bytes.
HEAD_BYTES = 1 << 18


def split_name(name: str) -> tuple[str, str, str]:
    """Split `Day.CSV.gz` into `Day`, `.csv` and `.gz`. Either suffix may be empty."""
    # This runs several times for each file of a folder, and pathlib is slow.
    stem, last = splitext(basename(name))  # noqa: PTH119, PTH122
    if last.lower() not in PACKING_OF_SUFFIX:
        return stem, last.lower(), ""
    inner, suffix = splitext(stem)  # noqa: PTH122
    # The number in `part.0001.gz` is no format.
    if not suffix[1:].isalpha():
        return stem, "", last.lower()
    return inner, suffix.lower(), last.lower()


def is_readable(path: FilePath) -> bool:
    """Whether a name promises a format that nadi reads. A bare `RC_2024-01.zst` does."""
    _, suffix, packing = split_name(str(path))
    return suffix in READABLE_SUFFIXES or (bool(packing) and not suffix)


class Stream(ExitStack):
    """An input, with what the user said about it and what reading it has found out."""

    def __init__(self, name: str, columns: Columns, limits: Limits | None = None) -> None:
        super().__init__()
        self.name, self.columns, self.limits = name, columns, limits
        self.notes: list[str] = []
        # Every record becomes a row or is counted here, under the kind of its note.
        self.skipped = Counter[str]()
        # What was mended in, or left off, the rows that are read.
        self.changed = Counter[str]()
        # What a place in the file is called in a message: line, row or record.
        self.unit = "line"
        # Known only where the format records it, or once the file has been read through.
        self.row_count: int | None = None
        # The tables that the file holds, and which is read: sheets, files or lists of records.
        self.sheets: Sequence[str] = ()
        self.sheet: str | None = None
        # Whether a format should keep each record as it was, and may stop after its first rows.
        self.keeps_originals = self.sample_only = False

    def open(self, path: FilePath) -> None:
        """Set `file` to the unpacked bytes, `head` to the first of them, and their `suffix`."""
        self.suffix = split_name(self.name)[1]
        self._size: int | None = None
        try:
            piped = str(path) == STANDARD_STREAM
            file: Any = sys.stdin.buffer if piped else self.enter_context(open(path, "rb"))  # noqa: PTH123, SIM115
        except OSError as error:
            raise FileError("unreadable", file=str(path), cause=error.strerror) from error
        if piped or not file.seekable():
            self._origin = file
            self._read_from([file], "input")
        else:
            self._size = fstat(file.fileno()).st_size
            self.check(bytes=self._size)
            self.head = file.read(min(self._size, HEAD_BYTES))
            # A folder may have thousands of small files, each of which is read in one call.
            self._origin = io.BytesIO(self.head) if self._size < HEAD_BYTES else file
            self.file = self._origin
            self.file.seek(0)
            if self.suffix == ".js" and (others := x_archive.files_beside(Path(path))):
                self.note("rest_of_x_archive", names=listed(others))
        self._decompress()
        if self.head.startswith(b"PK\3\4"):
            with self.damage_named("XLSX" if self.suffix == ".xlsx" else "zip"):
                self._unzip(zipfile.ZipFile(self.seekable()))
            self._decompress()

    def _read_from(self, files: Iterable[IO[bytes]], format_: str) -> None:
        self.file = io.BufferedReader(_Unpacked(files, self, format_), HEAD_BYTES)
        self.head = self.file.peek()

    def _decompress(self) -> None:
        for packing in PACKING_OF_SUFFIX.values():
            if self.head.startswith(packing.first_bytes):
                self._read_from([packing.open(self.file, "rb")], packing.name)

    def _unzip(self, archive: zipfile.ZipFile) -> None:
        """Go on with the archive's one table, or the chosen one. A workbook is left as it is."""
        if "word/document.xml" in archive.namelist():
            raise self.error("other_format", format="DOCX")
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            return
        # Folders, and the hidden files that macOS adds, hold no table.
        names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
        tables, posts = list(filter(is_readable, names)) or names, x_archive.post_files(names)
        if len(names) == 1:
            chosen = names
        elif posts and self.columns.sheet is None:
            chosen = posts
        else:
            asked = [name for name in names if name == self.columns.sheet and name not in tables]
            chosen = [self.choose("which_file", [*tables, *asked], tables)]
        chosen = x_archive.with_long_posts(chosen, names)
        if others := [name for name in tables if name not in chosen]:
            self.note("other_files", names=listed(others))
        self.suffix = split_name(chosen[0])[1]
        self._read_from(map(archive.open, chosen), "zip")

    def choose(self, refusal: str, names: Sequence[str], likely: Sequence[str]) -> str:
        """Return the table that the user asked for, or else the only `likely` one."""
        asked = self.columns.sheet
        found = likely if asked is None else [name for name in names if name == asked]
        if len(found) != 1:
            kind = refusal if asked is None else "unknown_sheet"
            raise self.error(kind, option="sheet", choices=names, asked=asked)
        # The choice is spent on the outermost table, as on a zip archive of workbooks.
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
    def damage_named(self, format_: str) -> Iterator[None]:
        """Call the file damaged if a parser fails on it. Parsers fail in many ways."""
        try:
            yield
        except (NadiError, MemoryError):
            raise
        except Exception as error:
            # The index of a zip archive is at its end, so a file that was cut off has none.
            kind = "cut_off" if "not a zip file" in str(error) else "damaged"
            raise self.error(kind, format=format_, cause=str(error).rstrip(".")) from error

    def check(self, **amounts: int) -> None:
        """Refuse the file if an amount is over the limit of the same name."""
        for name, amount in amounts.items():
            if self.limits and amount > (limit := getattr(self.limits, name)):
                raise self.error(f"too_many_{name}", limit=limit, megabytes=limit / 1e6)

    def share_read(self, rows: int) -> float | None:
        """Return how far into the file reading has come after these rows; None for a pipe."""
        if self.row_count:
            return rows / self.row_count
        return self._origin.tell() / self._size if self._size else None

    def seekable(self) -> IO[bytes]:
        """Return the bytes as a file for a format that is not read from start to end."""
        if self.file is not self._origin:
            copy: Any = self.enter_context(temporary_file())
            shutil.copyfileobj(self.file, copy)
            self.file, self._origin, self._size = copy, copy, copy.tell()
        self.file.seek(0)
        return cast(IO[bytes], self.file)


class _Unpacked(io.RawIOBase):
    """The bytes of some files in turn, held to the limit. Each read is filled, as a peek needs."""

    def __init__(self, files: Iterable[Any], stream: Stream, format_: str) -> None:
        self._files, self._stream, self._format, self._total = iter(files), stream, format_, 0
        self._file = next(self._files)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        end = 0
        with self._stream.damage_named(self._format):
            # `read` would loop in C, where a kill that comes with a pipe's last bytes is missed.
            while end < len(buffer) and self._file is not None:
                if data := self._file.read1(len(buffer) - end):
                    buffer[end : end + len(data)] = data
                    end += len(data)
                else:
                    self._file = next(self._files, None)
        self._total += end
        self._stream.check(unpacked_bytes=self._total)
        return end
