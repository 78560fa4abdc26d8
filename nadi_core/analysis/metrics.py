"""Precision, recall, F1, accuracy and calibration.

Every F1 is computed from `IndicatorMatrices`, whether a row has one gold label or several. A row is
scored at the level of its gold label, so KW is right for Gulf. `und` is always wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nadi_core.errors import InputError
from nadi_core.labels import REGIONS, UNDETERMINED, LabelSpace, describe, is_right, region_of
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask, Strings

Codes = Sequence[str] | Strings
Interval = tuple[float, float]

RESAMPLES = 1000
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class LabelFigures:
    """One label's scores. `rows` is the number of rows that have it as a gold label."""

    code: str
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class IndicatorMatrices:
    """Gold labels and predictions as boolean arrays of shape (n_rows, n_labels)."""

    labels: LabelSpace
    y_true: Mask
    y_pred: Mask
    # The number of real rows that each row stands for, if that is not 1.
    weights: Ints | None = None
    # A label with no gold row is left out of the mean, except in NADI 2024's metric, where it is 0.
    average_every_label: bool = False

    def take(self, rows: Ints | Mask) -> "IndicatorMatrices":
        """Return the rows at these positions, or under this mask."""
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, y_true=self.y_true[rows], y_pred=self.y_pred[rows], weights=weights)

    @cached_property
    def _counts(self) -> tuple[Ints, Ints, Ints]:
        """Each label's true positives, gold rows and predicted rows."""
        hits, n_true, n_pred = (
            matrix.sum(axis=0) if self.weights is None else self.weights @ matrix
            for matrix in (self.y_true & self.y_pred, self.y_true, self.y_pred)
        )
        return hits, n_true, n_pred

    @property
    def per_label(self) -> list[LabelFigures]:
        hits, n_true, n_pred = self._counts
        columns = n_true, hits / n_pred.clip(1), hits / n_true.clip(1), f1(hits, n_true, n_pred)
        rows = zip(self.labels, *(column.tolist() for column in columns), strict=True)
        return [LabelFigures(*row) for row in rows if row[1] or self.average_every_label]

    @property
    def macro_f1(self) -> float:
        return float(_mean_f1(*self._counts, self.average_every_label))

    @cached_property
    def interval(self) -> Interval:
        """The 95% bootstrap interval of `macro_f1`."""
        return central_95(bootstrap_macro_f1(self)[0])


class Scored:
    """The scores of anything that can give its labels and predictions as `IndicatorMatrices`."""

    @cached_property
    def indicators(self) -> IndicatorMatrices:
        raise NotImplementedError

    @property
    def macro_f1(self) -> float:
        """The mean F1 of the gold labels, from 0 to 1."""
        return self.indicators.macro_f1

    @property
    def interval(self) -> Interval:
        """The 95% interval of `macro_f1`, from 1,000 seeded resamples of the rows."""
        return self.indicators.interval

    @property
    def per_label(self) -> list[LabelFigures]:
        """The precision, recall and F1 of each gold label."""
        return self.indicators.per_label


@dataclass(frozen=True, eq=False)
class Confusion(Scored):
    """A confusion matrix, and the scores that follow from it.

    Attributes:
        labels: Every label that occurs as gold or as a prediction.
        counts: A square array. `counts[gold, predicted]` is a number of rows.

    Example:
        >>> confusion = Confusion.of(gold=["KW", "KW", "BH"], predicted=["KW", "BH", "BH"])
        >>> confusion.count("KW", "BH"), round(confusion.macro_f1, 2)
        (1, 0.67)
    """

    labels: LabelSpace
    counts: Ints

    @classmethod
    def of(cls, gold: Codes, predicted: Codes) -> "Confusion":
        """Count the rows, given one gold code and one predicted code for each.

        Raises:
            InputError: There are no rows, or the two differ in length.
        """
        labels, columns = encode(gold, at_gold_level(gold, predicted))
        return cls.of_columns(labels, *columns)

    @classmethod
    def of_columns(cls, labels: LabelSpace, gold: Ints, predicted: Ints) -> "Confusion":
        """Count the rows, given each one's gold and predicted label as a position in `labels`."""
        size = len(labels)
        counts = np.bincount(gold * size + predicted, minlength=size**2)
        return cls(labels, counts.reshape(size, size))

    @cached_property
    def indicators(self) -> IndicatorMatrices:
        """One weighted row for each filled cell of the matrix."""
        gold, predicted = np.nonzero(self.counts)
        classes = np.unique(gold)
        return IndicatorMatrices(
            LabelSpace(tuple(self.gold_labels)),
            y_true=gold[:, None] == classes,
            y_pred=predicted[:, None] == classes,
            weights=self.counts[gold, predicted],
        )

    @property
    def rows(self) -> int:
        return int(self.counts.sum())

    @property
    def gold_labels(self) -> list[str]:
        return [code for code, row in zip(self.labels, self.counts, strict=True) if row.any()]

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.rows)

    @property
    def scorer_macro_f1(self) -> float:
        """Macro-F1 as NADI's scorer has it: a label that is only predicted counts too, as 0."""
        occurring = self.counts.any(axis=0) | self.counts.any(axis=1)
        return float(sum(label.f1 for label in self.per_label) / occurring.sum())

    def count(self, gold: str, predicted: str) -> int:
        """Return the number of rows in one cell, or 0 if either label does not occur."""
        row, column = self.labels.columns([gold, predicted])
        return int(self.counts[row, column]) if min(row, column) >= 0 else 0

    def to_dict(self) -> dict[str, dict[str, int]]:
        """Return `{gold: {predicted: count}}`, without the empty cells."""
        return {
            gold: {code: n for code, n in zip(self.labels, row, strict=True) if n}
            for gold, row in zip(self.labels, self.counts.tolist(), strict=True)
            if any(row)
        }


def at_gold_level(gold: Codes, predicted: Codes) -> Strings:
    """Rename each prediction to the level of the gold labels: KW is Gulf if they are regions."""
    labels, (gold_columns, predicted_columns) = encode(gold, predicted)
    classes = {labels.codes[column] for column in np.unique(gold_columns)}

    def renamed(wanted: str, code: str) -> str:
        if is_right(code, wanted):
            return wanted
        # A wrong answer counts against the precision of a gold class, if it lies in one.
        region = region_of(code)
        elsewhere = region in REGIONS and region != region_of(wanted)
        levels = [code, describe(code).country or code, region if elsewhere else code]
        levels = levels[::-1] if wanted in REGIONS else levels
        return next((level for level in levels if level in classes), code)

    table = np.array([[renamed(wanted, code) for code in labels] for wanted in labels])
    return np.asarray(table[gold_columns, predicted_columns])


def macro_f1(gold: Codes | Ints, predicted: Codes | Ints) -> float:
    """Return the mean F1 of the gold classes, given label codes or class numbers."""
    _require_same_length(gold, predicted)
    both = np.array([gold, predicted])
    if both.dtype.kind in "UO":
        return Confusion.of(*both).macro_f1
    # The search for an ensemble calls this many thousands of times, so it builds no matrices.
    y_true, y_pred = both - both.min()
    hits, n_true, n_pred = (
        np.bincount(classes, minlength=np.ptp(both) + 1)
        for classes in (y_true[y_true == y_pred], y_true, y_pred)
    )
    return float(_mean_f1(hits, n_true, n_pred))


def accuracy(gold: Codes, predicted: Codes) -> float:
    """Return the share of the rows whose prediction is the gold label, or lies in it."""
    return Confusion.of(gold, predicted).accuracy


def f1(hits: Ints | Floats, n_true: Ints | Floats, n_pred: Ints | Floats) -> Floats:
    """Return F1 from counts of true positives, gold rows and predicted rows; 0 if all are 0."""
    return np.asarray(2 * hits / np.maximum(n_true + n_pred, 1))


def format_score(score: float, sign: str = "") -> str:
    """Format a score from 0 to 1 as one out of 100, such as `60.6`. A `sign` of "+" is shown."""
    return f"{score * 100:{sign}z.1f}"


def confidence_at_gold_level(scores: Scores, gold: Codes) -> Floats:
    """Return the probability of each row's answer, or 0 for `und`.

    Where the gold label is a region, it is the probability of the answer's whole region.
    """
    _require_same_length(gold, scores.predicted)
    labels, confidence = scores.labels, scores.confidence.astype(np.float64)
    by_region = np.isin(gold, REGIONS)
    by_country = ~by_region & (labels.columns(gold) < 0) & labels.right_for(gold).any(axis=1)
    for rows, groups in (
        (by_region, [region_of(code) for code in labels]),
        (by_country, [describe(code).country or code for code in labels]),
    ):
        together = np.array(groups)[scores.best[rows], None] == np.array(groups)
        confidence[rows] = (scores.probabilities[rows] * together).sum(axis=1)
    return confidence.clip(max=1)


def confidence_and_correct(scores: Scores, gold: Codes) -> tuple[Floats, Mask]:
    """Return, for the answered rows alone, the confidence of the answer and whether it is right."""
    confidence = confidence_at_gold_level(scores, gold)
    correct = scores.labels.right_for(gold)[np.arange(len(scores)), scores.best]
    return confidence[scores.answered], correct[scores.answered]


def calibration_error(scores: Scores, gold: Codes) -> float:
    """Return the mean gap between confidence and accuracy, in ten equal bins of answered rows."""
    confidence, correct = confidence_and_correct(scores, gold)
    gaps = np.bincount(confidence_bins(confidence), correct - confidence)
    return float(np.abs(gaps).sum() / max(len(correct), 1))


def confidence_bins(confidence: Floats) -> Ints:
    """Return each value's bin, from 0 to 9. A bin holds its lower edge, and the last holds 1."""
    return np.digitize(confidence, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS)


def encode(*columns: Codes) -> tuple[LabelSpace, Ints]:
    """Turn columns of label codes into numbers.

    Returns:
        The labels that occur, ordered by region with `und` last, and an array of shape
        (n_columns, n_rows) with each code's position among them.
    """
    _require_same_length(*columns)
    lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
    present = set().union(*lists)
    labels = LabelSpace((*LabelSpace.of(present - {UNDETERMINED}), *present & {UNDETERMINED}))
    number = {code: column for column, code in enumerate(labels)}.__getitem__
    return labels, np.array([np.fromiter(map(number, codes), np.intp) for codes in lists])


def bootstrap_macro_f1(*systems: IndicatorMatrices) -> Floats:
    """Score systems of the same gold rows on the same seeded resamples of those rows.

    Equal rows are interchangeable, so only the number of each kind of row is drawn, and the cost
    does not grow with the size of the set. The result has the shape (n_systems, RESAMPLES).
    """
    first = systems[0]
    packed = np.packbits(np.hstack([first.y_true, *(each.y_pred for each in systems)]), axis=1)
    whole_rows = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, examples, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
    counts = np.bincount(kinds, first.weights)
    total = int(counts.sum())
    draws = np.random.default_rng(0).multinomial(total, counts / total, RESAMPLES).astype(float)
    y_true, every_label = first.y_true[examples], first.average_every_label
    return np.array(
        [
            _mean_f1(draws @ (y_true & y_pred), draws @ y_true, draws @ y_pred, every_label)
            for y_pred in (each.y_pred[examples] for each in systems)
        ]
    )


def central_95(draws: Floats) -> Interval:
    """Return the range that holds the middle 95% of `draws`."""
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def wilson_interval(share: float, rows: int) -> Interval:
    """Return Wilson's 95% interval of a share that was seen in this many rows."""
    spread = 1.96**2 / rows
    half = (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    low, high = ((share + spread / 2 + sign * half) / (1 + spread) for sign in (-1, 1))
    return max(low, 0.0), min(high, 1.0)


def _mean_f1(
    hits: Ints | Floats, n_true: Ints | Floats, n_pred: Ints | Floats, every_label: bool = False
) -> Floats:
    """Average F1 over the last axis: over all labels, or over those that have gold rows."""
    averaged = n_true.shape[-1] if every_label else (n_true > 0).sum(axis=-1)
    return np.asarray(f1(hits, n_true, n_pred).sum(axis=-1) / averaged)


def _require_same_length(gold: Codes | Ints, *others: Codes | Ints) -> None:
    if not len(gold):
        raise InputError("There are no rows to score.")
    for other in others:
        if len(other) != len(gold):
            raise InputError(f"There are {len(gold):,} labels but {len(other):,} predictions.")
