"""Sentences that may each be valid in several dialects, as in NADI 2024 and MLADI.

A mark is a yes or a no for one sentence and one country.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import IndicatorMatrices, Scored
from nadi_core.analysis.shared_tasks.submissions import SUBMISSION_ORDER, Submission
from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class MultiLabelCorpus:
    """Sentences, and masks of shape (n_rows, n_labels). A mark that was not judged never counts."""

    corpus: Corpus
    labels: LabelSpace
    y_true: Mask
    judged: Mask

    def only(self, labels: LabelSpace) -> "MultiLabelCorpus":
        """Return the same rows, with the marks of `labels` alone."""
        kept = LabelSpace(tuple(code for code in self.labels if code in labels))
        if not len(kept):
            own = ", ".join(self.labels)
            raise InputError(Message("labelled_only_for", corpus=self.corpus.name, labels=own))
        columns = self.labels.columns(kept)
        return MultiLabelCorpus(self.corpus, kept, self.y_true[:, columns], self.judged[:, columns])


@dataclass(frozen=True, eq=False)
class MultiLabelEvaluation(Scored):
    """A system's marks beside the gold ones. Each mask has a column for each of `gold.labels`.

    `macro_f1` is NADI 2024's metric: the mean of the labelled countries' binary F1.
    """

    gold: MultiLabelCorpus
    scores: Scores
    marked: Mask
    name: str = "predictions"
    # For a file of predictions: in words, what was read, and its column if that was only one.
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
        """Score the marks that a NADI 2024 submission of these scores would have."""
        submission = Submission("nadi2024", thresholds)
        submission.add(scores, plausible)
        columns = SUBMISSION_ORDER.columns(gold.labels)
        outside_task = plausible @ scores.labels.right_for(gold.labels).T
        marked = np.where(columns >= 0, submission.marks()[:, columns], outside_task)
        return cls(gold, scores, marked, name)

    @classmethod
    def of_model(
        cls, model: Model, gold: MultiLabelCorpus, thresholds: Floats | None = None
    ) -> "MultiLabelEvaluation":
        """Score what `model` would submit. A submission lets names count as evidence."""
        model = model.select(use_names=True)
        answers = model.answers(model.votes(gold.corpus.texts, gold.corpus.ids, members=False))
        return cls.of(gold, answers.scores, answers.plausible, model.name, thresholds)

    def __len__(self) -> int:
        return len(self.marked)

    def only(self, labels: LabelSpace) -> "MultiLabelEvaluation":
        """Return the same rows and marks, scored on the countries in `labels` alone."""
        gold = self.gold.only(labels)
        marked = self.marked[:, self.gold.labels.columns(gold.labels)]
        return replace(self, gold=gold, marked=marked)

    @property
    def y_true(self) -> Mask:
        return self.gold.y_true

    @cached_property
    def y_pred(self) -> Mask:
        """The system's marks, without those that nobody judged."""
        return self.marked & self.gold.judged

    @cached_property
    def indicators(self) -> IndicatorMatrices:
        labels = self.gold.labels
        return IndicatorMatrices(labels, self.y_true, self.y_pred, average_every_label=True)

    @property
    def missed(self) -> Mask:
        return self.y_true & ~self.y_pred

    @property
    def overclaimed(self) -> Mask:
        return self.y_pred & ~self.y_true

    @property
    def correct(self) -> Mask:
        """The rows in which every mark is right."""
        return np.asarray((self.y_pred == self.y_true).all(axis=1))

    @property
    def precision(self) -> float:
        return float(np.mean([label.precision for label in self.per_label]))

    @property
    def recall(self) -> float:
        return float(np.mean([label.recall for label in self.per_label]))

    @property
    def accuracy(self) -> float:
        """The share of the judged marks that are right."""
        return self.accuracy_of(np.arange(len(self)))

    def accuracy_of(self, rows: Ints) -> float:
        judged = self.gold.judged[rows]
        right = judged & (self.y_pred[rows] == self.y_true[rows])
        return float(right.sum() / max(judged.sum(), 1))

    @property
    def sizes(self) -> Ints:
        """`sizes[i, j]` counts the rows that are valid in i countries and were given j."""
        counts = np.zeros((len(self.gold.labels) + 1,) * 2, np.intp)
        np.add.at(counts, (self.y_true.sum(axis=1), self.y_pred.sum(axis=1)), 1)
        return counts

    def to_dict(self) -> dict[str, Any]:
        """Return the figures. `confusion` counts rows valid in one country and given another."""
        labels, together = self.gold.labels, self.y_true.T.astype(np.intp) @ self.marked
        return {
            "metric": "nadi2024",
            "rows": len(self),
            "macro_f1": self.macro_f1,
            "macro_f1_interval": list(self.interval),
            "accuracy": self.accuracy,
            "precision": self.precision,
            "recall": self.recall,
            "mean_valid": float(self.y_true.sum(axis=1).mean()),
            "mean_predicted": float(self.y_pred.sum(axis=1).mean()),
            "missed": int(self.missed.sum()),
            "overclaimed": int(self.overclaimed.sum()),
            "per_label": [asdict(label) for label in self.per_label],
            "confusion": {
                code: {other: n for other, n in zip(labels, row, strict=True) if n}
                for code, row in zip(labels, together.tolist(), strict=True)
            },
        }
