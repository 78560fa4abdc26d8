"""One system's answers beside the gold labels: what the rest of the analysis starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nadi_core.analysis.metrics import Confusion, Interval, LabelFigures, at_gold_level, encode
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.answers import Votes
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.support.arrays import Ints, Mask, Strings


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A labelled corpus and scores for its rows. What only a model can tell is otherwise None."""

    corpus: Corpus
    scores: Scores
    name: str = "predictions"
    members: Mapping[str, Scores] = field(default_factory=dict)
    # Rows by labels: each row's plausible set.
    plausible: Mask | None = None
    # The rows that the model was trained on, and those that it was calibrated on.
    seen: Mask | None = None
    tuned_on: Mask | None = None
    # For a file of predictions, the part of it that was read, and its one column if it is one.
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
        """Run `model` on `corpus`, unless its `votes` are at hand."""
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
    def right(self) -> Mask:
        """Rows by the labels of `scores`: the answers that would be right."""
        return self.scores.labels.right_for(self.gold)

    @property
    def answerable(self) -> Mask:
        """The rows that one of the system's labels is right for."""
        return np.asarray(self.right.any(axis=1))

    @cached_property
    def correct(self) -> Mask:
        return np.asarray(self.gold == self.predicted)

    @cached_property
    def encoded(self) -> tuple[LabelSpace, Ints]:
        """The labels that occur, and the gold and the predicted ones as its columns: (2, rows)."""
        return encode(self.gold, self.predicted)

    @cached_property
    def confusion(self) -> Confusion:
        labels, columns = self.encoded
        return Confusion.of_columns(labels, *columns)

    @property
    def macro_f1(self) -> float:
        return self.confusion.macro_f1

    @property
    def interval(self) -> Interval:
        return self.confusion.interval

    @property
    def accuracy(self) -> float:
        return self.confusion.accuracy

    @property
    def per_label(self) -> list[LabelFigures]:
        return self.confusion.per_label

    @property
    def valid(self) -> Mask:
        """Rows by `corpus.labels`: the gold labels as marks, as a multi-label set has them."""
        return np.asarray(self.gold[:, None] == np.array(self.corpus.labels.codes))

    @property
    def claimed(self) -> Mask:
        """Rows by `corpus.labels`: the answers as marks."""
        return np.asarray(self.predicted[:, None] == np.array(self.corpus.labels.codes))

    @cached_property
    def has_probabilities(self) -> bool:
        """False for bare labels, whose confidence says nothing."""
        return bool(np.any(self.scores.confidence[self.scores.answered] < 1))

    @cached_property
    def gold_is_plausible(self) -> Mask | None:
        return None if self.plausible is None else np.asarray((self.plausible & self.right).any(1))

    def confusion_of(self, rows: Mask) -> Confusion | None:
        """The confusion of the rows under this mask; None if there are none."""
        labels, columns = self.encoded
        return Confusion.of_columns(labels, *columns[:, rows]) if rows.any() else None

    def member(self, name: str) -> "Evaluation":
        """The same rows as one member answers them."""
        if name not in self.members:
            raise InputError(f"{self.name} has no member {name!r}.")
        return replace(self, scores=self.members[name], name=name, plausible=None)

    def take(self, rows: Ints | Mask) -> "Evaluation":
        """The rows at these positions, or under this mask."""
        return replace(
            self,
            corpus=self.corpus.take(rows),
            scores=self.scores.take(rows),
            members={name: scores.take(rows) for name, scores in self.members.items()},
            plausible=None if self.plausible is None else self.plausible[rows],
            seen=None if self.seen is None else self.seen[rows],
            tuned_on=None if self.tuned_on is None else self.tuned_on[rows],
        )

    def among(self, labels: LabelSpace) -> "Evaluation":
        """The same rows, answered with `labels` alone.

        A bare label outside them has no runner-up to give way to, and stays as it is.
        """
        kept = LabelSpace(tuple(code for code in self.scores.labels if code in labels))
        if not self.has_probabilities or len(kept) in (0, len(self.scores.labels)):
            return self
        members = {name: scores.restrict(kept) for name, scores in self.members.items()}
        return replace(self, scores=self.scores.restrict(kept), members=members, plausible=None)
