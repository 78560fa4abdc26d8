"""An open table in any format, which is told from the file's first bytes."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from nadi_core.corpus import row_numbers
from nadi_core.data.chunks import SAMPLE_ROWS, Chunk, Contents, resized, text_contents
from nadi_core.data.columns import Columns, Header, usual_role
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import STANDARD_STREAM, FilePath, Stream
from nadi_core.data.texts import WHOLE_TEXT, mended, mended_column, whole_text_paths
from nadi_core.support.arrow import cell_text, cell_texts, python_values, strings
from nadi_core.support.limits import Limits

_ROUNDED_ID = re.compile(r"\d[.,]\d+[Ee]\+(?:1[1-9]|[2-9]\d)")
_MARKUP = re.compile(
    r"\s*(<(!doctype|!--|\?xml|html|head|body|meta|style|table|div)|MIME-Version:"
    r"|<[\w:]+( [^<>]*)?>\s*<.*</)",
    re.IGNORECASE | re.DOTALL,
)
_OTHER_FORMATS = {
    "PDF": rb"%PDF-",
    "RTF": rb"\{\\rtf",
    "tar": rb"(?s).{257}ustar",
    "RAR": rb"Rar!\x1a",
    "7z": rb"7z\xbc\xaf",
    "SQLite": rb"SQLite format",
    "Arrow": rb"ARROW1",
    "OpenDocument": rb"(?s)PK\x03\x04.{26}mimetype",
}


class Table:
    """A table whose chunks can be gone through once. Its texts come whole, and mended."""

    def __init__(self, stream: Stream, schema: pa.Schema, chunks: Iterator[Chunk]) -> None:
        self.stream, self.name, self.notes = stream, stream.name, stream.notes
        self.columns, self._rows_read, self._rounded = stream.columns, 0, False
        stream.check(rows=stream.row_count or 0, columns=len(schema))
        first = list(islice(chunks := resized(chunks), 1))
        self._chunks = chain(first, chunks)
        rows = first[0].rows[:SAMPLE_ROWS] if first else pa.RecordBatch.from_pylist([], schema)
        values = {name: python_values(rows[name]) for name in schema.names}
        nested = [n for n in values if any(isinstance(v, list | dict | bytes) for v in values[n])]
        inner = dict.fromkeys(p for n in nested for v in values[n] for p in _paths(v, n))
        self.header = Header(self.name, {}, stream.named, nested, list(inner), stream.sheet)
        self._added = self._columns_to_add(schema.names)
        values |= {name: _first_filled(rows, paths) for name, paths in self._added.items()}
        sample = {name: [mended(cell_text(v)) for v in cells] for name, cells in values.items()}
        self.header = replace(self.header, sample=sample)
        added = [pa.field(name, pa.string()) for name in self._added]
        self.schema = pa.schema([*schema, *added], schema.metadata)

    def _columns_to_add(self, names: list[str]) -> dict[str, list[str]]:
        """Each dotted path that was asked for, and the whole text, with the paths that fill it."""
        columns = self.columns
        asked = filter(None, (columns.text, columns.id, columns.label, columns.group))
        added = {
            path: [path]
            for path in map(self.header.relative, asked)
            if path not in names and path in self.header.inner
        }
        if columns.text in (None, WHOLE_TEXT) and (paths := whole_text_paths(names)):
            added[WHOLE_TEXT] = paths
        return added

    @cached_property
    def text_column(self) -> str:
        """The column of texts. If its name does not make that plain, a note says which it is."""
        name = self.header.require("text", self.columns.text)
        if name == WHOLE_TEXT and name in self._added:
            self.stream.note("whole_text", column=name)
        elif self.columns.text is None and usual_role(name) is None and self.header.named:
            self.stream.note("text_column", column=name)
        return name

    def __iter__(self) -> Iterator[Chunk]:
        text, counts = None, self.stream.counts
        with suppress(FileError):
            text = self.header.find("text", self.columns.text)
        for chunk in self._chunks:
            self._rows_read += len(chunk.rows)
            self.stream.check(rows=self._rows_read)
            arrays = dict(zip(chunk.rows.schema.names, chunk.rows.columns, strict=True))
            arrays |= {n: strings(_first_filled(chunk.rows, p)) for n, p in self._added.items()}
            if text is not None:
                arrays[text], count = mended_column(arrays[text])
                counts["mended"] += count
            yield Chunk(pa.record_batch(list(arrays.values()), schema=self.schema), chunk.lines)
        self.notes += [Message(kind, count=count) for kind, count in (+counts).items()]

    def whole(self, columns: Sequence[str] = ()) -> Chunk:
        """All the rows at once, with their lines. They have only `columns`, if any are named."""
        fields = (self.schema.field(name) for name in dict.fromkeys(columns or self.schema.names))
        # A plain column of strings holds at most 2 GB.
        large = [f.with_type(pa.large_string()) if f.type == pa.string() else f for f in fields]
        schema = pa.schema(large)
        chunks = [Chunk(c.rows.select(schema.names).cast(schema), c.lines) for c in self]
        return Chunk.join(chunks or [Chunk(pa.RecordBatch.from_pylist([], schema), [])])

    def log_notes(self) -> None:
        """Only an upload has limits, and nothing of an upload goes into the server's log."""
        for note in [] if self.stream.limits else self.notes:
            logging.getLogger("nadi_core").warning(note)

    def error_at(self, line: int, problem: str) -> FileError:
        return self.stream.error("bad_row", line, problem=problem)

    def ids(self, chunk: Chunk, column: str | None) -> tuple[str, ...]:
        """The ids of the latest chunk. A row whose id is absent or rounded goes by its number."""
        count = len(chunk.rows)
        start = self._rows_read - count + 1
        if column is None:
            return row_numbers(count, start)
        ids = tuple(map(str.strip, cell_texts(chunk.rows[column])))
        joined = "".join(ids)
        if ".0" in joined:
            # One blank id makes pandas write all the others as floats.
            ids = tuple(re.sub(r"^(\d+)\.0$", r"\1", id_) for id_ in ids)
        if "+" in joined and (rounded := list(filter(_ROUNDED_ID.fullmatch, ids))):
            if not self._rounded:
                self.stream.note("rounded_ids", value=rounded[0])
            ids, self._rounded = tuple("" if _ROUNDED_ID.fullmatch(i) else i for i in ids), True
        return ids if all(ids) else tuple(id_ or str(at) for at, id_ in enumerate(ids, start))


def _paths(value: Any, path: str) -> Iterator[str]:
    """The dotted path of each plain value inside an object."""
    for key, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, dict):
            yield from _paths(inner, f"{path}.{key}")
        elif not isinstance(inner, list):
            yield f"{path}.{key}"


def _first_filled(rows: pa.RecordBatch, paths: Sequence[str]) -> list[str]:
    """For each row, the value at the first of the dotted `paths` that has one."""
    found, columns = [""] * len(rows), {}
    for path in paths:
        name, *keys = [path] if path in rows.schema.names else path.split(".")
        if name not in columns:
            columns[name] = python_values(rows[name])
        values = columns[name]
        for key in keys:
            values = [value.get(key) if isinstance(value, dict) else None for value in values]
        found = [text or cell_text(value) for text, value in zip(found, values, strict=True)]
    return found


@contextmanager
def open_table(
    path: FilePath, columns: Columns, limits: Limits | None = None, *, sample_only: bool = False
) -> Iterator[Table]:
    """With `sample_only`, a format that is read through on opening gives just its first rows."""
    name = "standard input" if str(path) == STANDARD_STREAM else Path(path).name
    with Stream(name, columns, limits) as stream:
        stream.open(path)
        yield Table(stream, *_contents(stream, SAMPLE_ROWS if sample_only else None))


def table_of_texts(texts: Sequence[str], columns: Columns) -> Table:
    stream = Stream("the text", replace(columns, text=None))
    stream.row_count = len(texts)
    return Table(stream, *text_contents(["text"], enumerate(([text] for text in texts), 1)))


def _contents(stream: Stream, most_rows: int | None) -> Contents:
    for name, magic in _OTHER_FORMATS.items():
        if re.match(magic, stream.head):
            raise stream.error("other_format", format=name)
    # A reader is imported on demand, as the other formats start faster without its library.
    if stream.head.startswith(b"PAR1"):
        from nadi_core.data.parquet import read_parquet

        return read_parquet(stream)
    if stream.head.startswith(b"PK\3\4"):
        from nadi_core.data.xlsx import read_xlsx

        return read_xlsx(stream, most_rows)
    if stream.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise stream.error("old_workbook")
    from nadi_core.data.delimited import read_delimited
    from nadi_core.data.json_records import is_json, read_json
    from nadi_core.data.lines import Lines

    text = Lines(stream)
    if _MARKUP.match(text.start) and not stream.columns.lines:
        raise stream.error("markup")
    if stream.suffix in (".parquet", ".xlsx"):
        raise stream.error("not_as_named", suffix=stream.suffix)
    if is_json(text) and not stream.columns.lines:
        return read_json(text, most_rows)
    return read_delimited(text)
