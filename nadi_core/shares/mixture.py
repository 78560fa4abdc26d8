"""The likeliest shares of a mixture whose components are known, and how far off they may be.

`ratios[row, label]` is proportional to the likelihood of the row under the label.
"""

from dataclasses import dataclass

import numpy as np

from nadi_core.arrays import Floats, Ints
from nadi_core.scores import rescaled

_DRAWS = 500
# At a share of exactly zero one mislabelled row has a boundless slope, so slopes are taken this
# part of an equal share away from it.
_SMOOTHING = 0.05
# The likeliest power strays this far even in a large set like dev: it trades off with shares.
_POWER_NOISE = 0.1
_TINY = 1e-9


def likeliest_shares(ratios: Floats) -> Floats:
    """The maximum-likelihood shares: what EM converges to, in far fewer steps."""
    from scipy.optimize import minimize

    rows, count = ratios.shape

    # With their sum as a penalty, the best shares sum to one by themselves.
    def loss(shares: Floats) -> tuple[float, Floats]:
        likelihoods = ratios @ (shares + _TINY)
        return shares.sum() - np.log(likelihoods).mean(), 1 - (1 / likelihoods) @ ratios / rows

    # A few steps of EM keep the first line search away from the bounds.
    shares = np.full(count, 1 / count)
    for _ in range(20):
        shares *= 1 - loss(shares)[1]
    options = {"ftol": 1e-12, "gtol": 1e-5}
    shares = minimize(loss, shares, jac=True, bounds=[(0, None)] * count, options=options).x
    return np.asarray(shares / shares.sum())


@dataclass(frozen=True, eq=False)
class Reference:
    """The dev set that the scores were calibrated on: its ratios, and each row's gold column."""

    prior: Floats
    ratios: Floats
    gold: Ints
    # The column of MSA, or -1.
    standard: int

    def row_weights(self, shares: Floats) -> Floats:
        """The weights under which dev's rows have these shares."""
        return np.asarray(shares[self.gold] / np.bincount(self.gold)[self.gold])

    def noise(self, shares: Floats, rows: int) -> float:
        """The variance of the gap between a set's mean and dev's, of a figure of variance 1."""
        return float(1 / rows + (self.row_weights(shares) ** 2).sum())

    def tempered(self, ratios: Floats, power: float, formality: float = 0.0) -> Floats:
        """The ratios for texts that show their label less clearly than dev's, if `power` < 1.

        With `formality`, each dialect's texts also lie that part of the way towards MSA.
        """

        def changed(of: Floats) -> Floats:
            part = formality if self.standard >= 0 else 0.0
            return np.asarray((of ** (1 - part) * of[:, [self.standard]] ** part) ** power)

        weights = self.row_weights(self.prior)
        totals = (weights @ changed(self.ratios)) / (weights @ self.ratios)
        absent = np.bincount(self.gold, minlength=len(totals)) == 0
        totals[absent] = totals[~absent].mean()
        return np.asarray(changed(ratios) / totals)

    def shift(self, ratios: Floats, shares: Floats, regions: Floats) -> float:
        """How unlike dev a set is, beyond its shares and beyond chance: 0 for text like dev's.

        This is the largest of three gaps: in how clearly the texts show their labels, and the
        Hellinger distances in how surely they get a region and a country. `regions` is labels by
        regions.
        """
        from scipy.optimize import minimize_scalar

        noise = self.noise(shares, len(ratios))

        def loss(power: float) -> float:
            tempered = self.tempered(ratios, power)
            return -float(np.log(tempered @ likeliest_shares(tempered)).mean())

        power = minimize_scalar(loss, bounds=(0.4, 1.6), options={"xatol": 0.02}).x
        clarity = abs(np.log(power)) - np.hypot(2 * np.sqrt(noise), _POWER_NOISE)

        gaps = [clarity, 0.0]
        weights, size = self.row_weights(shares), 3 * regions.shape[1]
        for own, dev in zip(
            self._bins(ratios, regions), self._bins(self.ratios, regions), strict=True
        ):
            seen = np.bincount(own, minlength=size) / len(own)
            expected = np.bincount(dev, weights, size) / max(weights.sum(), _TINY)
            mean = (seen + expected) / 2 + _TINY
            freedom = np.minimum(mean / noise, 1).sum()
            by_chance = noise * (freedom + 3 * np.sqrt(2 * freedom))
            gaps.append(np.sqrt(max(((seen - expected) ** 2 / mean).sum() - by_chance, 0)) / 2)
        return float(max(gaps))

    def _bins(self, ratios: Floats, regions: Floats) -> tuple[Ints, Ints]:
        """Each row's likeliest region, by three levels of its sureness, then of its country's."""
        probabilities = rescaled(ratios * self.prior)
        by_region = probabilities @ regions
        best, sureness = by_region.argmax(axis=1), by_region.max(axis=1)
        within = (probabilities * regions.T[best]).max(axis=1) / sureness
        return 3 * best + np.digitize(sureness, [0.6, 0.9]), 3 * best + np.digitize(
            within, [0.5, 0.8]
        )

    def share_draws(self, ratios: Floats, shares: Floats) -> Floats:
        """Draws by labels: the shares that other samples of the same texts might have given.

        Two samples put noise into the slope of the log-likelihood: the set's own rows, and dev's.
        The second does not shrink as the set grows. This draws that noise and refits the shares
        to a quadratic stand-in for the log-likelihood, which respects the bound at zero as a
        bootstrap would, at a small part of its cost.
        """
        from scipy.optimize import nnls

        rows, count = ratios.shape

        def slopes(of: Floats) -> Floats:
            return np.asarray(of / (of @ (shares + _SMOOTHING / count))[:, None])

        own, dev = slopes(ratios), slopes(self.ratios)
        noise = np.cov(own.T).reshape(count, count) / rows
        for label in np.unique(self.gold):
            of_label = dev[self.gold == label]
            noise += shares[label] ** 2 * np.cov(of_label.T, ddof=0) / len(of_label)
        # The slope is zero at the optimum, but for a share that the bound holds at zero.
        slope = (1 / (ratios @ (shares + _TINY))) @ ratios / rows - 1
        draws = np.random.default_rng(0).multivariate_normal(slope, noise, _DRAWS)

        # A set of a few texts, each repeated, has too little curvature, and borrows some of dev's.
        curvature = 0.9 * own.T @ own / rows + 0.1 * (dev.T * self.row_weights(shares)) @ dev
        root = np.linalg.cholesky(curvature + 1e-6 * np.eye(count))
        targets = root.T @ shares + np.linalg.solve(root, draws.T).T
        return rescaled(np.array([nnls(root.T, target)[0] for target in targets]))


def nearest_shares(prior: Floats, low: Floats, high: Floats) -> Floats:
    """Shares that sum to one and keep the proportions of `prior` as far as the bounds let them."""
    scales = np.sort(np.concatenate([low / prior, high / prior]))
    totals = np.clip(scales[:, None] * prior, low, high).sum(axis=1)
    return np.asarray(np.clip(np.interp(1, totals, scales) * prior, low, high))
