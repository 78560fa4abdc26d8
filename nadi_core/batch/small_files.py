"""Labelling many small files at once.

Calling the model and encoding its answers cost about as much for one row as for a few hundred, so
the rows of small files go through those steps together, and are parted again to be written.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from io import BytesIO
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from nadi_core.batch.run import Labeller
from nadi_core.batch.scoring import Piece
from nadi_core.batch.summary import Summary
from nadi_core.data.chunks import CHUNK_BYTES, ORIGINAL
from nadi_core.data.packing import PACKING_OF_SUFFIX
from nadi_core.data.stream import split_name
from nadi_core.data.table import Table
from nadi_core.errors import NadiError
from nadi_core.support.arrow import utf8

# Each file's source and target.
Files = Sequence[tuple[Path, Path]]


class _SmallFile(NamedTuple):
    target: Path
    table: Table
    rows: int


class _Group(NamedTuple):
    """Files that have the same columns and kind of output, and all their rows in order."""

    files: list[_SmallFile]
    piece: Piece


def label_together(labeller: Labeller, files: Files) -> Iterator[Summary]:
    """Label each file as `Labeller.label_file` would, and yield its summary.

    This stops early at a file that has no rows, or that unpacks to more than fits in memory here.
    """
    with ExitStack() as open_tables:
        as_one = _read_as_one(labeller, files, open_tables)
        for group in [as_one] if as_one else _read_each(labeller, files, open_tables):
            yield from _label_group(labeller, group)


def _read_each(labeller: Labeller, files: Files, open_tables: ExitStack) -> Iterator[_Group]:
    read, room = [], CHUNK_BYTES
    for source, target in files:
        table = open_tables.enter_context(labeller.open(source, target))
        pieces = labeller.pieces(table)
        piece = next(pieces, None)
        if piece is None or (room := room - piece.rows.nbytes) < 0 or next(pieces, None):
            break
        schema = piece.rows.schema
        layout = labeller.format_of(target), schema, schema.metadata, piece.texts.type
        read.append((layout, _SmallFile(target, table, len(piece.rows)), piece))
    for _, alike in groupby(read, lambda each: each[0]):
        _, own_files, own_pieces = zip(*alike, strict=True)
        yield _Group(list(own_files), Piece.join(own_pieces))


def _read_as_one(labeller: Labeller, files: Files, open_tables: ExitStack) -> _Group | None:
    """Read JSON Lines files that are to be kept as they are by putting them end to end.

    Opening a table costs as much as labelling a hundred tweets, and this opens one in all. It
    returns None wherever that could give another result than reading each file by itself.
    """
    if not labeller.options.as_is or not (contents := _json_lines(files)):
        return None
    joined = Path(open_tables.enter_context(TemporaryDirectory()), "joined.jsonl")
    joined.write_bytes(data := b"".join(contents))
    with suppress(NadiError):
        table = open_tables.enter_context(labeller.open(joined, joined))
        piece = Piece.join(list(labeller.pieces(table)))
        records, record_starts = utf8(piece.rows[ORIGINAL])
        have_the_same_keys = not any(column.null_count for column in piece.rows.columns)
        # A note would have to name its file, and a row that is no line has no place in one.
        if have_the_same_keys and not table.notes and data == bytes(records):
            file_starts = np.cumsum([0, *map(len, contents)])
            rows = np.diff(np.searchsorted(record_starts, file_starts)).tolist()
            parted = zip(files, rows, strict=True)
            return _Group([_SmallFile(target, table, n) for (_, target), n in parted], piece)
    return None


def _json_lines(files: Files) -> list[bytes]:
    """Return each file's unpacked bytes, or nothing unless all are a few whole lines of JSON."""
    contents, room = [], CHUNK_BYTES
    for source, _ in files:
        _, suffix, packing_suffix = split_name(source.name)
        if suffix not in (".jsonl", ".ndjson"):
            return []
        data = source.read_bytes()
        if packing := PACKING_OF_SUFFIX.get(packing_suffix):
            data = packing.open(BytesIO(data), "rb").read(room + 1)
        if (room := room - len(data)) < 0 or not (data.startswith(b"{") and data.endswith(b"\n")):
            return []
        contents.append(data)
    return contents


def _label_group(labeller: Labeller, group: _Group) -> Iterator[Summary]:
    part = labeller.score(group.piece)
    outcomes, output = labeller.outcomes(part), labeller.output(group.files[0].target)
    encoded = output.encode(part.filter(outcomes.kept))
    rows_read = rows_written = 0
    for target, table, rows in group.files:
        summary = outcomes.summary(slice(rows_read, rows_read + rows))
        with output.open(target, table, encoded.schema) as write:
            if summary.kept:
                write(encoded.slice(rows_written, summary.kept))
        rows_read, rows_written = rows_read + rows, rows_written + summary.kept
        labeller.add_notes(summary, table)
        yield summary
