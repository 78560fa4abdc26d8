"""Joining the evidence on a corpus's labels, under a model of how labels go wrong.

A text has a true label, of which the evidence gives the probability. The label in the file is that
one, or by mistake a neighbour's (another of its region) or a far one. Corpora differ in how often
each mistake is made, so the two rates are fitted together with the weights of the evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from nadi_core.labels import LabelSpace, region_of
from nadi_core.scores import normalise_rows, softmax
from nadi_core.support.arrays import Floats, Ints, Mask

# The rates of neighbours' and of far labels that are expected before any row is looked at, and the
# number of rows that this expectation is worth. Neighbours share much of their dialect, so a file
# must give good grounds before a text is held against a neighbour's label.
_EXPECTED_RATES, _EXPECTED_ROWS = np.array([0.005, 0.045]), 100
_RATE_BOUNDS = (1e-5, 0.25)
# How likely a right label is to be a wider or a narrower one than the true one, as Gulf is for KW.
_NESTED_WEIGHT = 0.05
# The strengths of the Gaussian priors on the weights of the sources, and on the labels' biases.
_WEIGHT_PENALTY, _BIAS_PENALTY = 2.0, 0.5


@dataclass(frozen=True, eq=False)
class Posterior:
    """What the evidence says of each row."""

    # The probability of each label by the text alone, of shape (n_rows, n_labels).
    probabilities: Floats
    # The probability that the row's label is wrong, and the other label that its text best fits.
    wrong: Floats
    instead: Ints


def fit_posterior(
    from_model: list[Floats], from_corpus: list[Floats], labels: LabelSpace, gold: Ints
) -> Posterior:
    """Weigh the evidence by how well it explains `gold`, and apply Bayes' rule to each row.

    The few weights, the two rates and a bias for each label cannot learn a row by heart. With few
    rows they stay near their start, which is the model alone.
    """
    sources = _stacked(from_model, from_corpus)
    n_sources, n_weights = sources.shape[-1], sources.shape[-1] + len(labels)
    right, mistakes = _ways_to_label(labels)
    # What each rate adds to the probability of the row's label, under each true label.
    slopes = (mistakes - mistakes.sum(axis=2, keepdims=True) * right).transpose(0, 2, 1)[:, gold]
    start = np.eye(n_weights)[0]
    penalties = np.repeat([_WEIGHT_PENALTY, _BIAS_PENALTY], [n_sources, len(labels)])
    expected, others = _EXPECTED_ROWS * _EXPECTED_RATES, _EXPECTED_ROWS * (1 - _EXPECTED_RATES)

    def unpack(parameters: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the true labels' probabilities, the rates, and P(true label, row's label)."""
        by_text = softmax(sources @ parameters[:n_sources] + parameters[n_sources:n_weights])
        rates = np.exp(parameters[n_weights:])
        return by_text, rates, by_text * (right.T[gold] + np.tensordot(rates, slopes, 1))

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        by_text, rates, joint = unpack(parameters)
        likelihood = joint.sum(axis=1, keepdims=True)
        errors, shift = by_text - joint / likelihood, parameters[:n_weights] - start
        log_prior = expected @ np.log(rates) + others @ np.log1p(-rates) - penalties @ shift**2 / 2
        by_weight = np.concatenate([np.tensordot(errors, sources, 2), errors.sum(axis=0)])
        by_rate = np.tensordot(slopes, by_text / likelihood, 2) - others / (1 - rates)
        gradient = np.concatenate([by_weight + penalties * shift, -rates * by_rate - expected])
        return -float(np.log(likelihood).sum() + log_prior), gradient

    bounds = [(0, None)] * n_sources + [(None, None)] * len(labels) + [np.log(_RATE_BOUNDS)] * 2
    first = np.concatenate([start, np.log(_EXPECTED_RATES)])
    by_text, _, joint = unpack(minimize(loss_and_gradient, first, jac=True, bounds=bounds).x)
    rivals = ~_nested(labels)[gold]
    wrong = (joint * rivals).sum(axis=1) / joint.sum(axis=1)
    return Posterior(by_text, wrong, np.where(rivals, by_text, -1).argmax(axis=1))


def _stacked(from_model: list[Floats], from_corpus: list[Floats]) -> Floats:
    """Return the evidence, centred on each row, in the shape (n_rows, n_labels, n_sources)."""
    of_model, of_corpus = (
        [each - each.mean(axis=1, keepdims=True) for each in part]
        for part in (from_model, from_corpus)
    )
    of_corpus = [each / (each.std() or 1) for each in of_corpus]
    # Where the model has no say, the other sources stand alone and so need weights of their own.
    silent = np.ptp(from_model[0], axis=1, keepdims=True) == 0
    return np.stack([*of_model, *of_corpus, *(each * silent for each in of_corpus)], axis=-1)


def _ways_to_label(labels: LabelSpace) -> tuple[Floats, Floats]:
    """Return P(given label | true label) for a right label, and for each of the two mistakes.

    True labels are in rows. A row is all zeros where its label has no neighbour, or none far off.
    """
    regions = np.array([region_of(code) for code in labels])
    nested, together = _nested(labels), regions[:, None] == regions
    right = np.where(np.eye(len(labels)), 1, nested * _NESTED_WEIGHT)
    mistakes = [normalise_rows(1.0 * (kind & ~nested)) for kind in (together, ~together)]
    return normalise_rows(right), np.array(mistakes)


def _nested(labels: LabelSpace) -> Mask:
    """Mark the pairs of labels that are the same, or of which one lies in the other."""
    inside = labels.right_for(labels)
    return np.asarray(inside | inside.T)
