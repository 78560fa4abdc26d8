"""The label shares that a model's probabilities take for granted."""

import numpy as np

from nadi_core.arrays import Floats
from nadi_core.scores import Scores, rescaled

# A model's scores on its dev set and their gold codes: `Model.dev_scores`.
DevScores = tuple[Scores, tuple[str, ...]]

_SCALING_ROUNDS = 50


def assumed_prior(dev: DevScores) -> Floats:
    """The shares under which the probabilities are right, one for each of their labels.

    These are dev's own shares, corrected for any label that the model favours beyond them. A label
    that dev lacks is taken to be as common as the average one.
    """
    scores, gold = dev
    counts = np.bincount(scores.labels.columns(gold), minlength=len(scores.labels))
    present = counts > 0
    probabilities = np.maximum(scores.probabilities[:, present], 1e-30, dtype=np.float64)
    weights = np.ones(present.sum())
    for _ in range(_SCALING_ROUNDS):
        weights *= counts[present] / rescaled(probabilities * weights).sum(axis=0)
    prior = np.full(len(counts), np.mean(counts[present] / weights))
    prior[present] = counts[present] / weights
    return np.asarray(prior / prior.sum())
