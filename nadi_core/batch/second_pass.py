"""Answers that depend on the whole file: `--adapt` and `--group-by`.

The scored rows wait in a temporary file, so the input is read and scored only once.
"""

import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nadi_core.batch.scoring import Scored
from nadi_core.data.messages import Message
from nadi_core.data.temporary import temporary_file
from nadi_core.ensemble.adaptation import estimate_shares
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.pooling import GroupEvidence
from nadi_core.support.arrow import cell_texts


def second_pass(
    model: Model, parts: Iterable[Scored], notes: list[str], *, adapt: bool, group_by: str | None
) -> Iterator[Scored]:
    """Yield `parts` with their scores pooled by the column `group_by`, and then adapted.

    Everything that follows from the scores, such as the variety, changes with them. Dialectness
    describes a row's own words, so it stays as it is. `notes` is told what was done.
    """
    evidence = GroupEvidence(model.labels, model.dev_scores)
    # The file has no name, so nothing but this run's own rows can be unpickled from it.
    with temporary_file() as waiting:

        def first_pass() -> Iterator[Scores]:
            for part in parts:
                pickle.dump(part, waiting)
                if group_by is not None:
                    rows, groups = _rows_to_pool(part, group_by)
                    texts = cell_texts(part.piece.texts)
                    evidence.add(part.answers.scores.take(rows), groups, [texts[r] for r in rows])
                yield part.answers.scores

        if adapt:
            estimate = estimate_shares(first_pass(), model.dev_scores)
            if not estimate.judged:
                notes.append(Message("batch_not_adapted", reason=estimate.reason))
            elif estimate.missing:
                notes.append(Message("batch_adapted_without", codes=", ".join(estimate.missing)))
            else:
                notes.append(Message("batch_adapted"))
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
                rows, groups = _rows_to_pool(part, group_by)
                pooled = scores.probabilities.copy()
                pooled[rows] = evidence.scores(groups).probabilities
                scores = replace(scores, probabilities=pooled)
            if adapt:
                scores = estimate.adapt(scores)
            answers = replace(part.answers, scores=scores, plausible=model.plausible(scores))
            yield replace(part, answers=answers)


def _rows_to_pool(part: Scored, column: str) -> tuple[list[int], list[str]]:
    """Return some rows' positions and groups. A row that is `und` or has no group stands alone."""
    groups = [cell.strip() for cell in cell_texts(part.piece.rows[column])]
    rows = [row for row in np.flatnonzero(part.answers.scores.answered).tolist() if groups[row]]
    return rows, [groups[row] for row in rows]
