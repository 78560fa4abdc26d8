"""Correcting a set's shares by a labelled random sample, with prediction-powered inference.

A share is the sample's own share, moved by how far the model's mean probability on the whole set
differs from its mean on the sample, times a fitted slope. The labels alone make it unbiased, and
the model only narrows the interval, so a poor model costs precision and never correctness.

The method is that of Angelopoulos, Bates, Fannjiang, Jordan and Zrnic (2023), with the slope of
Angelopoulos, Duchi and Zrnic (2023). Survey statisticians know it as the regression estimator.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nadi_core.ensemble.adaptation import ShareEstimate
from nadi_core.ensemble.intervals import Intervals, Z, judge_shares
from nadi_core.ensemble.mixture import NEGLIGIBLE_SHARE, regions_of
from nadi_core.labels import LabelSpace
from nadi_core.scores import normalise_rows
from nadi_core.support.arrays import Floats, Mask

# Each interval allows for this many more mistakes than the sample shows, as Agresti and Coull's
# does. Otherwise a dialect that the sample happens to lack would have an interval of no width.
_UNSEEN_MISTAKES = 2
# The slope of a rare dialect rests on very few rows. So it is drawn towards 1, as if the model had
# been right on this part of another row, and it is kept within these bounds.
_SLOPE_PRIOR, _SLOPE_BOUNDS = 0.5, (0, 1.5)
# A region's countries get shares if at least this part of its labels name a country.
_NAMING_A_COUNTRY = 0.8


def correct_shares(
    estimate: ShareEstimate, probabilities: Floats | None, codes: Sequence[str]
) -> ShareEstimate:
    """Return `estimate` with its shares and intervals corrected by a random sample of its rows.

    Args:
        estimate: The set's estimate with no labels.
        probabilities: The model's probabilities for the sampled rows, as rows by labels. With
            None, the shares are those of the labels alone.
        codes: Each sampled row's label, which is a country or a region, or "" for a row that was
            skipped. A label that the model lacks gets a share of its own.
    """
    assert estimate.mean_probabilities is not None, "A set with a sample has answered rows."
    labels = _with_other_labels(estimate.labels, codes)
    added = len(labels) - len(estimate.labels)
    weights = 1 if estimate.weights is None else estimate.weights
    mean_predicted = np.pad(estimate.mean_probabilities, (0, added))
    if probabilities is None:
        predicted = np.tile(mean_predicted, (len(codes), 1))
    else:
        predicted = np.pad(normalise_rows(probabilities * weights), ((0, 0), (0, added)))

    # A row that was skipped may have any label, and one labelled by region any of its countries.
    skipped = np.array([code == "" for code in codes])
    possible = labels.right_for(codes) | skipped[:, None]
    guessed = normalise_rows(possible * (predicted + 1e-9))
    _, membership = regions_of(labels)
    of_labels, of_regions = (
        _intervals(
            estimate,
            guessed @ grouping,
            possible @ grouping > 0,
            predicted @ grouping,
            mean_predicted @ grouping,
        )
        for grouping in (np.eye(len(labels)), membership)
    )

    given = possible[~skipped]
    by_region = given @ membership > 0
    naming_a_country = by_region[given.sum(axis=1) == 1].sum(axis=0)
    trusted = membership @ (naming_a_country >= _NAMING_A_COUNTRY * by_region.sum(axis=0)) > 0
    no_sign = ~given.any(axis=0) & (of_labels.high < 1 / len(labels))
    # Countries are scaled to add up to their region, whose estimate is the surer one.
    scale = membership @ (of_regions.share / np.maximum(of_labels.share @ membership, 1e-12))
    shares = np.clip(of_labels.share * scale, of_labels.low, of_labels.high)
    by_label, regions = judge_shares(
        labels, of_labels._replace(share=shares), of_regions, no_sign, trusted
    )
    return replace(estimate, by_label=by_label, by_region=regions, rough=False, checked=len(given))


def labels_to_halve(estimate: ShareEstimate) -> int:
    """Return about how many more labels would halve the intervals of a corrected estimate.

    An interval's width goes as the square root of 1 / labels - 1 / rows. So a large set takes four
    times the labels, and a small one fewer.
    """
    labelled, rows = estimate.checked, estimate.answered
    return math.ceil(4 * labelled * rows / (rows + 3 * labelled)) - labelled


def _with_other_labels(labels: LabelSpace, codes: Sequence[str]) -> LabelSpace:
    """Return `labels`, followed by the codes that none of them is right for."""
    given = LabelSpace.of(filter(None, codes)).codes
    return LabelSpace((*labels, *(code for code in given if not labels.right_for([code]).any())))


def _intervals(
    estimate: ShareEstimate,
    guessed: Floats,
    possible: Mask,
    y_pred: Floats,
    mean_predicted: Floats,
) -> Intervals:
    """Return the corrected share of each class, from arrays of sampled rows by classes.

    Where a row has several `possible` classes, the share takes the model's guess among them. The
    interval does not: its low end counts the row for none of them, and its high end for each.
    """
    count, population = len(guessed), estimate.answered

    def corrected(y_true: Floats) -> tuple[Floats, Floats]:
        """Return the estimated mean of `y_true` over the whole set, and its variance."""
        true, predicted = y_true - y_true.mean(axis=0), y_pred - y_pred.mean(axis=0)
        covariance, spread = (true * predicted).sum(axis=0), (predicted**2).sum(axis=0)
        slope = np.clip((covariance + _SLOPE_PRIOR) / (spread + _SLOPE_PRIOR), *_SLOPE_BOUNDS)
        mistakes = ((true - slope * predicted) ** 2).sum(axis=0) + _UNSEEN_MISTAKES
        variance = mistakes / (count - 2) * (1 / count - 1 / population)
        variance += slope**2 * y_pred.var(axis=0) * (1 / estimate.sampled - 1 / population)
        return y_true.mean(axis=0) + slope * (mean_predicted - y_pred.mean(axis=0)), variance

    def end(y_true: Mask, z: float) -> Floats:
        mean, variance = corrected(y_true.astype(np.float64))
        return mean + z * np.sqrt(variance)

    # The labelled rows themselves are known for certain, so a fully labelled set has no interval.
    certain = possible & (possible.sum(axis=1, keepdims=True) == 1)
    least, most = certain.sum(axis=0) / population, 1 - (~possible).sum(axis=0) / population
    share, variance = corrected(guessed)
    share = np.clip(share, least, most)
    share = np.where(share < NEGLIGIBLE_SHARE, least, share)
    share /= share.sum()
    low = np.minimum(np.maximum(end(certain, -Z), least), share) * certain.any(axis=0)
    high = np.maximum(np.minimum(end(possible, Z), most), share)
    return Intervals(share, low, high, np.sqrt(variance + share * (1 - share) / population))
