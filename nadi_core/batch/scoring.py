"""A table's rows through a model, a piece at a time, in one process or several."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from nadi_core.arrays import Mask
from nadi_core.data.arrow import cell_texts, numbers
from nadi_core.data.table import Table
from nadi_core.errors import ModelError
from nadi_core.model.answers import Answers
from nadi_core.model.model import Model

_FIRST_PIECE_ROWS = 512
# With less than 5% left for the chosen labels. In QADI's dev set, at most 7% of the rows of a
# chosen country are past it, and 60% or more of the others.
_PLAINLY_EXCLUDED = 0.95


@dataclass(frozen=True)
class Piece:
    """Some input rows, and the share of the input that ends with them (None for a pipe)."""

    rows: pa.RecordBatch
    ids: tuple[str, ...]
    share: float | None


@dataclass(frozen=True)
class Scored:
    """Input rows, their answers, and how many of them belong to a label that was left out."""

    rows: pa.RecordBatch
    answers: Answers
    share: float | None
    excluded: int

    def only(self, kept: Mask) -> tuple[pa.RecordBatch, Answers]:
        return self.rows.take(numbers(np.flatnonzero(kept))), self.answers.take(kept)


@dataclass(frozen=True)
class Scorer:
    """What is done to each piece. It is sent to each worker once."""

    model: Model
    text_column: str
    spans: bool

    def __call__(self, column: pa.Array, ids: tuple[str, ...]) -> tuple[Answers, int]:
        texts = cell_texts(column)
        votes = self.model.votes(texts, ids, members=False)
        excluded = 0.0 if votes.excluded is None else votes.excluded
        count = (votes.ensemble.answered & (excluded > _PLAINLY_EXCLUDED)).sum()
        return self.model.answers(votes, texts if self.spans else None), int(count)


def pieces(table: Table, id_column: str | None, *, start_small: bool) -> Iterator[Piece]:
    """The table's chunks. With `start_small` the first are cut up, so that progress shows soon."""
    done, share_before = 0, 0.0
    for chunk in table:
        ids, share, start = table.ids(chunk, id_column), table.share_read(), 0
        while start < len(ids):
            size = max(done, _FIRST_PIECE_ROWS) if start_small else len(ids)
            end = min(start + size, len(ids))
            reached = share and share_before + (share - share_before) * end / len(ids)
            yield Piece(chunk.rows[start:end], ids[start:end], reached)
            done, start = done + end - start, end
        share_before = share or 0.0


def score(scorer: Scorer, parts: Iterator[Piece], jobs: int) -> Generator[Scored, None, None]:
    """Each piece with its answers, in order."""
    # Starting processes costs more than scoring a single piece.
    first = list(islice(parts, 2 if jobs > 1 else 0))
    if len(first) > 1:
        yield from _in_processes(scorer, chain(first, parts), jobs)
        return
    for piece in chain(first, parts):
        yield _scored(piece, *scorer(piece.rows[scorer.text_column], piece.ids))


def _scored(piece: Piece, answers: Answers, excluded: int) -> Scored:
    return Scored(piece.rows, answers, piece.share, excluded)


def _in_processes(scorer: Scorer, parts: Iterable[Piece], jobs: int) -> Iterator[Scored]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    from nadi_core.processes import SPAWN

    pool = ProcessPoolExecutor(jobs, SPAWN, _start_worker, (scorer,))
    pending: deque[tuple[Piece, Future[tuple[Answers, int]]]] = deque()
    try:
        for piece in parts:
            pending.append((piece, pool.submit(_work, piece.rows[scorer.text_column], piece.ids)))
            # Reading no further ahead than this is what keeps memory flat.
            if len(pending) > jobs:
                oldest, future = pending.popleft()
                yield _scored(oldest, *future.result())
        for piece, future in pending:
            yield _scored(piece, *future.result())
    except BrokenProcessPool as error:
        raise ModelError(
            "A worker stopped, perhaps for lack of memory; use fewer --jobs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker_scorer: Scorer


def _start_worker(scorer: Scorer) -> None:
    from nadi_core.processes import follow_parent

    global _worker_scorer
    _worker_scorer = scorer
    follow_parent()


def _work(texts: pa.Array, ids: tuple[str, ...]) -> tuple[Answers, int]:
    return _worker_scorer(texts, ids)
