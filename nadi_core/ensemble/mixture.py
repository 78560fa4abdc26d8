"""A set of texts as a mixture of a model's labels, fitted to the model's probabilities.

This file needs NumPy alone, so that `nadi predict --adapt` runs in the light install.
"""

import numpy as np

from nadi_core.ensemble.likelihood import DevScores, assumed_prior
from nadi_core.labels import LabelSpace, region_of
from nadi_core.support.arrays import Floats, Mask

_MAX_STEPS, _TOLERANCE = 500, 1e-5
# EM only ever approaches zero, so a share below this is taken to be zero.
NEGLIGIBLE_SHARE = 2e-4
# Added to each share where a share of zero would leave a matrix with no inverse.
_SMOOTHING = 0.003
# Added to each probability before taking its logarithm, so that the least likely labels, whose
# probabilities mean little, do not decide how far a set is from the dev set.
_PROBABILITY_FLOOR = 1e-4


class Mixture:
    """Fits shares to the probabilities of the model whose scores on its dev set are `dev`."""

    def __init__(self, dev: DevScores) -> None:
        scores, gold = dev
        self.labels, self.prior = scores.labels, assumed_prior(dev)
        self.regions, self.membership = regions_of(self.labels)
        self._dev = scores.probabilities.astype(np.float64)
        self._gold = self.labels.columns(gold)
        self._dev_counts = np.maximum(np.bincount(self._gold, minlength=len(self.labels)), 1)

    def likeliest_shares(self, probabilities: Floats) -> Floats:
        """Return each label's maximum-likelihood share of the rows, found by EM.

        Each step re-weights the rows' probabilities to the current shares, and takes their mean as
        the next shares (Saerens, Latinne and Decaestecker, 2002).
        """
        likelihoods = ((probabilities + 1e-9) / self.prior).astype(np.float32)
        shares: Floats = self.prior.astype(np.float32)
        for _ in range(_MAX_STEPS):
            previous = shares
            shares = shares * ((1 / (likelihoods @ shares)) @ likelihoods) / len(likelihoods)
            # Shares that keep shrinking would become denormal numbers, which are very slow.
            shares = np.maximum(shares, 1e-12)
            if np.abs(shares - previous).max() < _TOLERANCE:
                break
        kept = np.where(shares < NEGLIGIBLE_SHARE, 0, shares.astype(np.float64))
        return np.asarray(kept / kept.sum())

    def covariance(self, shares: Floats, rows: int) -> Floats:
        """Return how the fitted shares vary by chance, as a matrix of labels by labels.

        This is the inverse of the Fisher information, measured on the dev set. Both the set's
        `rows` and the dev set are samples, so the chance error stops shrinking in a large set.
        """
        smoothed = (shares + _SMOOTHING) / (shares + _SMOOTHING).sum()
        likelihoods = self._dev / self.prior
        slopes = likelihoods / (likelihoods @ smoothed)[:, None]
        information = (slopes.T * self._dev_weights(smoothed)) @ slopes
        # A label with no dev row is taken to be one that the model never mistakes.
        information += np.diag(~np.isin(np.arange(len(shares)), self._gold) / smoothed + 1e-6)
        per_row = np.linalg.inv(information)
        counting = np.diag(smoothed) - np.outer(smoothed, smoothed)
        confusion = per_row - np.diag(smoothed)
        return np.asarray(counting / rows + confusion * self._sampling_variance(shares, rows))

    def distance_from_dev(self, probabilities: Floats, shares: Floats) -> float:
        """Return how unlike the dev set these rows are, in standard deviations of a dev row.

        This is the Mahalanobis distance between the rows' mean log-probabilities and those of dev
        rows mixed in the same `shares`, less the distance that chance alone would give.
        """
        own, dev = (np.log(p + _PROBABILITY_FLOOR) for p in (probabilities, self._dev))
        in_label = self._gold == np.arange(len(shares))[:, None]
        label_means = in_label @ dev / self._dev_counts[:, None]
        deviations = dev - label_means[self._gold]
        weights = self._dev_weights(shares + _SMOOTHING)
        spread = (deviations.T * weights) @ deviations / weights.sum()
        gap = own.mean(axis=0, dtype=np.float64) - shares @ label_means
        squared = gap @ np.linalg.solve(spread + 1e-6 * np.eye(len(gap)), gap)
        by_chance = len(gap) * self._sampling_variance(shares, len(own))
        return float(np.sqrt(max(squared - by_chance, 0)))

    def accuracy_within_regions(self) -> Floats:
        """Return, for each region, how often its dev rows get the right one of its countries."""
        own_region: Mask = self.membership[self._gold] > 0
        candidates = own_region @ self.membership.T
        right = (self._dev * candidates).argmax(axis=1) == self._gold
        return np.asarray(right @ own_region.astype(float) / np.maximum(own_region.sum(axis=0), 1))

    def _dev_weights(self, shares: Floats) -> Floats:
        """Return a weight for each dev row, under which the dev set has these shares."""
        return np.asarray((shares / self._dev_counts)[self._gold])

    def _sampling_variance(self, shares: Floats, rows: int) -> float:
        """Return the variance of a mean over the set less one over dev, as a part of one row's."""
        return 1 / rows + float((shares**2 / self._dev_counts).sum())


def regions_of(labels: LabelSpace) -> tuple[LabelSpace, Floats]:
    """Return the regions that these labels lie in, and a 0/1 matrix of labels by regions."""
    regions = LabelSpace(tuple(dict.fromkeys(map(region_of, labels))))
    return regions, np.eye(len(regions))[regions.columns(map(region_of, labels))]
