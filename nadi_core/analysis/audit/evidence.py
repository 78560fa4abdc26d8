"""Evidence on each row's label, from models that never saw that row or a copy of it.

Each source of evidence is an array of shape (n_rows, n_labels), in which a larger number speaks
for a label. Its scale does not matter, as `combine` fits a weight for it.
"""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import MultinomialNB

from nadi_core.corpus import Corpus
from nadi_core.labels import LabelSpace, region_of
from nadi_core.model.model import Model
from nadi_core.scores import Scores, softmax
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.normalising import row_hashes

# The share of the labels that is taken to be wrong before any row is looked at.
NOISE = 0.05
FOLDS = 5
# The rest of a longer text adds time and little evidence.
_LONGEST_TEXT = 2000
_MIN_PROBABILITY = 1e-7
# The strengths of the Gaussian priors on the weights of the sources, and on the labels' biases.
_WEIGHT_PENALTY, _BIAS_PENALTY = 2.0, 0.5


def model_evidence(model: Model, corpus: Corpus) -> tuple[list[Floats], Floats]:
    """Return the evidence of the model and then of each member, and the model's probabilities.

    Names count, since a corpus's labels mostly say where its authors are from. A row that the model
    was trained on gets zeros throughout, as the model may have learnt its wrong label by heart.
    """
    votes = model.select(use_names=True).votes(corpus.texts)
    seen = model.seen(corpus.texts)
    unseen = np.ones(len(corpus), bool) if seen is None else ~seen
    stands_for = _labels_standing_for(votes.ensemble.labels, corpus.labels)
    known = stands_for.any(axis=1)

    def log_probabilities(scores: Scores) -> Floats:
        found = np.log((scores.probabilities @ stands_for.T).clip(_MIN_PROBABILITY))
        # The model has nothing to say for or against a label that it does not know.
        found[:, ~known] = found[:, known].max(axis=1, keepdims=True) if known.any() else 0
        return np.asarray(found * (unseen & scores.answered)[:, None])

    evidence = [log_probabilities(each) for each in (votes.ensemble, *votes.members.values())]
    return evidence, votes.ensemble.probabilities * unseen[:, None]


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


def cross_validated_evidence(corpus: Corpus, model_probabilities: Floats) -> list[Floats]:
    """Return what naive Bayes and a linear classifier say of each row, trained on other rows."""
    gold = corpus.labels.columns(corpus.require_gold())
    features, folds = _text_features(corpus), _folds(corpus)
    # The model's view helps the classifier with labels that the model itself does not have.
    with_model = hstack([features, csr_array(np.sqrt(model_probabilities))], "csr", "f4")
    linear = SGDClassifier(
        "modified_huber", alpha=1 / len(gold), max_iter=5, tol=None, random_state=0
    )
    bayes, margins = np.zeros((2, len(gold), len(corpus.labels)))
    for fold in range(FOLDS):
        train, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        classes = np.unique(gold[train])
        if len(classes) < 2 or not len(held_out):
            continue
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            found = linear.fit(with_model[train], gold[train]).decision_function(
                with_model[held_out]
            )
        margins[held_out] = _with_all_label_columns(found, classes, len(corpus.labels))
        if features.shape[1]:
            fitted = MultinomialNB(alpha=0.05).fit(features[train], gold[train])
            found = fitted.predict_log_proba(features[held_out])
            bayes[held_out] = _with_all_label_columns(found, classes, len(corpus.labels))
    return [bayes, margins]


def _text_features(corpus: Corpus) -> Any:
    """Return TF-IDF weights of letter n-grams, of words and their pairs, and of signs and emoji."""
    folded = [text[:_LONGEST_TEXT] for text in corpus.normalised]
    typed = [text[:_LONGEST_TEXT] for text in corpus.texts]
    blocks = []
    for texts, options in (
        (folded, {"analyzer": "char_wb", "ngram_range": (2, 4)}),
        (folded, {"token_pattern": r"\S+", "ngram_range": (1, 2)}),
        # A flag is two code points.
        (typed, {"token_pattern": "[\U0001f1e6-\U0001f1ff]{2}|\\w+|[^\\w\\s]"}),
    ):
        hasher = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **options)
        counts = hasher.transform(texts)
        # A feature of one row alone says nothing of any other.
        counts = counts[:, np.flatnonzero(np.bincount(counts.indices) > 1)]
        weighted = TfidfTransformer(sublinear_tf=True).fit_transform if counts.shape[1] else None
        blocks.append(weighted(counts) if weighted else counts)
    return hstack(blocks, "csr")


def _folds(corpus: Corpus) -> Ints:
    """Return each row's fold. Copies of a text share one, or they would vouch for each other."""
    pairs = zip(row_hashes(corpus.texts).tolist(), corpus.keys, strict=True)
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


def combine(from_model: list[Floats], from_corpus: list[Floats], gold: Ints) -> Floats:
    """Return each row's probability of each label, from a weighted sum of the evidence.

    The few weights, and a bias for each label, cannot learn a row by heart. They are fitted to
    `gold` on the assumption that `NOISE` of it is random, so that wrong labels do not blunt them.
    With few rows they stay near their start, which is the model alone.
    """
    n_rows, n_labels = from_model[0].shape
    of_model, of_corpus = (
        [each - each.mean(axis=1, keepdims=True) for each in part]
        for part in (from_model, from_corpus)
    )
    of_corpus = [each / (each.std() or 1) for each in of_corpus]
    # Where the model has no say, the other sources stand alone and so need weights of their own.
    silent = np.ptp(from_model[0], axis=1, keepdims=True) == 0
    sources = np.stack([*of_model, *of_corpus, *(each * silent for each in of_corpus)], axis=-1)
    n_sources = sources.shape[-1]
    start = np.eye(n_sources + n_labels)[0]
    penalties = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [n_sources, n_labels])
    rows = np.arange(n_rows)

    def probabilities(parameters: Floats) -> Floats:
        return softmax(sources @ parameters[:n_sources] + parameters[n_sources:])

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        errors = probabilities(parameters)
        if_right = (1 - NOISE) * errors[rows, gold]
        likelihood = if_right + NOISE / n_labels
        errors[rows, gold] -= 1
        errors *= (if_right / likelihood)[:, None]
        gradient = np.concatenate([np.tensordot(errors, sources, 2), errors.sum(axis=0)])
        pull = penalties * (parameters - start)
        return float(pull @ (parameters - start) / 2 - np.log(likelihood).sum()), gradient + pull

    bounds = [(0, None)] * n_sources + [(None, None)] * n_labels
    return probabilities(minimize(loss_and_gradient, start, jac=True, bounds=bounds).x)
