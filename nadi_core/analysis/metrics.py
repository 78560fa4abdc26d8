"""How good predictions are, from one gold code and one predicted code for each row.

A row is scored at its gold label's level, so KW is right for Gulf. `und` is always wrong.
"""

from collections.abc import Sequence
from dataclasses import dataclass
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
    code: str
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, eq=False)
class Confusion:
    """`counts[gold, predicted]`, square, over labels that include every gold and predicted one."""

    labels: LabelSpace
    counts: Ints

    @classmethod
    def of(cls, gold: Codes, predicted: Codes) -> "Confusion":
        labels, columns = encode(gold, at_gold_level(gold, predicted))
        return cls.of_columns(labels, *columns)

    @classmethod
    def of_columns(cls, labels: LabelSpace, gold: Ints, predicted: Ints) -> "Confusion":
        """From each row's gold and predicted column of `labels`."""
        size = len(labels)
        return cls(
            labels, np.bincount(gold * size + predicted, minlength=size**2).reshape(size, -1)
        )

    @property
    def _totals(self) -> tuple[Ints, Ints, Ints]:
        return np.diag(self.counts), self.counts.sum(axis=1), self.counts.sum(axis=0)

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
    def macro_f1(self) -> float:
        """The mean F1 of the labels that occur as gold."""
        return float(_mean_f1(*self._totals))

    @property
    def scorer_macro_f1(self) -> float:
        """Macro-F1 as NADI's scorer has it: a label that is only predicted counts too, as 0."""
        occurs = self.counts.any(axis=0) | self.counts.any(axis=1)
        return float(f1(*self._totals)[occurs].mean())

    @cached_property
    def interval(self) -> Interval:
        """The 95% bootstrap interval of `macro_f1`."""
        gold, predicted = np.nonzero(self.counts)
        return central_95(drawn_macro_f1(resample(self.counts[gold, predicted]), gold, predicted))

    @property
    def per_label(self) -> list[LabelFigures]:
        """The figures of each gold label."""
        return [label for label in label_figures(self.labels, *self._totals) if label.rows]

    def count(self, gold: str, predicted: str) -> int:
        row, column = self.labels.columns([gold, predicted])
        return int(self.counts[row, column]) if min(row, column) >= 0 else 0

    def to_dict(self) -> dict[str, dict[str, int]]:
        """Gold to predicted to count, without the empty cells."""
        return {
            gold: {code: n for code, n in zip(self.labels, row, strict=True) if n}
            for gold, row in zip(self.labels, self.counts.tolist(), strict=True)
            if any(row)
        }


def at_gold_level(gold: Codes, predicted: Codes) -> Strings:
    """Each prediction as the gold labels would name it: KW is Gulf where they go by region."""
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
    """Macro-F1 over the gold classes, from label codes or from column numbers."""
    _require_same_length(gold, predicted)
    both = np.array([gold, predicted])
    if both.dtype.kind in "UO":
        return Confusion.of(*both).macro_f1
    valid, claimed = both - both.min()
    totals = (
        np.bincount(c, minlength=np.ptp(both) + 1)
        for c in (valid[valid == claimed], valid, claimed)
    )
    return float(_mean_f1(*totals))


def accuracy(gold: Codes, predicted: Codes) -> float:
    return Confusion.of(gold, predicted).accuracy


def f1(hits: Ints | Floats, valid: Ints | Floats, claimed: Ints | Floats) -> Floats:
    """Each label's F1, from its hits, its gold rows and its predicted rows. 0 if it has none."""
    return np.asarray(2 * hits / np.maximum(valid + claimed, 1))


def label_figures(labels: LabelSpace, hits: Ints, valid: Ints, claimed: Ints) -> list[LabelFigures]:
    """Each label's figures, from counts in the order of `labels`, as `f1` takes them."""
    columns = valid, hits / claimed.clip(1), hits / valid.clip(1), f1(hits, valid, claimed)
    return [LabelFigures(*row) for row in zip(labels, *(c.tolist() for c in columns), strict=True)]


def format_score(score: float, sign: str = "") -> str:
    """Format a score from 0 to 1 as one out of 100, such as `60.6`. A `sign` of "+" is shown."""
    return f"{score * 100:{sign}z.1f}"


def confidence_and_correct(scores: Scores, gold: Codes) -> tuple[Floats, Mask]:
    """For the answered rows alone: the confidence in the answer, and whether it is right.

    Where the gold label is a region, the confidence is that of the answer's whole region.
    """
    _require_same_length(gold, scores.predicted)
    best, labels = scores.probabilities.argmax(axis=1), scores.labels
    right = labels.right_for(gold)
    confidence = scores.confidence.copy()
    by_region = np.isin(gold, REGIONS)
    by_country = ~by_region & (labels.columns(gold) < 0) & right.any(axis=1)
    for rows, groups in (
        (by_region, [region_of(code) for code in labels]),
        (by_country, [describe(code).country or code for code in labels]),
    ):
        together = np.array(groups)[best[rows], None] == np.array(groups)
        confidence[rows] = (scores.probabilities[rows] * together).sum(axis=1)
    return confidence[scores.answered], right[np.arange(len(best)), best][scores.answered]


def calibration_error(scores: Scores, gold: Codes) -> float:
    """The mean gap between confidence and accuracy, in ten equal bins of the answered rows."""
    confidence, correct = confidence_and_correct(scores, gold)
    gaps = np.bincount(confidence_bins(confidence), correct - confidence)
    return float(np.abs(gaps).sum() / max(len(correct), 1))


def confidence_bins(confidence: Floats) -> Ints:
    return np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)


def encode(*columns: Codes) -> tuple[LabelSpace, Ints]:
    """The labels that occur, by region with `und` last, and their columns, as lists by rows."""
    _require_same_length(*columns)
    lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
    present = set().union(*lists)
    labels = LabelSpace((*LabelSpace.of(present - {UNDETERMINED}), *present & {UNDETERMINED}))
    number = {code: column for column, code in enumerate(labels)}.__getitem__
    return labels, np.array([np.fromiter(map(number, codes), np.intp) for codes in lists])


def resample(counts: Ints) -> Ints:
    """Seeded bootstrap draws of rows, as draws by kinds of row, given each kind's count.

    Rows of one kind are interchangeable, so the cost does not grow with their number.
    """
    return np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), RESAMPLES)


def drawn_macro_f1(draws: Ints, gold: Ints, predicted: Ints) -> Floats:
    """Macro-F1 in each of `resample`'s draws, given each kind's gold and predicted column."""
    valid, claimed = np.eye(max(gold.max(), predicted.max()) + 1)[[gold, predicted]]
    return _mean_f1(draws @ (valid * claimed), draws @ valid, draws @ claimed)


def central_95(draws: Floats) -> Interval:
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def _mean_f1(hits: Ints | Floats, valid: Ints | Floats, claimed: Ints | Floats) -> Floats:
    """Macro-F1 over the labels that have gold rows, which are the last axis."""
    return np.asarray(f1(hits, valid, claimed).sum(axis=-1) / (valid > 0).sum(axis=-1))


def _require_same_length(gold: Codes | Ints, *others: Codes | Ints) -> None:
    if not len(gold):
        raise InputError("There are no rows to score.")
    for other in others:
        if len(other) != len(gold):
            raise InputError(f"There are {len(gold):,} labels but {len(other):,} predictions.")
