"""Scoring the rows of a table a piece at a time, on one core or on several."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from nadi_core.data.table import Table
from nadi_core.model.answers import Answers
from nadi_core.model.model import Model
from nadi_core.support.arrays import Mask
from nadi_core.support.arrow import numbers

# Called with the number of rows that are scored, and their share of the input if that is known.
RowProgress = Callable[[int, float | None], object]

_FIRST_PIECE_ROWS = 512
# A row plainly belongs to a label that --labels leaves out if such labels have this probability.
_PLAINLY_EXCLUDED = 0.95


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of the input, with their texts and their ids as strings."""

    rows: pa.RecordBatch
    texts: pa.Array
    ids: pa.Array
    # The share of the input that has been read once these rows are, if that is known.
    share_read: float | None = None

    @classmethod
    def join(cls, pieces: Sequence["Piece"]) -> "Piece":
        """Put pieces that have the same columns end to end."""
        return cls(
            pa.concat_batches([piece.rows for piece in pieces]),
            pa.concat_arrays([piece.texts for piece in pieces]),
            pa.concat_arrays([piece.ids for piece in pieces]),
        )


@dataclass(frozen=True)
class Scored:
    """A piece with its answers. `excluded` marks the rows that belong outside `--labels`."""

    piece: Piece
    answers: Answers
    excluded: Mask

    def filter(self, kept: Mask) -> "Scored":
        """Return only the rows under the mask."""
        if kept.all():
            return self
        positions = np.flatnonzero(kept)
        chosen, piece = numbers(positions), self.piece
        piece = replace(
            piece,
            rows=piece.rows.take(chosen),
            texts=piece.texts.take(chosen),
            ids=piece.ids.take(chosen),
        )
        return Scored(piece, self.answers.take(positions), self.excluded[positions])


def read_pieces(table: Table, *, with_ids: bool, start_small: bool = False) -> Iterator[Piece]:
    """Yield the table's rows. With `start_small` the first pieces are short, to show progress.

    Unless `with_ids` is set, the ids are null, which saves tidying them.
    """
    # Asking first refuses a file that has no column of texts, even if it has no rows either.
    _, id_column = table.text_column, table.find("id")
    rows_read, share_before = 0, 0.0
    for chunk in table:
        texts = table.texts(chunk.rows)
        ids = table.id_array(chunk, id_column) if with_ids else pa.nulls(len(texts), pa.string())
        share, start = table.share_read(rows_read + len(ids)), 0
        while start < len(ids):
            length = max(rows_read, _FIRST_PIECE_ROWS) if start_small else len(ids)
            end = min(start + length, len(ids))
            reached = share and share_before + (share - share_before) * end / len(ids)
            yield Piece(chunk.rows[start:end], texts[start:end], ids[start:end], reached)
            rows_read, start = rows_read + end - start, end
        share_before = share or 0.0


def score_piece(model: Model, piece: Piece, *, spans: bool) -> Scored:
    """Run the model on a piece, with only the members whose votes count."""
    votes = model.votes(piece.texts, members=False, spans=spans)
    outside = 0.0 if votes.excluded is None else votes.excluded
    excluded = votes.ensemble.answered & (outside > _PLAINLY_EXCLUDED)
    return Scored(piece, model.answers(votes), excluded)


def map_in_threads(
    score: Callable[[Piece], Scored], pieces: Iterable[Piece], threads: int
) -> Generator[Scored, None, None]:
    """Yield each piece's result in order, while the caller goes on reading and writing.

    Threads are enough for one file, as a model does its work outside Python's lock.
    """
    pending: deque[Future[Scored]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for piece in pieces:
            pending.append(pool.submit(score, piece))
            # Reading no further ahead than this is what keeps memory flat.
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
