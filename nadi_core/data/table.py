"""Opening a table in any format, which is told from the file's first bytes."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from nadi_core.corpus import row_numbers
from nadi_core.data.arrow import cell_text, cell_texts, python_values, strings
from nadi_core.data.chunks import Chunk, Contents
from nadi_core.data.columns import Columns, Header
from nadi_core.data.delimited import read_delimited
from nadi_core.data.grid import SAMPLE_ROWS
from nadi_core.data.json_lines import read_json_lines
from nadi_core.data.stream import FilePath, Stream
from nadi_core.errors import InputError
from nadi_core.limits import Limits

_FORMATS = "nadi reads CSV, TSV, XLSX, JSON Lines, Parquet and plain lines"
_ROUNDED_ID = re.compile(r"^\d[.,]\d+[Ee]\+(?:1[1-9]|[2-9]\d)$", re.MULTILINE)


class Table:
    """An open table, whose chunks can be gone through once."""

    def __init__(self, name: str, contents: Contents, limits: Limits | None = None) -> None:
        self.name, self.schema, self.notes = name, contents.schema, contents.notes
        self.row_count, self.rows_read = contents.row_count, 0
        self._contents, self._limits = contents, limits
        self._check_rows(self.row_count or 0)
        if limits and len(self.schema) > limits.columns:
            raise InputError(f"{name} is over the limit of {limits.columns:,} columns.")
        first = list(islice(contents.chunks, 1))
        self._chunks = chain(first, contents.chunks)
        values = {
            column: python_values(first[0].rows[column][:SAMPLE_ROWS]) if first else []
            for column in self.schema.names
        }
        sample = {column: list(map(cell_text, cells)) for column, cells in values.items()}
        nested = [
            column
            for column, cells in values.items()
            if any(isinstance(cell, list | dict | bytes) for cell in cells)
        ]
        self.header = Header(name, sample, contents.named, nested)

    def __iter__(self) -> Iterator[Chunk]:
        for chunk in self._chunks:
            self.rows_read += len(chunk.rows)
            self._check_rows(self.rows_read)
            yield chunk

    def _check_rows(self, count: int) -> None:
        if self._limits and count > self._limits.rows:
            raise InputError(f"{self.name} is over the limit of {self._limits.rows:,} rows.")

    def share_read(self) -> float | None:
        """How much of the table has been gone through; None for a pipe."""
        return self.rows_read / self.row_count if self.row_count else self._contents.share_read()

    def error_at(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.name}, {self._contents.unit} {line}: {problem}")

    def ids(self, chunk: Chunk, column: str | None) -> tuple[str, ...]:
        """The ids of the latest chunk. A row without one goes by its number."""
        count = len(chunk.rows)
        start = self.rows_read - count + 1
        if column is None:
            return row_numbers(count, start)
        ids = tuple(map(str.strip, cell_texts(chunk.rows[column])))
        joined = "\n".join(ids)
        if ".0" in joined:
            # One blank id makes pandas write all the others as floats.
            ids = tuple(re.sub(r"^(\d+)\.0$", r"\1", id_) for id_ in ids)
        if "+" in joined and (rounded := _ROUNDED_ID.search(joined)) and rounded[0] in ids:
            raise self.error_at(
                chunk.lines[ids.index(rounded[0])],
                f"the id {rounded[0]} was rounded when it was stored as a number. Export the ids "
                "as text, or number the rows with --id-column none.",
            )
        return ids if all(ids) else tuple(id_ or str(at) for at, id_ in enumerate(ids, start))


@contextmanager
def open_table(path: FilePath, columns: Columns, limits: Limits | None = None) -> Iterator[Table]:
    with ExitStack() as closing:
        stream = Stream(path, limits, closing)
        yield table_in(stream, columns)


def table_in(stream: Stream, columns: Columns) -> Table:
    contents = replace(_contents(stream, columns), share_read=stream.share_read)
    return Table(stream.name, contents, stream.limits)


def table_of_texts(texts: Sequence[str]) -> Table:
    rows = pa.RecordBatch.from_arrays([strings(texts)], ["text"])
    chunks = iter([Chunk(rows, range(1, len(texts) + 1))])
    return Table("the text", Contents(rows.schema, chunks))


def _contents(stream: Stream, columns: Columns) -> Contents:
    # Each of these two is imported on demand, as the other formats start faster without it.
    if stream.head.startswith(b"PAR1"):
        from nadi_core.data.parquet import read_parquet

        return read_parquet(stream)
    if stream.head.startswith(b"PK\3\4"):
        from nadi_core.data.spreadsheet import read_spreadsheet

        if not any(name.startswith("xl/") for name in open_archive(stream).namelist()):
            raise InputError(f"{stream.name} is a zip archive, not XLSX; {_FORMATS}.")
        return read_spreadsheet(stream, stream.seekable(), columns)
    if stream.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{stream.name} is an old or encrypted workbook; save it as XLSX or CSV.")
    if stream.suffix in (".parquet", ".xlsx"):
        raise InputError(f"{stream.name} is damaged, or is not a {stream.suffix} file.")
    encoding, start = stream.decoded_head()
    contents = _text_contents(stream, columns, encoding, start)
    if encoding == "cp1256":
        # Any bytes are valid in it, so it is the one encoding that can be a wrong guess.
        contents.notes.insert(0, f"Read {stream.name} as Arabic Windows text (cp1256).")
    return contents


def _text_contents(stream: Stream, columns: Columns, encoding: str, start: str) -> Contents:
    is_json = stream.suffix in (".jsonl", ".ndjson", ".json") or re.match(r'[\s[]*\{\s*"', start)
    if columns.lines or not is_json:
        return read_delimited(stream, stream.lines(encoding, start), columns)

    def lines() -> Iterator[str]:
        stream.seekable()
        return stream.lines(encoding, start)

    return read_json_lines(lines, stream.name)


def open_archive(stream: Stream) -> zipfile.ZipFile:
    """A zip archive whose unpacked size is within the limit."""
    try:
        archive = zipfile.ZipFile(stream.seekable())
    except zipfile.BadZipFile as error:
        raise InputError(f"{stream.name} is damaged: it is cut short or altered.") from error
    stream.check_unpacked(sum(entry.file_size for entry in archive.infolist()))
    return archive
