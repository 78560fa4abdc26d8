"""Probabilities as evidence: the prior that they assume, and what several texts show together."""

import numpy as np

from nadi_core.scores import Scores, normalise_rows, softmax
from nadi_core.support.arrays import Floats, Ints

# A model's scores on its dev set and their gold codes: `Model.dev_scores`.
DevScores = tuple[Scores, tuple[str, ...]]

_SCALING_ROUNDS = 50


def assumed_prior(dev: DevScores) -> Floats:
    """Return the share of each label that the model's probabilities take for granted.

    These are dev's own shares, corrected for any label that the model favours beyond them. A label
    that dev lacks is taken to be as common as the average one.
    """
    scores, gold = dev
    counts = np.bincount(scores.labels.columns(gold), minlength=len(scores.labels))
    present = counts > 0
    probabilities = np.maximum(scores.probabilities[:, present], 1e-30, dtype=np.float64)
    weights = np.ones(present.sum())
    for _ in range(_SCALING_ROUNDS):
        weights *= counts[present] / normalise_rows(probabilities * weights).sum(axis=0)
    prior = np.full(len(counts), np.mean(counts[present] / weights))
    prior[present] = counts[present] / weights
    return np.asarray(prior / prior.sum())


def pooled(
    log_likelihoods: Floats, sizes: Floats | Ints, prior: Floats, correlation: float
) -> Floats:
    """Return probabilities (groups by labels), assuming that a group's texts share one label.

    `log_likelihoods` holds each group's sums over its texts, and `sizes` their number. Errors on
    one source's texts go together, so they count for at most 1 / `correlation` independent ones.
    """
    return softmax(log_likelihoods / (1 + correlation * (sizes[:, None] - 1)) + np.log(prior))
