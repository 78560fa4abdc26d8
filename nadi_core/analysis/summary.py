"""An evaluation's figures as plain data: what `nadi evaluate --json` prints."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.leaks import find_duplicates, without_seen
from nadi_core.analysis.metrics import Confusion, calibration_error, macro_f1
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER, Submission
from nadi_core.analysis.tags import scores_by_names
from nadi_core.corpus import Corpus
from nadi_core.ensemble.variety import DIALECT, UNCLEAR, varieties
from nadi_core.labels import MSA, REGIONS, UNDETERMINED, is_right, region_of
from nadi_core.model.model import Model
from nadi_core.support.arrays import Mask

_MAX_PAIRS = 10


def summarise(
    evaluation: Evaluation, reference: Corpus | None = None, model: Model | None = None
) -> dict[str, Any]:
    """Return an evaluation's figures, under the keys that `nadi evaluate --json` prints.

    Args:
        evaluation: One system's answers.
        reference: A corpus in which to look for copies of the rows.
        model: The model that answered. It is run again for `scorer_macro_f1` if it set names aside.

    Returns:
        Plain data. Scores run from 0 to 1, and a figure that these answers cannot show is None.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "MA"])
        >>> summarise(Evaluation.of(nadi_core.load(), corpus))["confusion"]
        {'MA': {'MA': 1}, 'EG': {'EG': 1}}
    """
    confusion, scores, gold = evaluation.confusion, evaluation.scores, evaluation.gold
    holds_gold, sets = evaluation.gold_is_plausible, evaluation.plausible
    return {
        "metric": "nadi2023",
        "rows": len(evaluation),
        "macro_f1": evaluation.macro_f1,
        "macro_f1_interval": list(evaluation.interval),
        "scorer_macro_f1": as_submitted(evaluation, model).scorer_macro_f1,
        "accuracy": confusion.accuracy,
        "region_accuracy": by_region(confusion).accuracy,
        "undetermined": _count(~scores.answered),
        "unanswerable": evaluation.unanswerable,
        "calibration_error": (
            calibration_error(scores, gold) if evaluation.has_probabilities else None
        ),
        "plausible_coverage": None if holds_gold is None else float(holds_gold.mean()),
        "plausible_size": None if sets is None else float(sets.sum(axis=1).mean()),
        "variety": variety_figures(evaluation),
        "members": {name: macro_f1(gold, s.predicted) for name, s in evaluation.members.items()},
        "names": {
            part: its and {"rows": its.rows, "macro_f1": its.macro_f1, "accuracy": its.accuracy}
            for part, its in scores_by_names(evaluation).items()
        },
        "leaks": leak_figures(evaluation, reference),
        "per_label": [asdict(label) for label in confusion.per_label],
        "confused_pairs": [asdict(pair) for pair in confused_pairs(confusion)[:_MAX_PAIRS]],
        "confusion": confusion.to_dict(),
    }


def as_submitted(evaluation: Evaluation, model: Model | None = None) -> Confusion:
    """Return the confusion of what a NADI 2023 submission would hold, which is never `und`.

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


def variety_figures(evaluation: Evaluation) -> dict[str, float | None] | None:
    """Return how often an answer's `variety` names a place, and how often that place is right.

    A place is a country or a region. `place`, `country` and `place_right` are about the rows whose
    gold label is a dialect, and `msa_place` about the others. Bare labels have no variety.
    """
    if not evaluation.has_probabilities:
        return None
    variety, gold = varieties(evaluation.scores).predicted, evaluation.gold
    is_place = ~np.isin(variety, [MSA, DIALECT, UNCLEAR, UNDETERMINED])
    is_dialect = gold != MSA
    pairs = list(zip(variety.tolist(), gold.tolist(), strict=True))
    fits = {
        (place, code): is_right(place, code) or place == region_of(code)
        for place, code in set(pairs)
    }

    def share(rows: Mask) -> float | None:
        return float(rows.mean()) if len(rows) else None

    return {
        "place": share(is_place[is_dialect]),
        "country": share((is_place & ~np.isin(variety, REGIONS))[is_dialect]),
        "place_right": share(np.array([fits[pair] for pair in pairs])[is_place & is_dialect]),
        "msa_place": share(is_place[~is_dialect]),
    }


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
