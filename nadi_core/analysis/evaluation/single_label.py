"""One system's answers beside the gold labels, which is what all other analysis starts from.

A system has one set of answers and one score, whatever it is compared with. Only the user's own
choice of labels (`rows_labelled`, `restrict_model` and `Evaluation.only`) changes either.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nadi_core.analysis.metrics import (
    Confusion,
    IndicatorMatrices,
    Scored,
    at_gold_level,
    confidence_at_gold_level,
    encode,
)
from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace, is_right
from nadi_core.model.answers import Votes
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask, Strings


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Scored):
    """A labelled corpus and one system's scores for its rows.

    It has `macro_f1`, `interval`, `accuracy`, `per_label` and `confusion`. A row whose gold label
    the system lacks, or that it answers `und`, is an error.

    Args:
        corpus: The texts and their gold labels.
        scores: The system's probabilities, with a row for each row of `corpus`.
        name: What tables and reports call the system.

    Raises:
        InputError: The corpus has no labels or no rows, or not as many rows as `scores`.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "MA"])
        >>> Evaluation.of(nadi_core.load(), corpus).macro_f1
        1.0
    """

    corpus: Corpus
    scores: Scores
    name: str = "predictions"
    # What only a model can tell: its members' scores, each row's plausible labels, and the rows
    # that it was trained on and calibrated on.
    members: Mapping[str, Scores] = field(default_factory=dict)
    plausible: Mask | None = None
    seen: Mask | None = None
    tuned_on: Mask | None = None
    # For a file of predictions: in words, what was read, and its column if that was only one.
    source: str | None = None
    column: str | None = None

    def __post_init__(self) -> None:
        if len(self.corpus.require_gold()) != len(self.scores):
            raise InputError(
                f"{self.corpus.name} has {len(self.corpus):,} rows, "
                f"but {self.name} has {len(self.scores):,} predictions."
            )
        if not len(self):
            raise InputError(f"{self.corpus.name} has no rows to score.")

    @classmethod
    def of(cls, model: Model, corpus: Corpus, votes: Votes | None = None) -> "Evaluation":
        """Run `model` on `corpus`. Pass its `votes` for the corpus if you already have them."""
        votes = votes or model.votes(corpus.texts, corpus.ids)
        return cls(
            corpus,
            votes.ensemble,
            model.name,
            votes.members,
            model.plausible(votes.ensemble),
            model.seen(corpus.texts),
            model.seen(corpus.texts, dev=True),
        )

    def __len__(self) -> int:
        return len(self.corpus)

    def __repr__(self) -> str:
        return f"<Evaluation of {self.name} on {self.corpus.name}, {len(self):,} rows>"

    @property
    def gold(self) -> Strings:
        return self.corpus.gold_array

    @cached_property
    def predicted(self) -> Strings:
        """Each row's answer at its gold label's level: Gulf, where `scores.predicted` has KW."""
        return at_gold_level(self.gold, self.scores.predicted)

    @cached_property
    def confidence(self) -> Floats:
        """The probability of each row's `predicted` label, or 0 for `und`."""
        return confidence_at_gold_level(self.scores, self.gold)

    @cached_property
    def right_labels(self) -> Mask:
        """For each row, which of the system's labels would be a right answer."""
        return self.scores.labels.right_for(self.gold)

    @cached_property
    def correct(self) -> Mask:
        return np.asarray(self.gold == self.predicted)

    @cached_property
    def encoded(self) -> tuple[LabelSpace, Ints]:
        """The gold and the predicted labels as numbers, as `metrics.encode` gives them."""
        return encode(self.gold, self.predicted)

    @cached_property
    def indicators(self) -> IndicatorMatrices:
        labels, (gold, predicted) = self.encoded
        classes = labels.columns(self.corpus.labels)
        y_true, y_pred = gold[:, None] == classes, predicted[:, None] == classes
        return IndicatorMatrices(self.corpus.labels, y_true, y_pred)

    @cached_property
    def confusion(self) -> Confusion:
        labels, columns = self.encoded
        return Confusion.of_columns(labels, *columns)

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @cached_property
    def has_probabilities(self) -> bool:
        """False for a file of bare labels, whose confidence says nothing."""
        return bool(np.any(self.scores.confidence[self.scores.answered] < 1))

    @property
    def unanswerable(self) -> int | None:
        """The number of rows whose gold label the system lacks. Bare labels do not show this."""
        if self.plausible is None and not self.has_probabilities:
            return None
        return int((~self.right_labels.any(axis=1)).sum())

    @cached_property
    def gold_is_plausible(self) -> Mask | None:
        """For each row, whether the model's plausible set holds the gold label."""
        if self.plausible is None:
            return None
        return np.asarray((self.plausible & self.right_labels).any(axis=1))

    def accuracy_of(self, rows: Ints) -> float:
        return float(self.correct[rows].mean())

    def confusion_of(self, rows: Mask) -> Confusion | None:
        """Return the confusion of the rows under this mask, or None if there are none."""
        labels, columns = self.encoded
        return Confusion.of_columns(labels, *columns[:, rows]) if rows.any() else None

    def member(self, name: str) -> "Evaluation":
        """Return the same rows as one member of the model answers them."""
        if name not in self.members:
            raise InputError(f"{self.name} has no member {name!r}.")
        return replace(self, scores=self.members[name], name=name, plausible=None)

    def take(self, rows: Ints | Mask) -> "Evaluation":
        """Return the rows at these positions, or under this mask."""
        return replace(
            self,
            corpus=self.corpus.take(rows),
            scores=self.scores.take(rows),
            members={name: scores.take(rows) for name, scores in self.members.items()},
            plausible=None if self.plausible is None else self.plausible[rows],
            seen=None if self.seen is None else self.seen[rows],
            tuned_on=None if self.tuned_on is None else self.tuned_on[rows],
        )

    def only(self, labels: LabelSpace) -> "Evaluation":
        """Return the rows whose gold label is among `labels`, answered among those labels too.

        A bare label has no runner-up to give way to, and so stays as it is.
        """
        part = self.take(rows_labelled(self.corpus, labels))
        kept = _overlapping(self.scores.labels, labels)
        if not self.has_probabilities or len(kept) in (0, len(self.scores.labels)):
            return part
        members = {name: scores.restrict(kept) for name, scores in part.members.items()}
        return replace(part, scores=part.scores.restrict(kept), members=members, plausible=None)


def rows_labelled(corpus: Corpus, labels: LabelSpace) -> Ints:
    """Return the positions of the rows whose gold label is among `labels`. There must be some."""
    rows = np.flatnonzero(labels.columns(corpus.require_gold()) >= 0)
    if not len(rows):
        raise InputError(Message("none_labelled", corpus=corpus.name, labels=", ".join(labels)))
    return rows


def restrict_model(model: Model, labels: LabelSpace | None) -> Model:
    """Return the model as it answers among `labels`, or unchanged if it has none of them."""
    kept = () if labels is None else _overlapping(model.all_labels, labels).codes
    return model.select(labels=kept) if kept else model


def _overlapping(own: LabelSpace, chosen: LabelSpace) -> LabelSpace:
    """Return those of `own` that are a chosen label, lie in one (CAI in EG), or hold one."""
    return LabelSpace(
        tuple(code for code in own if any(is_right(code, c) or is_right(c, code) for c in chosen))
    )
