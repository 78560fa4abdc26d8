"""The likeliest shares of a mixture whose components are known, and how far off they may be.

`ratios[row, label]` is proportional to the likelihood of the row under the label.
"""

import numpy as np

from nadi_core.arrays import Floats, Ints
from nadi_core.scores import rescaled

CONFIDENCE = 0.95

_TOLERANCE = 1e-6
_MAX_ROUNDS = 5_000
_DRAWS = 500
# A share near zero has a spread near zero, yet a few of its rows can hide in any set.
_HIDDEN_ROWS = 5
# At a share of exactly zero one mislabelled row has a boundless slope, so slopes are taken this
# part of an equal share away from it.
_SMOOTHING = 0.05


def likeliest_shares(ratios: Floats) -> Floats:
    """The maximum-likelihood shares, by expectation-maximisation."""
    shares: Floats = np.full(ratios.shape[1], 1 / ratios.shape[1])
    for _ in range(_MAX_ROUNDS):
        previous, shares = shares, shares * ((1 / (ratios @ shares)) @ ratios) / len(ratios)
        if np.abs(shares - previous).max() < _TOLERANCE:
            break
    return shares


def share_intervals(
    ratios: Floats, shares: Floats, dev_ratios: Floats, dev_gold: Ints
) -> tuple[Floats, Floats]:
    """The low and the high end of each share's interval, at `CONFIDENCE`.

    Two samples put noise into the slope of the log-likelihood: the set's own rows, and the dev
    rows that the scores were calibrated on. The second does not shrink as the set grows. This
    draws that noise and refits the shares to a quadratic stand-in for the log-likelihood, which
    respects the bound at zero as a bootstrap would, without running EM again.
    """
    from scipy.optimize import nnls

    rows, count = ratios.shape

    def slopes(of: Floats) -> Floats:
        return np.asarray(of / (of @ (shares + _SMOOTHING / count))[:, None])

    own = slopes(ratios)
    noise = np.cov(own.T).reshape(count, count) / rows
    for label in np.unique(dev_gold):
        of_label = slopes(dev_ratios[dev_gold == label])
        noise += shares[label] ** 2 * np.cov(of_label.T, ddof=0) / len(of_label)
    # The slope is zero at the optimum, but for a share that the bound holds at zero.
    slope = (1 / (ratios @ shares)) @ ratios / rows - 1
    draws = np.random.default_rng(0).multivariate_normal(slope, noise, _DRAWS)

    # The ridge keeps the curvature invertible when every row is the same text.
    root = np.linalg.cholesky(own.T @ own / rows + 1e-6 * np.eye(count))
    targets = root.T @ shares + np.linalg.solve(root, draws.T).T
    refitted = rescaled(np.array([nnls(root.T, target)[0] for target in targets]))
    margins = np.quantile(np.abs(refitted - shares), CONFIDENCE, axis=0)
    return np.maximum(shares - margins, 0), np.minimum(shares + margins + _HIDDEN_ROWS / rows, 1)


def nearest_shares(prior: Floats, low: Floats, high: Floats) -> Floats:
    """Shares that sum to one and keep the proportions of `prior` as far as the bounds let them."""
    scales = np.sort(np.concatenate([low / prior, high / prior]))
    totals = np.clip(scales[:, None] * prior, low, high).sum(axis=1)
    return np.asarray(np.clip(np.interp(1, totals, scales) * prior, low, high))
