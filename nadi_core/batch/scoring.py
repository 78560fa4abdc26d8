"""A table's rows through a model, a piece at a time, in one process or several."""

import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from nadi_core.arrays import Floats, Mask
from nadi_core.data.arrow import cell_texts, numbers
from nadi_core.data.table import Table
from nadi_core.errors import ModelError
from nadi_core.model.model import Model
from nadi_core.scores import Scores

_FIRST_PIECE_ROWS = 512


@dataclass(frozen=True)
class Piece:
    """Some input rows, and the share of the input that ends with them (None for a pipe)."""

    rows: pa.RecordBatch
    ids: tuple[str, ...]
    share: float | None


@dataclass(frozen=True)
class Scored:
    """Input rows, their scores, and why any is `und`."""

    rows: pa.RecordBatch
    scores: Scores
    reasons: Sequence[str | None]

    def take(self, kept: Mask) -> "Scored":
        positions = np.flatnonzero(kept)
        reasons = [self.reasons[row] for row in positions.tolist()]
        return Scored(self.rows.take(numbers(positions)), self.scores.take(positions), reasons)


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


def score(
    model: Model, parts: Iterator[Piece], text_column: str, jobs: int
) -> Generator[tuple[Piece, Scored], None, None]:
    """Each piece with its scores, in order."""
    # Starting processes costs more than scoring a single piece.
    first = list(islice(parts, 2 if jobs > 1 else 0))
    if len(first) > 1:
        results = _in_processes(model, chain(first, parts), text_column, jobs)
    else:
        results = ((p, _probabilities(model, p.rows[text_column])) for p in chain(first, parts))
    with closing(results):
        for piece, (probabilities, reasons) in results:
            yield piece, Scored(piece.rows, Scores(piece.ids, model.labels, probabilities), reasons)


_Result = tuple[Floats, Sequence[str | None]]


def _probabilities(model: Model, texts: pa.Array) -> _Result:
    votes = model.votes(cell_texts(texts))
    return votes.ensemble.probabilities, votes.reasons


def _in_processes(
    model: Model, parts: Iterable[Piece], text_column: str, jobs: int
) -> Generator[tuple[Piece, _Result], None, None]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    # Forking is unsafe once Arrow or ONNX Runtime has started threads.
    pool = ProcessPoolExecutor(jobs, get_context("spawn"), _start_worker, (model,))
    pending: deque[tuple[Piece, Future[_Result]]] = deque()
    try:
        for piece in parts:
            pending.append((piece, pool.submit(_work, piece.rows[text_column])))
            # Reading no further ahead than this is what keeps memory flat.
            if len(pending) > jobs:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        for piece, future in pending:
            yield piece, future.result()
    except BrokenProcessPool as error:
        raise ModelError(
            "A worker stopped, perhaps for lack of memory; use fewer --jobs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


_worker_model: Model


def _start_worker(model: Model) -> None:
    from multiprocessing import parent_process

    global _worker_model
    _worker_model = model
    # Ctrl-C is for the parent to handle, and no worker may outlive it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = parent_process()
    assert parent is not None

    def leave_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _work(texts: pa.Array) -> _Result:
    return _probabilities(_worker_model, texts)
