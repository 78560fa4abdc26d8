"""Answers that depend on the whole set: adapting to its dialects, and pooling by group.

The scored rows wait in a temporary file, so the input is read and scored only once.
"""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nadi_core.batch.scoring import Scored
from nadi_core.ensemble.adaptation import estimate_shares
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.pooling import GroupEvidence
from nadi_core.support.arrow import cell_texts


def second_pass(
    model: Model, parts: Iterable[Scored], notes: list[str], *, adapt: bool, group_by: str | None
) -> Iterator[Scored]:
    """`parts` with their scores pooled by the column `group_by`, then adapted."""
    evidence = GroupEvidence(model.labels, model.dev_scores)
    # The file has no name, so nothing but this run's own rows can be unpickled from it.
    with tempfile.TemporaryFile() as waiting:

        def first_pass() -> Iterator[Scores]:
            for part in parts:
                pickle.dump(part, waiting)
                if group_by is not None:
                    rows, groups = _grouped(part, group_by)
                    evidence.add(part.answers.scores.take(rows), groups)
                yield part.answers.scores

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
            notes.append(f"Groups pooled: {len(evidence):,}.")
        end = waiting.tell()
        waiting.seek(0)
        while waiting.tell() < end:
            part = pickle.load(waiting)
            scores = part.answers.scores
            if group_by is not None:
                rows, groups = _grouped(part, group_by)
                pooled = scores.probabilities.copy()
                pooled[rows] = evidence.scores(groups).probabilities
                scores = replace(scores, probabilities=pooled)
            scores = estimate.adapt(scores) if adapt else scores
            answers = replace(part.answers, scores=scores, plausible=model.plausible(scores))
            yield part._replace(answers=answers)


def _grouped(part: Scored, column: str) -> tuple[list[int], list[str]]:
    """The rows to pool, and their groups. A row that is `und` or has no group stands alone."""
    groups = [cell.strip() for cell in cell_texts(part.rows[column])]
    rows = [row for row in np.flatnonzero(part.answers.scores.answered).tolist() if groups[row]]
    return rows, [groups[row] for row in rows]
