"""A set as a mixture of a model's labels and of bland text: its shares, and how far off they are.

`ratios[row, component]` is proportional to the likelihood of the row under the component.
"""

import numpy as np

from nadi_core.ensemble.likelihood import DevScores, assumed_prior
from nadi_core.labels import MSA, LabelSpace, region_of
from nadi_core.scores import normalise_rows
from nadi_core.support.arrays import Floats, Ints

_DRAWS = 500
# At a share of exactly zero one mislabelled row has a boundless slope, so slopes are taken this
# part of an equal share away from it.
_SMOOTHING = 0.05
# Bland text is plain or formal: it lies these parts of the way from all dialects at once to MSA.
_FORMALITY, _BLANDNESS = np.array([0.15, 0.6]), 1.5
# A region with this share counts as half present, when rows are given to those that are.
_HALF_PRESENT = 0.15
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


class Mixture:
    """The components are the labels of a model whose `dev` scores these are, and then bland text.

    Other sources have many more texts than dev that could be in any dialect. Without components
    of their own, these would all go to the blandest labels, which are Yemen and MSA.
    """

    def __init__(self, dev: DevScores) -> None:
        scores, gold = dev
        self.labels, self.prior = scores.labels, assumed_prior(dev)
        self.regions = LabelSpace(tuple(dict.fromkeys(map(region_of, self.labels))))
        # Each label's region, as a column of `regions` and as labels by regions.
        self.region = self.regions.columns(map(region_of, self.labels))
        self.membership = np.eye(len(self.regions))[self.region]
        self._gold = self.labels.columns(gold)
        dialects = self.regions.columns({region_of(code) for code in gold} - {MSA})
        self._dialects = normalise_rows(self.membership.T[np.sort(dialects)]).T
        # Every component has a mean ratio of 1 on dev, as a density must.
        unscaled = self._unscaled(scores.probabilities)
        self._totals = self._dev_weights(self.prior) @ unscaled
        self._totals[: len(self.labels)] = 1
        self._dev = unscaled / self._totals

    def ratios(self, probabilities: Floats) -> Floats:
        """Rows by components, from rows by labels."""
        return np.asarray(self._unscaled(probabilities) / self._totals)

    def _unscaled(self, probabilities: Floats) -> Floats:
        ratios = np.maximum(probabilities, _TINY) / self.prior
        # Among two regions, bland text cannot be told from an even mix.
        if self._dialects.shape[1] < 3:
            return np.asarray(ratios)
        any_dialect = np.log(ratios @ self._dialects).mean(axis=1, keepdims=True)
        bland = any_dialect
        if MSA in self.labels:
            standard = np.log(ratios[:, self.labels.columns([MSA])])
            bland = any_dialect + _FORMALITY * (standard - any_dialect)
        return np.hstack([ratios, np.exp(_BLANDNESS * bland)])

    def split(self, shares: Floats) -> tuple[Floats, Floats]:
        """From rows by components: each label's share of what is not bland, and the bland share."""
        of_labels, bland = np.hsplit(shares, [len(self.labels)])
        return normalise_rows(of_labels + _TINY), bland.sum(axis=1)

    def counted(self, ratios: Floats, shares: Floats) -> Floats:
        """The regions' shares of the rows that are not bland, each given to its likeliest region.

        Maximum likelihood takes a dialect that is written less clearly than dev's for a rarer one.
        A count errs on text like dev, but far less under a shift, once absent regions are out.
        """
        count = len(self.labels)
        own = shares[:count] + _TINY
        regions = own @ self.membership
        prior = regions / (regions + _HALF_PRESENT)
        by_region = (ratios[:, :count] * own) @ self.membership / regions * prior / prior.sum()
        marked = by_region.max(axis=1) > ratios[:, count:] @ shares[count:]
        counts = np.bincount(by_region.argmax(axis=1), marked, len(regions)) + regions
        return np.asarray(counts / counts.sum())

    def gap(self, ratios: Floats, shares: Floats) -> float:
        """How far a set is from dev rows in the same `shares` of labels, beyond chance.

        This is a Hellinger distance, in how surely rows get each region or else a country in it.
        """
        weights, size = self._dev_weights(shares), 3 * len(self.regions)
        noise, gaps = 1 / len(ratios) + (weights**2).sum(), [0.0]
        for own, dev in zip(self._bins(ratios), self._bins(self._dev), strict=True):
            seen = np.bincount(own, minlength=size) / len(own)
            expected = np.bincount(dev, weights, size) / max(weights.sum(), _TINY)
            mean = (seen + expected) / 2 + _TINY
            freedom = np.minimum(mean / noise, 1).sum()
            by_chance = noise * (freedom + 3 * np.sqrt(2 * freedom))
            gaps.append(((seen - expected) ** 2 / mean).sum() - by_chance)
        return float(np.sqrt(max(gaps)) / 2)

    def _bins(self, ratios: Floats) -> tuple[Ints, Ints]:
        """Each row's likeliest region, by three levels of its sureness, then of its country's."""
        probabilities = normalise_rows(ratios[:, : len(self.labels)] * self.prior)
        by_region = probabilities @ self.membership
        best, sureness = by_region.argmax(axis=1), by_region.max(axis=1)
        within = (probabilities * self.membership.T[best]).max(axis=1) / sureness
        levels = np.digitize(sureness, [0.6, 0.9]), np.digitize(within, [0.5, 0.8])
        return 3 * best + levels[0], 3 * best + levels[1]

    def _dev_weights(self, shares: Floats) -> Floats:
        """The weights under which dev's rows have these shares."""
        return np.asarray(shares[self._gold] / np.bincount(self._gold)[self._gold])

    def draws(self, ratios: Floats, shares: Floats) -> Floats:
        """Draws by components: the shares that other samples of the same texts might have given.

        Two samples put noise into the slope of the log-likelihood: the set's own rows, and dev's.
        The second does not shrink as the set grows. This draws that noise and refits the shares
        to a quadratic stand-in for the log-likelihood, which respects the bound at zero as a
        bootstrap would, at a small part of its cost.
        """
        from scipy.optimize import nnls

        rows, count = ratios.shape

        def slopes(of: Floats) -> Floats:
            return np.asarray(of / (of @ (shares + _SMOOTHING / count))[:, None])

        own, dev = slopes(ratios), slopes(self._dev)
        noise = np.cov(own.T).reshape(count, count) / rows
        for label in np.unique(self._gold):
            of_label = dev[self._gold == label]
            noise += shares[label] ** 2 * np.cov(of_label.T, ddof=0) / len(of_label)
        # The slope is zero at the optimum, but for a share that the bound holds at zero.
        slope = (1 / (ratios @ (shares + _TINY))) @ ratios / rows - 1
        draws = np.random.default_rng(0).multivariate_normal(slope, noise, _DRAWS)

        # A set of a few texts, each repeated, has too little curvature, and borrows some of dev's.
        curvature = 0.9 * own.T @ own / rows + 0.1 * (dev.T * self._dev_weights(shares)) @ dev
        root = np.linalg.cholesky(curvature + 1e-6 * np.eye(count))
        targets = root.T @ shares + np.linalg.solve(root, draws.T).T
        return normalise_rows(np.array([nnls(root.T, target)[0] for target in targets]))


def nearest_shares(prior: Floats, low: Floats, high: Floats) -> Floats:
    """Shares that sum to one and keep the proportions of `prior` as far as the bounds let them."""
    scales = np.sort(np.concatenate([low / prior, high / prior]))
    totals = np.clip(scales[:, None] * prior, low, high).sum(axis=1)
    return np.asarray(np.clip(np.interp(1, totals, scales) * prior, low, high))
