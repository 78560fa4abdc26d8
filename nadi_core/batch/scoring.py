"""A table's rows through a model, a piece at a time, in one process or several."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import pyarrow as pa

from nadi_core.data.table import Table
from nadi_core.errors import ModelError
from nadi_core.model.answers import Answers
from nadi_core.model.model import Model
from nadi_core.support.arrow import cell_texts

# Takes the rows scored so far, and their share of the input where that is known.
RowProgress = Callable[[int, float | None], object]
_Score = Callable[[pa.Array, tuple[str, ...]], tuple[Answers, int]]

_FIRST_PIECE_ROWS = 512
# With less than 5% left for the chosen labels. In QADI's dev set, at most 7% of the rows of a
# chosen country are past it, and 60% or more of the others.
_PLAINLY_EXCLUDED = 0.95


class Scored(NamedTuple):
    """Input rows, their answers, and how many of them belong to a label that was left out."""

    rows: pa.RecordBatch
    answers: Answers
    excluded: int


class _Piece(NamedTuple):
    """Some input rows, and the count and the share of the input's rows that end with them."""

    rows: pa.RecordBatch
    texts: pa.Array
    ids: tuple[str, ...]
    done: int
    share: float | None


def score_table(
    model: Model, table: Table, *, spans: bool, jobs: int, progress: RowProgress | None
) -> Generator[Scored, None, None]:
    """Each piece of the table with its answers, in order."""
    score = partial(_score, model, spans)
    pieces = _pieces(table, start_small=progress is not None or jobs > 1)
    # Starting processes costs more than scoring a single piece.
    first = list(islice(pieces, 2 if jobs > 1 else 0))
    if len(first) > 1:
        results = _in_processes(score, chain(first, pieces), jobs)
    else:
        results = ((piece, score(piece.texts, piece.ids)) for piece in chain(first, pieces))
    with closing(results):
        for piece, result in results:
            yield Scored(piece.rows, *result)
            if progress:
                progress(piece.done, piece.share)


def _score(model: Model, spans: bool, cells: pa.Array, ids: tuple[str, ...]) -> tuple[Answers, int]:
    texts = cell_texts(cells)
    votes = model.votes(texts, ids, members=False)
    excluded = 0.0 if votes.excluded is None else votes.excluded
    count = (votes.ensemble.answered & (excluded > _PLAINLY_EXCLUDED)).sum()
    return model.answers(votes, texts if spans else None), int(count)


def _pieces(table: Table, *, start_small: bool) -> Iterator[_Piece]:
    """The table's chunks. With `start_small` the first are cut up, so that progress shows soon."""
    text, id_column = table.text_column, table.header.find("id", table.columns.id)
    done, share_before = 0, 0.0
    for chunk in table:
        ids, start = table.ids(chunk, id_column), 0
        share = table.stream.share_read(done + len(ids))
        while start < len(ids):
            end = min(start + max(done, _FIRST_PIECE_ROWS), len(ids)) if start_small else len(ids)
            rows, done = chunk.rows[start:end], done + end - start
            reached = share and share_before + (share - share_before) * end / len(ids)
            yield _Piece(rows, rows[text], ids[start:end], done, reached)
            start = end
        share_before = share or 0.0


def _in_processes(
    score: _Score, pieces: Iterable[_Piece], jobs: int
) -> Generator[tuple[_Piece, tuple[Answers, int]], None, None]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    from nadi_core.support.processes import SPAWN

    # The model is sent to each worker once.
    pool = ProcessPoolExecutor(jobs, SPAWN, _start_worker, (score,))
    pending: deque[tuple[_Piece, Future[tuple[Answers, int]]]] = deque()
    try:
        for piece in pieces:
            pending.append((piece, pool.submit(_work, piece.texts, piece.ids)))
            # Reading no further ahead than this is what keeps memory flat.
            if len(pending) > jobs:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        yield from ((piece, future.result()) for piece, future in pending)
    except BrokenProcessPool as error:
        advice = "A worker stopped, perhaps for lack of memory; use fewer --jobs."
        raise ModelError(advice) from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker_score: _Score


def _start_worker(score: _Score) -> None:
    from nadi_core.support.processes import follow_parent

    global _worker_score
    _worker_score = score
    follow_parent()


def _work(texts: pa.Array, ids: tuple[str, ...]) -> tuple[Answers, int]:
    return _worker_score(texts, ids)
