"""Fitting, on multi-label gold, the probability from which a submission marks each country."""

from dataclasses import dataclass, replace

import numpy as np

from nadi_core.analysis.evaluation.multi_label import MultiLabelCorpus, MultiLabelEvaluation
from nadi_core.analysis.metrics import f1
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER, country_probabilities
from nadi_core.ensemble.calibration import FOLDS, assign_folds
from nadi_core.errors import InputError
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Mask

_MIN_ROWS = 2 * FOLDS
# A country with fewer valid, or fewer invalid, sentences than this takes the common threshold.
_ROWS_FOR_OWN_THRESHOLD = 30
_CANDIDATES = np.geomspace(0.9, 0.001, 60)


@dataclass(frozen=True, eq=False)
class Thresholds:
    """The probability from which each country is marked, in `SUBMISSION_ORDER`."""

    values: Floats
    # Macro-F1 on the dev file, with each row marked by thresholds that were fitted without it.
    cross_validated: float
    dev: str

    @property
    def by_country(self) -> dict[str, float]:
        return dict(zip(SUBMISSION_ORDER, self.values.tolist(), strict=True))


def can_fit_thresholds(evaluation: MultiLabelEvaluation) -> bool:
    """Return whether there are probabilities, enough rows, and a country that a submission has."""
    probabilities, confidence = evaluation.scores.probabilities, evaluation.scores.confidence
    graded = ((probabilities > 0) & (probabilities < confidence[:, None])).any()
    in_task = set(evaluation.gold.labels) & set(SUBMISSION_ORDER)
    return bool(graded and in_task and len(evaluation) >= _MIN_ROWS)


def fit_thresholds(gold: MultiLabelCorpus, scores: Scores) -> Thresholds:
    """Return the thresholds with the best macro-F1 on `gold`, given the `scores` of its rows.

    The countries share one threshold, except those with enough marks of both kinds for their own.
    """
    if len(scores) < _MIN_ROWS:
        name = gold.corpus.name
        raise InputError(f"Thresholds need {_MIN_ROWS} sentences, and {name} has {len(scores)}.")
    gold = gold.only(SUBMISSION_ORDER)
    columns = SUBMISSION_ORDER.columns(gold.labels)
    # A row's best country is marked whatever the thresholds are.
    best = MultiLabelEvaluation.of(gold, scores, np.zeros(scores.probabilities.shape, bool))
    strength = np.where(best.marked, 1, country_probabilities(scores)[:, columns])
    marks_by_candidate = (strength >= _CANDIDATES[:, None, None]) & gold.judged

    def fit(rows: Mask) -> Floats:
        y_true, y_pred = gold.y_true[rows], marks_by_candidate[:, rows]
        label_f1 = f1((y_pred & y_true).sum(axis=1), y_true.sum(axis=0), y_pred.sum(axis=1))
        rarer = np.minimum(y_true.sum(axis=0), (gold.judged[rows] & ~y_true).sum(axis=0))
        chosen = np.full(len(SUBMISSION_ORDER), label_f1.mean(axis=1).argmax())
        enough = rarer >= _ROWS_FOR_OWN_THRESHOLD
        chosen[columns[enough]] = label_f1.argmax(axis=0)[enough]
        return np.asarray(_CANDIDATES[chosen])

    folds = assign_folds(len(scores))
    held_out = np.array([fit(folds != fold)[columns] for fold in range(FOLDS)])[folds]
    cross_validated = replace(best, marked=strength >= held_out).macro_f1
    return Thresholds(fit(np.ones(len(scores), bool)), cross_validated, gold.corpus.name)
