"""An open table in any format, with its columns found and its texts whole."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.corpus import row_numbers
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
from nadi_core.data.header import Header, holds_text
from nadi_core.data.layouts.added_columns import added_column, layout_paths
from nadi_core.data.mending import mended, mended_column
from nadi_core.data.messages import FileError, Message
from nadi_core.data.stream import STANDARD_STREAM, FilePath, Stream
from nadi_core.support.arrow import cell_texts, is_text, strings, utf8
from nadi_core.support.limits import Limits

_ROUNDED_ID = re.compile(r"\d[.,]\d+[Ee]\+(?:1[1-9]|[2-9]\d)")
# An id that is made of these needs no tidying.
_PLAIN_ID_BYTES = np.array([bytes([byte]).isalnum() or byte in b"_-:/<>" for byte in range(256)])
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
        stored = [field for field in contents.schema if field.name != ORIGINAL]
        stream.check(rows=stream.row_count or 0, columns=len(stored))
        first = list(islice(chunks := resized(contents.chunks), 1))
        self._chunks = chain(first, chunks)
        rows = first[0].rows if first else _no_rows(contents.schema)
        self._first_rows = rows.select(range(len(stored)))
        header = Header(self.name, self._first_rows[:SAMPLE_ROWS], contents.named, stream.sheet)
        self._added, known = self._columns_to_add(header)
        for name, paths in self._added.items():
            rows = header.rows.append_column(name, added_column(header.rows, paths))
            header = replace(header, rows=rows)
        self.header = replace(header, known=known)
        original = [field for field in contents.schema if field.name == ORIGINAL]
        self.schema = pa.schema([*self.header.rows.schema, *original], contents.schema.metadata)

    def _columns_to_add(self, header: Header) -> tuple[dict[str, list[str]], dict[Role, str]]:
        """Return the paths that fill each column to add, and the column of each known role."""
        columns, names = self.columns, list(header.sample)
        given = (columns.text, columns.id, columns.label, columns.group)
        asked = map(header.relative, filter(None, given))
        added = {path: [path] for path in asked if path not in names and path in header.choices}
        known: dict[Role, str] = {}
        for role, paths in layout_paths(header.rows, self.contents.text_keys).items():
            is_whole = role == "text" and {WHOLE_TEXT, *paths} & set(names)
            name = WHOLE_TEXT if is_whole else role
            if len(paths) == 1 and paths[0] in names:
                known[role] = paths[0]
            elif name in names and (name == WHOLE_TEXT or header.own_prefix):
                # An earlier run has added it.
                known[role] = name
            elif getattr(columns, role, None) in (None, name):
                known[role] = name if name not in names else f"{name} ({paths[0].split('.')[0]})"
                added |= {} if known[role] in names else {known[role]: paths}
        return added, known

    def find(self, role: Role) -> str | None:
        """Return the column for a role: the user's choice, or else what the file shows."""
        return self.header.find(role, getattr(self.columns, role, None))

    @cached_property
    def text_column(self) -> str:
        """The column of texts. If its name does not make that plain, a note says which it is."""
        name = self.header.require("text", self.columns.text)
        if name == WHOLE_TEXT and name in self._added:
            self.note("whole_text", column=name)
        if self.columns.text is None:
            if usual_role(name) is None and self.header.named and not self.header.known:
                self.note("text_column", column=name)
            self._check_holds_arabic(name)
        return name

    def _check_holds_arabic(self, name: str) -> None:
        """Speak up if this column was taken for the texts, while another one has the Arabic."""
        first = cell_texts(self.header.rows[name][:1])
        if any(map(has_arabic, chain(first, self._sample_of(name)))):
            return
        paths = (
            path for path in self.header.choices[:_MAX_COMPARED] if usual_role(path) != "author"
        )
        cells = {path: list(self._sample_of(path)) for path in paths}
        if others := [path for path in cells if holds_text(cells[path])]:
            other = max(others, key=lambda path: sum(map(len, cells[path])))
            texts = added_column(self._first_rows, self._added.get(name, [name])).to_pylist()
            if not "".join(texts).strip():
                raise self.header.refusal("empty_text", "text", column=name, other=other)
            self.note("arabic_elsewhere", column=name, other=other)

    def _sample_of(self, path: str) -> Iterator[str]:
        yield from map(mended, added_column(self.header.rows, [path]).to_pylist())

    def __iter__(self) -> Iterator[Chunk]:
        text, changed = None, self.stream.changed
        with suppress(FileError):
            text = self.find("text")
        for chunk in self._chunks:
            self._rows_read += len(chunk.rows)
            self.stream.check(rows=self._rows_read)
            arrays = dict(zip(chunk.rows.schema.names, chunk.rows.columns, strict=True))
            arrays |= {n: added_column(chunk.rows, paths) for n, paths in self._added.items()}
            if text is not None:
                arrays[text], count = mended_column(arrays[text])
                changed["mended"] += count
                if "json" in self.format and is_text(arrays[text]):
                    changed["rows_without_text"] += int((np.diff(utf8(arrays[text])[1]) == 0).sum())
            columns = [arrays[name] for name in self.schema.names]
            yield Chunk(pa.record_batch(columns, schema=self.schema), chunk.lines)
        self.notes += [
            Message(kind, count=count) for kind, count in (self.skipped + changed).items()
        ]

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
        return Chunk.join(chunks or [Chunk(_no_rows(schema), [])])

    def log_notes(self) -> None:
        """Log the notes, unless the file is an upload: nothing of those goes into a log."""
        for note in [] if self.stream.limits else self.notes:
            logging.getLogger("nadi_core").warning(note)

    def error_at(self, line: int, problem: str) -> FileError:
        return self.stream.error("bad_row", line, problem=problem)

    def ids(self, chunk: Chunk, column: str | None) -> tuple[str, ...]:
        """Return the ids of the latest chunk. A blank or rounded id becomes the row's number."""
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
            if not self._has_rounded_ids:
                self.note("rounded_ids", value=rounded[0])
            self._has_rounded_ids = True
            ids = tuple("" if _ROUNDED_ID.fullmatch(id_) else id_ for id_ in ids)
        return ids if all(ids) else tuple(id_ or str(at) for at, id_ in enumerate(ids, start))

    def id_array(self, chunk: Chunk, column: str | None) -> pa.Array:
        """Return `ids` as an Arrow array. Strings that need no tidying are not copied."""
        cells: Any = column and chunk.rows[column]
        if column and is_text(cells) and not cells.null_count:
            data, offsets = utf8(cells)
            if np.diff(offsets).all() and _PLAIN_ID_BYTES.take(np.frombuffer(data, np.uint8)).all():
                return cells if cells.type == pa.string() else cells.cast(pa.string())
        return strings(self.ids(chunk, column))


def _no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.record_batch([pa.nulls(0, field.type) for field in schema], schema=schema)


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
    name = "standard input" if str(path) == STANDARD_STREAM else Path(path).name
    with Stream(name, columns, limits) as stream:
        stream.open(path)
        stream.sample_only, stream.keeps_originals = sample_only, originals
        yield Table(stream, read_contents(stream))


def table_of_texts(texts: Sequence[str], columns: Columns, *, originals: bool = False) -> Table:
    """Return typed texts as a table of one column."""
    stream = Stream("the text", replace(columns, text=None))
    stream.row_count, schema = len(texts), text_schema(["text"], originals=originals)
    rows = ((number, [text], text + "\n") for number, text in enumerate(texts, 1))
    return Table(stream, Contents("lines", schema, text_chunks(schema, rows)))
