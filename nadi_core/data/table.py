"""An open table in any format, with its columns found and its texts whole."""

import logging
import os
import re
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from nadi_core.data.chunks import (
    ORIGINAL,
    SAMPLE_ROWS,
    Chunk,
    Contents,
    resized,
    text_chunks,
    text_schema,
)
from nadi_core.data.columns import WHOLE_TEXT, Columns, Role, has_arabic, usual_role
from nadi_core.data.formats import read_contents
from nadi_core.data.header import Header, fits
from nadi_core.data.layouts.added_columns import added_column, layout_paths
from nadi_core.data.mending import mended, mended_column
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import STANDARD_STREAM, FilePath, Stream
from nadi_core.support.arrow import cell_texts, is_text, numbers, strings, utf8
from nadi_core.support.limits import Limits

_ROUNDED_ID = re.compile(r"^\s*\d[.,]\d+[Ee]\+(?:1[1-9]|[2-9]\d)\s*$")
_FLOAT_ID = re.compile(r"\d+\.0")
# An id that is made of these needs no tidying.
_PLAIN_ID_BYTES = f"{string.ascii_letters}{string.digits}_-:/<>".encode()
_MAX_COMPARED = 200


class Table:
    """A table whose chunks can be gone through once. Its texts come whole, and mended.

    When they have been, every record of the file is either a row or counted in `skipped`, and
    `notes` has a sentence for each thing that was guessed, mended, skipped or left out.
    """

    def __init__(self, stream: Stream, contents: Contents) -> None:
        self.stream, self.contents, self.format = stream, contents, contents.format
        self.name, self.notes, self.note = stream.name, stream.notes, stream.note
        self.skipped, self.row_count = stream.skipped, stream.row_count
        self.share_read, self.columns = stream.share_read, stream.columns
        self._rows_read, self._has_rounded_ids = 0, False
        names = [name for name in contents.schema.names if name != ORIGINAL]
        stream.check(rows=stream.row_count or 0, columns=len(names))
        chunks = resized(contents.chunks)
        self._first = next(chunks, None) or _no_rows(contents.schema)
        self._chunks = chain([self._first] if self._first.lines else [], chunks)
        # The paths that fill each column that the file does not have as such.
        self._added: dict[str, list[str]] = {}
        sample = self._first.rows[:SAMPLE_ROWS]
        known = self._add_columns(Header(self.name, sample.select(names), under=stream.sheet))
        sample = self._with_added(sample)
        self.schema = sample.schema
        sample = sample.select([*names, *self._added])
        self.header = Header(self.name, sample, contents.named, stream.sheet, known)

    def _add_columns(self, stored: Header) -> dict[Role, str]:
        """Add the dotted paths that the user or the layout names. Return the layout's columns."""
        columns, names, known = self.columns, stored.names, {}
        for asked in filter(None, (columns.text, columns.id, columns.label, columns.group)):
            if (path := stored.relative(asked)) not in names and path in stored.choices:
                self._added[path] = [path]
        for role, paths in layout_paths(stored.rows, self.contents.text_keys).items():
            name = WHOLE_TEXT if role == "text" and {WHOLE_TEXT, *paths} & set(names) else role
            if len(paths) == 1 and paths[0] in names:
                known[role] = paths[0]
            elif name in names and (name == WHOLE_TEXT or stored.own_prefix):
                # An earlier run has added it.
                known[role] = name
            elif getattr(columns, role, None) in (None, name):
                known[role] = name if name not in names else f"{name} ({paths[0].split('.')[0]})"
                self._added |= {} if known[role] in names else {known[role]: paths}
        return known

    def _with_added(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        for name, paths in self._added.items():
            before_original = rows.num_columns - self.stream.keeps_originals
            rows = rows.add_column(before_original, name, added_column(rows, paths))
        return rows

    def find(self, role: Role) -> str | None:
        """Return the column for a role: the user's choice, or else what the file shows."""
        return self.header.find(role, getattr(self.columns, role, None))

    def require(self, role: Role) -> str:
        if (found := self.find(role)) is None:
            raise self.header.refusal("no_column", role)
        return found

    @cached_property
    def text_column(self) -> str:
        """The column of texts. If its name does not make that plain, a note says which it is."""
        name, header = self.require("text"), self.header
        if name == WHOLE_TEXT and name in self._added:
            self.note("whole_text", column=name)
        if self.columns.text is None:
            if usual_role(name) is None and header.named and not header.known:
                self.note("text_column", column=name)
            if not any(has_arabic(mended(str(cell.as_py()))) for cell in header.rows[name]):
                self._point_to_arabic(name)
        return name

    def _point_to_arabic(self, name: str) -> None:
        """Speak up if another column has Arabic, as the one that was taken for texts has none."""
        cells = {
            path: list(map(mended, added_column(self.header.rows, [path]).to_pylist()))
            for path in self.header.choices[:_MAX_COMPARED]
            if usual_role(path) != "author"
        }
        if others := [path for path in cells if fits("text", cells[path])]:
            other = max(others, key=lambda path: sum(map(len, cells[path])))
            if not "".join(cell_texts(self._with_added(self._first.rows)[name])).strip():
                raise self.header.refusal("empty_text", "text", column=name, other=other)
            self.note("arabic_elsewhere", column=name, other=other)

    def __iter__(self) -> Iterator[Chunk]:
        text = None
        with suppress(FileError):
            text = self.find("text")
        for chunk in self._chunks:
            self._rows_read += len(chunk.rows)
            self.stream.check(rows=self._rows_read)
            rows = self._with_added(chunk.rows)
            yield Chunk(
                self._mended(rows, text) if text and is_text(rows[text]) else rows, chunk.lines
            )
        counts = self.skipped + self.stream.changed
        self.notes += [Message(kind, count=count) for kind, count in counts.items()]

    def _mended(self, rows: pa.RecordBatch, text: str) -> pa.RecordBatch:
        texts, count = mended_column(rows[text])
        self.stream.changed["mended"] += count
        if "json" in self.format:
            self.stream.changed["rows_without_text"] += int((np.diff(utf8(texts)[1]) == 0).sum())
        at = rows.schema.get_field_index(text)
        return rows.set_column(at, rows.field(at), texts) if count else rows

    def texts(self, rows: pa.RecordBatch) -> pa.Array:
        """Return the texts of some rows as Arrow strings, even if the file has numbers there."""
        cells = rows[self.text_column]
        return cells if is_text(cells) else strings(cell_texts(cells))

    def whole(self, columns: Sequence[str] = ()) -> Chunk:
        """Return all the rows at once. They have only `columns`, if any are named."""
        fields = (self.schema.field(name) for name in dict.fromkeys(columns or self.schema.names))
        # A plain column of strings holds at most 2 GB.
        large = [f.with_type(pa.large_string()) if f.type == pa.string() else f for f in fields]
        schema = pa.schema(large)
        chunks = [Chunk(c.rows.select(schema.names).cast(schema), c.lines) for c in self]
        return Chunk.join(chunks or [_no_rows(schema)])

    def log_notes(self) -> None:
        """Log the notes, unless the file is an upload: nothing of those goes into a log."""
        for note in [] if self.stream.limits else self.notes:
            logging.getLogger("nadi_core").warning(note)

    def error_at(self, line: int, problem: str) -> FileError:
        return self.stream.error("bad_row", line, problem=problem)

    def ids(self, chunk: Chunk, column: str | None) -> tuple[str, ...]:
        """Return the ids of the latest chunk. A blank or rounded id becomes the row's number."""
        return tuple(self.id_array(chunk, column).to_pylist())

    def id_array(self, chunk: Chunk, column: str | None) -> pa.Array:
        """Return `ids` as Arrow strings. Ids that need no tidying never become Python's."""
        rows = np.arange(self._rows_read - len(chunk.rows), self._rows_read) + 1
        cells = chunk.rows[column] if column else numbers(rows)
        if not cells.null_count and (pa.types.is_integer(cells.type) or _are_plain_ids(cells)):
            return cells if cells.type == pa.string() else cells.cast(pa.string())
        ids = cell_texts(cells)
        if rounded := next(filter(_ROUNDED_ID.search, ids), None):
            if not self._has_rounded_ids:
                self.note("rounded_ids", value=rounded)
            self._has_rounded_ids = True
            ids = ["" if _ROUNDED_ID.search(id_) else id_ for id_ in ids]
        # One blank id makes pandas write all the others as floats.
        ids = [id_[:-2] if _FLOAT_ID.fullmatch(id_) else id_ for id_ in map(str.strip, ids)]
        return strings([id_ or str(row) for id_, row in zip(ids, rows.tolist(), strict=True)])


def _are_plain_ids(cells: pa.Array) -> bool:
    if not is_text(cells):
        return False
    data, offsets = utf8(cells)
    return bool(np.diff(offsets).all() and not bytes(data).translate(None, _PLAIN_ID_BYTES))


def _no_rows(schema: pa.Schema) -> Chunk:
    return Chunk(pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema), [])


@contextmanager
def open_table(
    path: FilePath,
    columns: Columns,
    limits: Limits | None = None,
    *,
    sample_only: bool = False,
    originals: bool = False,
) -> Iterator[Table]:
    """Open a file, or standard input for `-`.

    With `sample_only`, a format that is read through on opening gives just its first rows. With
    `originals`, the rows have a last column `ORIGINAL`, from which a writer can restore them.
    """
    name = "standard input" if str(path) == STANDARD_STREAM else os.path.split(path)[1]
    with Stream(name, columns, limits) as stream:
        stream.open(path)
        stream.sample_only, stream.keeps_originals = sample_only, originals
        yield Table(stream, read_contents(stream))


def table_of_texts(texts: Sequence[str], columns: Columns, *, originals: bool = False) -> Table:
    """Return typed texts as a table of one column."""
    stream = Stream("the text", replace(columns, text=None))
    stream.row_count, stream.keeps_originals = len(texts), originals
    schema = text_schema(["text"], originals=originals)
    rows = ((number, [text], text + "\n") for number, text in enumerate(texts, 1))
    return Table(stream, Contents("lines", schema, text_chunks(schema, rows)))
