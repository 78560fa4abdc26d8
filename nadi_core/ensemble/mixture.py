"""The likeliest shares of a mixture whose components are known, and how far off they may be.

`ratios[row, label]` is proportional to the likelihood of the row under the label.
"""

import numpy as np

from nadi_core.arrays import Floats, Ints

CONFIDENCE = 0.95

_TOLERANCE = 1e-6
_MAX_ROUNDS = 5_000
_DRAWS = 400


def likeliest_shares(ratios: Floats) -> Floats:
    """The maximum-likelihood shares, by EM (Saerens, Latinne and Decaestecker, 2002)."""
    shares: Floats = np.full(ratios.shape[1], 1 / ratios.shape[1])
    for _ in range(_MAX_ROUNDS):
        previous, shares = shares, shares * ((1 / (ratios @ shares)) @ ratios) / len(ratios)
        if np.abs(shares - previous).max() < _TOLERANCE:
            break
    return shares


def margins(ratios: Floats, shares: Floats, dev_ratios: Floats, dev_gold: Ints) -> Floats:
    """How far each share may be from the truth, at `CONFIDENCE`."""
    from scipy.optimize import nnls

    count = len(shares)
    floored = shares + 1 / len(ratios)
    slopes = ratios / (ratios @ floored)[:, None]
    curvature = slopes.T @ slopes / len(ratios) + 1e-6 * np.eye(count)
    noise = np.cov(slopes.T) / len(ratios)
    dev_slopes = dev_ratios / (dev_ratios @ floored)[:, None]
    for label in np.unique(dev_gold):
        own = dev_slopes[dev_gold == label]
        noise += shares[label] ** 2 * np.cov(own.T, ddof=0) / len(own)
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(count), noise, _DRAWS)
    root = np.linalg.cholesky(curvature)
    targets = root.T @ shares + np.linalg.solve(root, draws.T).T
    refitted = np.array([nnls(root.T, target)[0] for target in targets])
    refitted /= refitted.sum(axis=1, keepdims=True)
    return np.asarray(np.quantile(np.abs(refitted - shares), CONFIDENCE, axis=0))
