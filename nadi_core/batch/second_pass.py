"""Answers that depend on the whole set: adapting to its dialects, and pooling by group.

The scored rows wait in a temporary file, so the input is read and scored only once.
"""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa

from nadi_core.batch.scoring import Scored
from nadi_core.data.arrow import cell_texts, numbers, strings
from nadi_core.ensemble.adaptation import estimate_shares
from nadi_core.ensemble.pooling import GroupEvidence
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores


def second_pass(
    model: Model, parts: Iterable[Scored], notes: list[str], *, adapt: bool, group_by: str | None
) -> Iterator[Scored]:
    """`parts` with their scores pooled by the column `group_by`, then adapted."""
    evidence = GroupEvidence(model.labels, model.dev_scores)
    with tempfile.TemporaryFile() as file:
        waiting = _Spool(file, model.labels)

        def first_pass() -> Iterator[Scores]:
            for part in parts:
                waiting.add(part)
                if group_by is not None:
                    rows, groups = _grouped(part, group_by)
                    evidence.add(part.scores.take(rows), groups)
                yield part.scores

        if adapt:
            estimate = estimate_shares(first_pass(), model.dev_scores)
            missing = ", ".join(estimate.missing) or "none"
            notes.append(
                f"Adapted to this set's dialect shares. Missing dialects: {missing}."
                if estimate.judged
                else f"Not adapted: {estimate.reason}."
            )
        else:
            for _ in first_pass():
                pass
        if group_by is not None:
            notes.append(f"Groups pooled: {len(evidence):,}. Their confidence is not calibrated.")
        for part in waiting:
            scores = part.scores
            if group_by is not None:
                rows, groups = _grouped(part, group_by)
                pooled = scores.probabilities.copy()
                pooled[rows] = evidence.scores(groups).probabilities
                scores = replace(scores, probabilities=pooled)
            yield replace(part, scores=estimate.adapt(scores) if adapt else scores)


def _grouped(part: Scored, column: str) -> tuple[list[int], list[str]]:
    """The rows to pool, and their groups. A row that is `und` or has no group stands alone."""
    groups = [cell.strip() for cell in cell_texts(part.rows[column])]
    rows = [row for row in np.flatnonzero(part.scores.answered).tolist() if groups[row]]
    return rows, [groups[row] for row in rows]


class _Spool:
    """Scored rows on disk, as one Arrow stream for each part."""

    def __init__(self, file: IO[bytes], labels: LabelSpace) -> None:
        self._file, self._labels, self._count = file, labels, 0

    def add(self, part: Scored) -> None:
        flat = numbers(part.scores.probabilities.astype(np.float32).ravel())
        by_row = pa.FixedSizeListArray.from_arrays(flat, len(self._labels))
        answers = [strings(part.scores.ids), strings(part.reasons), by_row]
        for batch in (part.rows, pa.RecordBatch.from_arrays(answers, ["id", "reason", "p"])):
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
        self._count += 1

    def __iter__(self) -> Iterator[Scored]:
        self._file.seek(0)
        for _ in range(self._count):
            (rows,), (answers,) = (list(pa.ipc.open_stream(self._file)) for _ in range(2))
            flat = np.asarray(np.from_dlpack(answers["p"].values), np.float32)
            probabilities = flat.reshape(len(rows), -1)
            scores = Scores(tuple(answers["id"].to_pylist()), self._labels, probabilities)
            yield Scored(rows, scores, answers["reason"].to_pylist())
