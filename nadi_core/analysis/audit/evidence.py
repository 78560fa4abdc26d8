"""Evidence on each row's label, from models that never saw that row or a copy of it.

Each source of evidence is an array of shape (n_rows, n_labels), in which a larger number speaks
for a label. Its scale does not matter, as `noise.fit_posterior` fits a weight for it.
"""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from nadi_core.analysis.audit.features import shared_columns, wording_features
from nadi_core.analysis.audit.typing_habits import CountryHabits
from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace, region_of
from nadi_core.model.model import Model
from nadi_core.model.storage import load_model
from nadi_core.resources import SHIPPED_HABITS, SHIPPED_MODEL
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask

FOLDS = 5
_MIN_PROBABILITY = 1e-7


def model_evidence(model: Model, corpus: Corpus) -> tuple[list[Floats], Floats]:
    """Return the evidence of the model and then of each member, and the model's probabilities.

    Names count, since a corpus's labels mostly say where its authors are from. A row that the model
    was trained on gets zeros throughout, as the model may have learnt its wrong label by heart.
    """
    votes = model.select(use_names=True).votes(corpus.texts)
    unseen = ~seen_by(model, corpus)
    opinions = (votes.ensemble, *votes.members.values())
    evidence = [_log_probabilities(each, corpus.labels) * unseen[:, None] for each in opinions]
    return evidence, votes.ensemble.probabilities * unseen[:, None]


def habits_evidence(corpus: Corpus, habits: Any) -> Floats:
    """Return what the shipped classifier of typing habits says, given the rows' `outline_grams`.

    It was trained on some of the shipped model's rows, so any row of those gets zeros.
    """
    scores = CountryHabits.load(SHIPPED_HABITS).scores(habits)
    unseen = ~seen_by(load_model(SHIPPED_MODEL), corpus)
    return _log_probabilities(scores, corpus.labels) * unseen[:, None]


def seen_by(model: Model, corpus: Corpus) -> Mask:
    """Return which rows the model was trained on, or none if it has no record of its rows."""
    seen = model.provenance.has_rows(corpus.row_hashes)
    return np.zeros(len(corpus), bool) if seen is None else seen


def _log_probabilities(scores: Scores, labels: LabelSpace) -> Floats:
    """Return the scores as evidence on these labels. A row with no answer gets zeros."""
    stands_for = _labels_standing_for(scores.labels, labels)
    known = stands_for.any(axis=1)
    found = np.log((scores.probabilities @ stands_for.T).clip(_MIN_PROBABILITY))
    # A classifier has nothing to say for or against a label that it does not know.
    found[:, ~known] = found[:, known].max(axis=1, keepdims=True) if known.any() else 0
    return np.asarray(found * scores.answered[:, None])


def _labels_standing_for(own: LabelSpace, wanted: LabelSpace) -> Floats:
    """Mark, for each wanted label, the model's labels that stand for it.

    Those are the label itself and any that lie in it. Failing those, they are the labels that hold
    it, or else those of its region.
    """
    inside = own.right_for(wanted)
    holding = wanted.right_for(own).T
    same_region = np.array([[region_of(a) == region_of(b) for b in own] for a in wanted])
    wider = np.where(holding.any(axis=1, keepdims=True), holding, same_region)
    return np.where(inside.any(axis=1, keepdims=True), inside, wider).astype(np.float32)


def cross_validated_evidence(
    corpus: Corpus, model_probabilities: Floats, habits: Any
) -> list[Floats]:
    """Return what three classifiers say of each row, each trained on the corpus's other rows.

    Two read the wording, and the third reads `habits`, which are the rows' `outline_grams`.
    """
    gold, folds = corpus.labels.columns(corpus.require_gold()), _folds(corpus)

    def held_out(classifier: Any, method: str, features: Any) -> Floats:
        evidence = np.zeros((len(gold), len(corpus.labels)))
        for fold in np.unique(folds):
            train, rows = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            classes = np.unique(gold[train])
            if len(classes) > 1 and features.shape[1]:
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    classifier.fit(features[train], gold[train])
                found = getattr(classifier, method)(features[rows])
                evidence[rows] = _with_all_label_columns(found, classes, len(corpus.labels))
        return evidence

    wording = wording_features(corpus)
    # The model's view helps the linear classifier with labels that the model itself does not have.
    with_model = hstack([wording, csr_array(np.sqrt(model_probabilities))], "csr", "f4")
    linear = SGDClassifier(
        "modified_huber", alpha=1 / len(gold), max_iter=5, tol=None, random_state=0
    )
    by_habits = MultinomialNB(alpha=0.03, fit_prior=False)
    return [
        held_out(MultinomialNB(alpha=0.05), "predict_log_proba", wording),
        held_out(linear, "decision_function", with_model),
        held_out(by_habits, "predict_log_proba", shared_columns(normalize(habits))),
    ]


def _folds(corpus: Corpus) -> Ints:
    """Return each row's fold. Copies of a text share one, or they would vouch for each other."""
    pairs = zip(corpus.row_hashes.tolist(), corpus.keys, strict=True)
    _, copy_of = np.unique([str(folded or exact) for folded, exact in pairs], return_inverse=True)
    shuffled = np.random.default_rng(0).permutation(int(copy_of.max()) + 1)
    return np.asarray(shuffled[copy_of] % FOLDS)


def _with_all_label_columns(found: Floats, classes: Ints, n_labels: int) -> Floats:
    """Give a column to every label. One that training lacked gets each row's mean."""
    if found.ndim == 1:
        found = np.column_stack([-found, found])
    wide = np.repeat(found.mean(axis=1, keepdims=True), n_labels, axis=1)
    wide[:, classes] = found
    return wide
