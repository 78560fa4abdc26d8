"""What a run did."""

from dataclasses import dataclass, field

import numpy as np

from nadi_core.batch.scoring import Scored
from nadi_core.data.arrow import cell_texts
from nadi_core.labels import UNDETERMINED
from nadi_core.model.model import Model
from nadi_core.model.prediction import Prediction, predictions
from nadi_core.scores import Scores

PREVIEW_ROWS = 100


@dataclass
class Summary:
    """Of `rows` read, `kept` passed the filters and were written."""

    rows: int = 0
    kept: int = 0
    # All the rows read by dialect, `und` too, largest first.
    counts: dict[str, int] = field(default_factory=dict)
    # The rows of a submission that were given a country in place of MSA or `und`.
    forced: int = 0
    notes: list[str] = field(default_factory=list)
    # The first rows written, as texts and predictions.
    preview: list[tuple[str, Prediction]] = field(default_factory=list)


def count_read(summary: Summary, scores: Scores) -> None:
    codes = [*scores.labels, UNDETERMINED]
    best = np.where(scores.answered, scores.probabilities.argmax(axis=1), len(scores.labels))
    totals = np.bincount(best, minlength=len(codes)) + [summary.counts.get(c, 0) for c in codes]
    order = np.argsort(-totals, kind="stable")
    summary.counts = {codes[at]: int(totals[at]) for at in order if totals[at]}
    summary.rows += len(scores)


def count_written(summary: Summary, part: Scored, model: Model, text_column: str) -> None:
    summary.kept += len(part.scores)
    if count := min(PREVIEW_ROWS - len(summary.preview), len(part.scores)):
        scores = part.scores.take(range(count))
        answers = predictions(scores, model.plausible(scores), part.reasons[:count])
        summary.preview += zip(cell_texts(part.rows[text_column][:count]), answers, strict=True)
