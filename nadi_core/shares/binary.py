"""NLP_DI's test for missing dialects (its section 4.2), from one binary classifier a dialect.

A classifier whose dialect is absent is less sure of the rows that it still calls positive. The
paper judges that drop by eye, against dev sets with three dialects removed; here it is a rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from nadi_core.data.messages import Message
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace
from nadi_core.members.base import member_logits
from nadi_core.members.one_vs_rest import OneVsRestMember
from nadi_core.model.model import Model
from nadi_core.model.storage import load_model
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.batches import batches

SHIPPED_CLASSIFIERS = SHIPPED_MODEL.with_name("binary")
# A dialect is flagged when its drop is at least this part of what removing it from dev causes,
# and at least this many standard errors. A false flag costs far more F1 than a missed one.
FLAGGED_DROP = 0.6
FLAGGED_ERRORS = 2

_REMOVED = 3
_SIMULATIONS = 1_000


@dataclass(frozen=True)
class ProbabilityDrop:
    """One classifier's mean probability over the rows that it calls positive."""

    # The mean on the set, and on dev sets that have the classifier's dialect and that lack it.
    target: float
    dev_with: float
    dev_without: float
    # The standard error of the difference between `dev_with` and `target`.
    standard_error: float

    @property
    def size(self) -> float:
        """How far the mean has dropped: 0 is as in dev sets with the dialect, and 1 as without it.

        It is 0 too for a classifier that does not notice its dialect's removal from dev.
        """
        full = self.dev_with - self.dev_without
        return (self.dev_with - self.target) / full if full > 0 else 0.0

    @property
    def flagged(self) -> bool:
        evident = self.dev_with - self.target >= FLAGGED_ERRORS * self.standard_error
        return evident and self.size >= FLAGGED_DROP

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "drop": self.size}


@dataclass(frozen=True, eq=False)
class BinaryClassifiers:
    """The one-vs-rest member `name` of a calibrated model, which keeps its dev log-odds."""

    model: Model
    name: str

    @classmethod
    def of(cls, model: Model) -> "BinaryClassifiers":
        """Return the model's own classifiers, or the shipped ones if it has none."""
        kinds = {model.members[name].kind: name for name in model.member_names}
        if OneVsRestMember.kind in kinds:
            return cls(model, kinds[OneVsRestMember.kind])
        return _shipped_classifiers()

    def log_odds(self, texts: Sequence[str], labels: LabelSpace) -> Floats:
        member = self.model.members[self.name]
        return np.concatenate([member_logits(member, batch, labels) for batch in batches(texts)])

    def drops(self, log_odds: Floats, labels: LabelSpace) -> dict[str, ProbabilityDrop]:
        dev, known = self.model.dev, self.model.all_labels
        if dev is None:
            raise ModelError(Message("binary_no_dev", model=self.model.name))
        dev_log_odds = dev.logits[self.name][:, known.columns(labels)]
        return probability_drops(log_odds, dev_log_odds, labels.columns(known)[dev.gold], labels)


@cache
def _shipped_classifiers() -> BinaryClassifiers:
    model = load_model(SHIPPED_CLASSIFIERS)
    return BinaryClassifiers(model, model.member_names[0])


def positive_means(log_odds: Floats) -> Floats:
    """Return each classifier's mean probability over the rows that it calls positive.

    These are the cells of the paper's Table 2.
    """
    return _means(*(part.sum(axis=0) for part in _positives(log_odds)))


def probability_drops(
    log_odds: Floats, dev_log_odds: Floats, dev_gold: Ints, labels: LabelSpace
) -> dict[str, ProbabilityDrop]:
    """Return each label's drop on a set, against dev sets with random dialects removed.

    Both arrays of log-odds are rows by `labels`, and `dev_gold` has each dev row's column.
    """
    count = len(labels)
    ranks = np.random.default_rng(0).random((_SIMULATIONS, count)).argsort(axis=1)
    kept = ranks >= min(_REMOVED, count // 2)
    by_gold = dev_gold == np.arange(count)[:, None]
    simulated = _means(*(kept @ (by_gold @ part) for part in _positives(dev_log_odds)))

    def average(simulations: Mask) -> list[float]:
        return list(map(float, simulated.mean(axis=0, where=simulations)))

    targets, errors = positive_means(log_odds), _standard_errors(log_odds, dev_log_odds)
    levels = zip(targets.tolist(), average(kept), average(~kept), errors.tolist(), strict=True)
    return {code: ProbabilityDrop(*level) for code, level in zip(labels, levels, strict=True)}


def _standard_errors(log_odds: Floats, dev_log_odds: Floats) -> Floats:
    """Return the standard error of the gap between the sets' means, using the spread on dev."""
    probabilities, called = _positives(dev_log_odds)
    counts = np.maximum([called.sum(axis=0), (log_odds > 0).sum(axis=0)], 1)
    deviations = called * (probabilities - positive_means(dev_log_odds))
    return np.asarray(np.sqrt((deviations**2).sum(axis=0) / counts[0] * (1 / counts).sum(axis=0)))


def _positives(log_odds: Floats) -> tuple[Floats, Floats]:
    """Return the probabilities of the positive rows, with 0 elsewhere, and a 0/1 mask of them."""
    called = (log_odds > 0).astype(np.float64)
    return called / (1 + np.exp(-np.abs(log_odds))), called


def _means(sums: Floats, counts: Floats) -> Floats:
    # With no positive row, a classifier is at the lowest level that it can have.
    return np.where(counts > 0, sums / np.maximum(counts, 1), 0.5)
