"""Sentences that may each be valid in several dialects, as in NADI 2024 and MLADI."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import (
    Interval,
    LabelFigures,
    central_95,
    f1,
    label_figures,
    resample,
)
from nadi_core.analysis.submissions import SUBMISSION_ORDER, Submission, country_probabilities
from nadi_core.corpus import Corpus
from nadi_core.data.columns import Columns
from nadi_core.data.reading import corpus_of
from nadi_core.data.table import Table, open_table
from nadi_core.ensemble.calibration import FOLDS, assign_folds
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL, LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.support.arrow import cell_texts
from nadi_core.support.limits import Limits

VALID_MARKS = ("y", "yes", "1", "1.0", "true")
INVALID_MARKS = ("n", "no", "0", "0.0", "false")
# A country with fewer valid, or fewer invalid, sentences than this takes the common threshold.
_ROWS_FOR_OWN_THRESHOLD = 30
_THRESHOLDS_TRIED = np.geomspace(0.9, 0.001, 60)


@dataclass(frozen=True, eq=False)
class MultiLabelCorpus:
    """`valid` and `judged` are rows by `labels`. What was not judged counts in no figure."""

    corpus: Corpus
    labels: LabelSpace
    valid: Mask
    judged: Mask

    def only(self, labels: LabelSpace) -> "MultiLabelCorpus":
        """The same rows, with the marks of `labels` alone."""
        kept = LabelSpace(tuple(code for code in self.labels if code in labels))
        if not len(kept):
            raise InputError(f"{self.corpus.name} is labelled for {', '.join(self.labels)} only.")
        columns = self.labels.columns(kept)
        return MultiLabelCorpus(self.corpus, kept, self.valid[:, columns], self.judged[:, columns])


def read_gold(
    path: Path,
    *,
    labels: LabelSpace = EVERY_LABEL,
    columns: Columns | None = None,
    limits: Limits | None = None,
    name: str | None = None,
) -> Corpus | MultiLabelCorpus:
    """A file with one label a row, as `read_corpus` reads it, or with a column for each country."""
    gold: Corpus | MultiLabelCorpus
    with open_table(path, columns or Columns(), limits) as table:
        if table.header.country_columns and not table.header.find("label", table.columns.label):
            gold = _read_marks(table, name or table.name)
        else:
            gold = corpus_of(table, gold="required", labels=labels, name=name)
    table.log_notes()
    return gold


def _read_marks(table: Table, name: str) -> MultiLabelCorpus:
    header, text, whole = table.header, table.text_column, table.whole()
    labels = LabelSpace.of(header.country_columns)
    names = [header.country_columns[code] for code in labels]
    cells = np.array([cell_texts(whole.rows[column]) for column in names], str).T
    grid = np.strings.lower(np.strings.strip(cells))
    for row, column in np.argwhere(~np.isin(grid, ["", *VALID_MARKS, *INVALID_MARKS])).tolist():
        problem = f"{names[column]} is {cells.item(row, column)!r}, not y or n."
        raise table.error_at(whole.lines[row], problem)
    valid, judged = np.isin(grid, VALID_MARKS), grid != ""
    if (valid == judged).all() and not judged.all():
        raise InputError(
            f"{name} marks no sentence as invalid. A blank means not judged: write n or 0 for no."
        )
    ids, texts = table.ids(whole, header.find("id", table.columns.id)), cell_texts(whole.rows[text])
    gold = MultiLabelCorpus(Corpus(ids, tuple(texts), name=name), labels, valid, judged)
    return gold.only(LabelSpace.of(np.array(labels.codes)[judged.any(axis=0)]))


@dataclass(frozen=True, eq=False)
class MultiLabelEvaluation:
    """A system's marks beside the gold ones. Masks are rows by `gold.labels`.

    `macro_f1` is NADI 2024's metric: the mean of the labelled countries' binary F1.
    """

    gold: MultiLabelCorpus
    scores: Scores
    marked: Mask
    name: str = "predictions"
    # As in `Evaluation`, for a file of predictions.
    source: str | None = None
    column: str | None = None

    @classmethod
    def of(
        cls,
        gold: MultiLabelCorpus,
        scores: Scores,
        plausible: Mask,
        name: str = "predictions",
        thresholds: Floats | None = None,
    ) -> "MultiLabelEvaluation":
        """The marks that a `Submission` of these scores would have."""
        submission = Submission("nadi2024", thresholds)
        submission.add(scores, plausible)
        columns = SUBMISSION_ORDER.columns(gold.labels)
        others = plausible @ scores.labels.right_for(gold.labels).T
        marked = np.where(columns >= 0, submission.marks()[:, columns], others)
        return cls(gold, scores, marked, name)

    def __len__(self) -> int:
        return len(self.marked)

    @property
    def valid(self) -> Mask:
        return self.gold.valid

    @cached_property
    def claimed(self) -> Mask:
        """The marks that can be checked."""
        return self.marked & self.gold.judged

    @property
    def missed(self) -> Mask:
        return self.valid & ~self.marked

    @property
    def overclaimed(self) -> Mask:
        return self.claimed & ~self.valid

    @property
    def correct(self) -> Mask:
        """The rows with every mark right."""
        return np.asarray((self.claimed == self.valid).all(axis=1))

    @cached_property
    def _tally(self) -> Mask:
        return np.stack([self.claimed & self.valid, self.valid, self.claimed], axis=1)

    @cached_property
    def per_label(self) -> list[LabelFigures]:
        return label_figures(self.gold.labels, *self._tally.sum(axis=0))

    @property
    def macro_f1(self) -> float:
        return float(np.mean([label.f1 for label in self.per_label]))

    @property
    def precision(self) -> float:
        return float(np.mean([label.precision for label in self.per_label]))

    @property
    def recall(self) -> float:
        return float(np.mean([label.recall for label in self.per_label]))

    @property
    def accuracy(self) -> float:
        """The share of the judged marks that are right."""
        return float((self.marked == self.valid)[self.gold.judged].mean())

    @cached_property
    def interval(self) -> Interval:
        """The 95% bootstrap interval of `macro_f1`."""
        kinds, counts = np.unique(self._tally.reshape(len(self), -1), axis=0, return_counts=True)
        drawn = resample(counts) @ kinds.astype(np.float64)
        return central_95(f1(*np.split(drawn, 3, axis=1)).mean(axis=1))

    @property
    def sizes(self) -> Ints:
        """`sizes[valid, predicted]`: the rows with so many valid and so many marked countries."""
        counts = np.zeros((len(self.gold.labels) + 1,) * 2, np.intp)
        np.add.at(counts, (self.valid.sum(axis=1), self.claimed.sum(axis=1)), 1)
        return counts

    @property
    def can_fit_thresholds(self) -> bool:
        """Whether there are probabilities, enough rows, and a country that a submission has."""
        probabilities = self.scores.probabilities
        graded = ((probabilities > 0) & (probabilities < self.scores.confidence[:, None])).any()
        in_task = set(self.gold.labels) & set(SUBMISSION_ORDER)
        return bool(graded and in_task and len(self) >= 2 * FOLDS)

    def to_dict(self) -> dict[str, Any]:
        """`confusion` counts the rows that are valid in one country and marked as another."""
        labels, together = self.gold.labels, self.valid.T.astype(np.intp) @ self.marked
        return {
            "metric": "nadi2024",
            "rows": len(self),
            "macro_f1": self.macro_f1,
            "macro_f1_interval": list(self.interval),
            "accuracy": self.accuracy,
            "precision": self.precision,
            "recall": self.recall,
            "mean_valid": float(self.valid.sum(axis=1).mean()),
            "mean_predicted": float(self.claimed.sum(axis=1).mean()),
            "missed": int(self.missed.sum()),
            "overclaimed": int(self.overclaimed.sum()),
            "per_label": [asdict(label) for label in self.per_label],
            "confusion": {
                code: {other: n for other, n in zip(labels, row, strict=True) if n}
                for code, row in zip(labels, together.tolist(), strict=True)
            },
        }


@dataclass(frozen=True, eq=False)
class Thresholds:
    """The probability from which each country is marked, in `SUBMISSION_ORDER`."""

    values: Floats
    # Macro-F1 on the dev file, with each row marked by thresholds fitted without it.
    cross_validated: float
    dev: str

    @property
    def by_country(self) -> dict[str, float]:
        return dict(zip(SUBMISSION_ORDER, self.values.tolist(), strict=True))


def fit_thresholds(gold: MultiLabelCorpus, scores: Scores) -> Thresholds:
    """The thresholds with the best macro-F1 on `gold`, given the `scores` of its rows.

    All countries share one, but for those with enough marks of both kinds to fit their own.
    """
    if len(scores) < 2 * FOLDS:
        name = gold.corpus.name
        raise InputError(f"Thresholds need {2 * FOLDS} sentences, and {name} has {len(scores)}.")
    gold = gold.only(SUBMISSION_ORDER)
    columns = SUBMISSION_ORDER.columns(gold.labels)
    # What is marked whatever the thresholds: each row's best country.
    best = MultiLabelEvaluation.of(gold, scores, np.zeros(scores.probabilities.shape, bool))
    strength = np.where(best.marked, 1, country_probabilities(scores)[:, columns])
    claimed = (strength >= _THRESHOLDS_TRIED[:, None, None]) & gold.judged

    def fit(rows: Mask) -> Floats:
        valid, tried = gold.valid[rows], claimed[:, rows]
        gains = f1((tried & valid).sum(axis=1), valid.sum(axis=0), tried.sum(axis=1))
        rarer = np.minimum(valid.sum(axis=0), (gold.judged[rows] & ~valid).sum(axis=0))
        chosen = np.full(len(SUBMISSION_ORDER), gains.mean(axis=1).argmax())
        enough = rarer >= _ROWS_FOR_OWN_THRESHOLD
        chosen[columns[enough]] = gains.argmax(axis=0)[enough]
        return np.asarray(_THRESHOLDS_TRIED[chosen])

    folds = assign_folds(len(scores))
    unseen = np.array([fit(folds != fold)[columns] for fold in range(FOLDS)])[folds]
    cross_validated = replace(best, marked=strength >= unseen).macro_f1
    return Thresholds(fit(np.ones(len(scores), bool)), cross_validated, gold.corpus.name)


def thresholds_for(model: Model, dev: Path) -> Thresholds:
    """Thresholds for `model`, fitted on the multi-label file `dev`."""
    gold = read_gold(dev)
    if not isinstance(gold, MultiLabelCorpus):
        raise InputError(
            f"Thresholds are fitted on a file with a column of y or n for each country, "
            f"and {gold.name} has one label a row."
        )
    return fit_thresholds(gold, model.scores(gold.corpus.texts))
