"""How good predictions are. `und` is a prediction like any other, and always a wrong one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nadi_core.arrays import Floats, Ints, Strings
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, LabelSpace
from nadi_core.scores import Scores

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
        labels, (gold_columns, predicted_columns) = encode(gold, predicted)
        return cls(labels, confusion_counts(gold_columns, predicted_columns, len(labels)))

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
        return float(mean_f1(self.counts))

    @property
    def scorer_macro_f1(self) -> float:
        """Macro-F1 as NADI's scorer has it: a label that is only predicted counts too, as 0."""
        occurs = self.counts.any(axis=0) | self.counts.any(axis=1)
        return float(_f1(self.counts)[occurs].mean())

    @cached_property
    def interval(self) -> Interval:
        """The 95% bootstrap interval of `macro_f1`."""
        cells = np.flatnonzero(self.counts)
        draws = np.zeros((RESAMPLES, self.counts.size), np.int32)
        draws[:, cells] = resample(self.counts.flat[cells])
        return central_95(mean_f1(draws.reshape(-1, *self.counts.shape)))

    @property
    def per_label(self) -> list[LabelFigures]:
        """The figures of each gold label."""
        hits, rows = np.diag(self.counts), self.counts.sum(axis=1)
        precision, recall = hits / np.maximum(self.counts.sum(axis=0), 1), hits / rows.clip(1)
        columns = (column.tolist() for column in (rows, precision, recall, _f1(self.counts)))
        figures = [LabelFigures(*row) for row in zip(self.labels, *columns, strict=True)]
        return [label for label in figures if label.rows]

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


def macro_f1(gold: Codes | Ints, predicted: Codes | Ints) -> float:
    """Macro-F1 over the gold classes, from label codes or from column numbers."""
    _require_same_length(gold, predicted)
    present, columns = np.unique(np.array([gold, predicted]), return_inverse=True)
    return float(mean_f1(confusion_counts(columns[0], columns[1], len(present))))


def accuracy(gold: Codes | Ints, predicted: Codes | Ints) -> float:
    _require_same_length(gold, predicted)
    return float(np.mean(np.asarray(gold) == np.asarray(predicted)))


def points(share: float, sign: str = "") -> str:
    """A score out of 100. A `sign` of "+" marks a change."""
    return f"{share * 100:{sign}z.1f}"


def calibration_error(scores: Scores, gold: Codes) -> float:
    """The mean gap between confidence and accuracy, in ten equal bins of the answered rows."""
    _require_same_length(gold, scores.predicted)
    confidence = scores.confidence[scores.answered]
    gaps = (scores.predicted == np.asarray(gold))[scores.answered] - confidence
    return float(np.abs(np.bincount(confidence_bins(confidence), gaps)).sum() / max(len(gaps), 1))


def confidence_bins(confidence: Floats) -> Ints:
    return np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)


def encode(*columns: Codes) -> tuple[LabelSpace, Ints]:
    """The labels that occur, by region with `und` last, and each list as column numbers."""
    _require_same_length(*columns)
    lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns]
    present = set().union(*lists)
    labels = LabelSpace((*LabelSpace.of(present - {UNDETERMINED}), *present & {UNDETERMINED}))
    number = {code: column for column, code in enumerate(labels)}.__getitem__
    return labels, np.array([np.fromiter(map(number, codes), np.intp) for codes in lists])


def confusion_counts(gold: Ints, predicted: Ints, size: int) -> Ints:
    """Gold by predicted, from column numbers."""
    return np.bincount(gold * size + predicted, minlength=size * size).reshape(size, size)


def mean_f1(counts: Ints | Floats) -> Floats:
    """Macro-F1 over the gold classes, of one confusion matrix or a stack of them."""
    return np.asarray(_f1(counts).sum(axis=-1) / counts.any(axis=-1).sum(axis=-1))


def resample(counts: Ints) -> Ints:
    """Seeded bootstrap draws of rows, as draws by kinds of row, given each kind's count.

    Rows of one kind are interchangeable, so the cost does not grow with their number.
    """
    return np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), RESAMPLES)


def central_95(draws: Floats) -> Interval:
    low, high = np.percentile(draws, [2.5, 97.5])
    return float(low), float(high)


def _f1(counts: Ints | Floats) -> Floats:
    hits = np.diagonal(counts, axis1=-2, axis2=-1)
    return np.asarray(2 * hits / np.maximum(counts.sum(axis=-1) + counts.sum(axis=-2), 1))


def _require_same_length(gold: Codes | Ints, *others: Codes | Ints) -> None:
    if not len(gold):
        raise InputError("There are no rows to score.")
    for other in others:
        if len(other) != len(gold):
            raise InputError(f"There are {len(gold):,} labels but {len(other):,} predictions.")
