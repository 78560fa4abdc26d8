"""One system's answers beside the gold labels: what the rest of the analysis starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from nadi_core.analysis.metrics import Confusion, confusion_counts, encode
from nadi_core.arrays import Ints, Mask, Strings
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.model.prediction import Votes
from nadi_core.scores import Scores
from nadi_core.text import normalise_all

# Every system on one corpus shares the work.
_NORMALISED: WeakKeyDictionary[Corpus, list[str]] = WeakKeyDictionary()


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

    @property
    def predicted(self) -> Strings:
        return self.scores.predicted

    @cached_property
    def correct(self) -> Mask:
        return np.asarray(self.gold == self.predicted)

    @cached_property
    def encoded(self) -> tuple[LabelSpace, Ints]:
        """The labels that occur, and the gold and the predicted ones as its column numbers."""
        return encode(self.gold, self.predicted)

    @cached_property
    def confusion(self) -> Confusion:
        labels, (gold, predicted) = self.encoded
        return Confusion(labels, confusion_counts(gold, predicted, len(labels)))

    @cached_property
    def has_probabilities(self) -> bool:
        """False for bare labels, whose confidence says nothing."""
        return bool(np.any(self.scores.confidence[self.scores.answered] < 1))

    @cached_property
    def gold_is_plausible(self) -> Mask | None:
        if self.plausible is None:
            return None
        columns = self.scores.labels.columns(self.corpus.require_gold())
        return np.asarray(self.plausible[np.arange(len(self)), columns] & (columns >= 0))

    @property
    def normalised(self) -> list[str]:
        if self.corpus not in _NORMALISED:
            _NORMALISED[self.corpus] = normalise_all(self.corpus.texts)
        return _NORMALISED[self.corpus]

    def member(self, name: str) -> "Evaluation":
        """The same rows as one member answers them."""
        if name not in self.members:
            raise InputError(f"{self.name} has no member {name!r}.")
        return replace(self, scores=self.members[name], name=name, plausible=None)

    def take(self, rows: Ints | Mask) -> "Evaluation":
        """The rows at these positions, or under this mask."""
        masks = (self.plausible, self.seen, self.tuned_on)
        return Evaluation(
            self.corpus.take(rows),
            self.scores.take(rows),
            self.name,
            {name: scores.take(rows) for name, scores in self.members.items()},
            *(None if mask is None else mask[rows] for mask in masks),
        )

    def only(self, labels: LabelSpace) -> "Evaluation":
        """The rows whose gold label is one of `labels`."""
        return self.take(labels.columns(self.corpus.require_gold()) >= 0)
