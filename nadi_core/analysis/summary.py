"""An evaluation's figures as plain data: what `nadi evaluate --json` prints."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.leaks import find_duplicates, without_seen
from nadi_core.analysis.metrics import Confusion, calibration_error, macro_f1
from nadi_core.analysis.submissions import SUBMISSION_ORDER, Submission
from nadi_core.analysis.tags import scores_by_names
from nadi_core.corpus import Corpus
from nadi_core.model.model import Model
from nadi_core.support.arrays import Mask

_PAIRS = 10


def summarise(
    evaluation: Evaluation, reference: Corpus | None = None, model: Model | None = None
) -> dict[str, Any]:
    """Shares run from 0 to 1. A figure that cannot be told from these predictions is None.

    `model` is the one that gave them, for `as_submitted`.
    """
    confusion, scores, gold = evaluation.confusion, evaluation.scores, evaluation.gold
    holds_gold, sets = evaluation.gold_is_plausible, evaluation.plausible
    return {
        "metric": "nadi2023",
        "rows": len(evaluation),
        "macro_f1": confusion.macro_f1,
        "macro_f1_interval": list(confusion.interval),
        "scorer_macro_f1": as_submitted(evaluation, model).scorer_macro_f1,
        "accuracy": confusion.accuracy,
        "region_accuracy": by_region(confusion).accuracy,
        "undetermined": _count(~scores.answered),
        "unanswerable": _count(~evaluation.answerable) if sets is not None else None,
        "calibration_error": (
            calibration_error(scores, gold) if evaluation.has_probabilities else None
        ),
        "plausible_coverage": None if holds_gold is None else float(holds_gold.mean()),
        "plausible_size": None if sets is None else float(sets.sum(axis=1).mean()),
        "members": {name: macro_f1(gold, s.predicted) for name, s in evaluation.members.items()},
        "names": {
            part: its and {"rows": its.rows, "macro_f1": its.macro_f1, "accuracy": its.accuracy}
            for part, its in scores_by_names(evaluation).items()
        },
        "leaks": leak_figures(evaluation, reference),
        "per_label": [asdict(label) for label in confusion.per_label],
        "confused_pairs": [asdict(pair) for pair in confused_pairs(confusion)[:_PAIRS]],
        "confusion": confusion.to_dict(),
    }


def as_submitted(evaluation: Evaluation, model: Model | None = None) -> Confusion:
    """The confusion of what a NADI 2023 submission would hold, which is never `und`.

    With probabilities, and gold among the task's countries, that is each row's best country.
    A submission counts names, so a `model` that set them aside is run again.
    """
    scores = evaluation.scores
    if evaluation.has_probabilities and set(evaluation.corpus.labels) <= set(SUBMISSION_ORDER):
        if model is not None and model.sets_names_aside:
            scores = model.select(use_names=True).scores(evaluation.corpus.texts)
        submission = Submission("nadi2023")
        submission.add(scores)
        codes = np.array(SUBMISSION_ORDER.codes)[submission.marks().argmax(axis=1)]
    else:
        commonest = Counter(scores.predicted[scores.answered].tolist()).most_common(1)
        codes = np.where(scores.answered, scores.predicted, commonest[0][0] if commonest else "")
    return Confusion.of(evaluation.gold, codes)


def leak_figures(evaluation: Evaluation, reference: Corpus | None = None) -> dict[str, Any]:
    unseen = without_seen(evaluation)
    duplicates = find_duplicates(evaluation.corpus, reference)
    return {
        "seen": _count(evaluation.seen),
        "macro_f1_unseen": None if unseen is None else unseen.macro_f1,
        "tuned_on": _count(evaluation.tuned_on),
        "repeated": _count(duplicates.repeated),
        "in_reference": _count(duplicates.in_reference),
        "conflicting": _count(duplicates.conflicting),
    }


def _count(rows: Mask | None) -> int | None:
    return None if rows is None else int(rows.sum())
