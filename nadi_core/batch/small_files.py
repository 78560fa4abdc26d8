"""Labelling many small files at once.

Calling the model and encoding its answers cost about as much for one row as for a few hundred, so
the rows of small files go through those steps together, and are parted again to be written.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from nadi_core.batch.run import Labeller
from nadi_core.batch.scoring import Piece
from nadi_core.batch.summary import Summary
from nadi_core.data.chunks import CHUNK_BYTES
from nadi_core.data.table import Table


class _SmallFile(NamedTuple):
    target: Path
    table: Table
    piece: Piece


def label_together(labeller: Labeller, files: Sequence[tuple[Path, Path]]) -> Iterator[Summary]:
    """Label each (source, target) pair as `Labeller.label_file` would, and yield its summary.

    This stops early at a file that has no rows, or that unpacks to more than fits in memory here.
    """
    with ExitStack() as stack:
        read, room = [], CHUNK_BYTES
        for source, target in files:
            table = stack.enter_context(labeller.open(source, target))
            pieces = labeller.pieces(table)
            piece = next(pieces, None)
            if piece is None or (room := room - piece.rows.nbytes) < 0 or next(pieces, None):
                break
            read.append(_SmallFile(target, table, piece))

        def layout(file: _SmallFile) -> object:
            schema = file.piece.rows.schema
            return labeller.format_of(file.target), schema, schema.metadata, file.piece.texts.type

        for _, alike in groupby(read, layout):
            yield from _label_files_of_one_schema(labeller, list(alike))


def _label_files_of_one_schema(
    labeller: Labeller, files: Sequence[_SmallFile]
) -> Iterator[Summary]:
    part = labeller.score(Piece.join([file.piece for file in files]))
    outcomes, output = labeller.outcomes(part), labeller.output(files[0].target)
    encoded = output.encode(part.filter(outcomes.kept))
    rows_read = rows_written = 0
    for target, table, piece in files:
        summary = outcomes.summary(slice(rows_read, rows_read + len(piece.rows)))
        with output.open(target, table, encoded.schema) as write:
            if summary.kept:
                write(encoded.slice(rows_written, summary.kept))
        rows_read, rows_written = rows_read + summary.rows, rows_written + summary.kept
        labeller.add_notes(summary, table)
        yield summary
