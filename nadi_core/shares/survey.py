"""Reading a set of texts once, to learn which dialects it holds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.binary import BinaryClassifiers, ProbabilityDrop
from nadi_core.shares.estimate import MIN_ROWS, Reservoir, ShareEstimate, estimate_shares

# Every binary classifier reads every row, and its mean has settled long before this many.
BINARY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Survey:
    estimate: ShareEstimate
    # Empty unless the binary classifiers were asked for, and had `MIN_ROWS` of two labels to read.
    drops: dict[str, ProbabilityDrop] = field(default_factory=dict)

    @property
    def flagged(self) -> tuple[str, ...]:
        """The dialects that are missing by the binary classifiers."""
        return tuple(code for code, drop in self.drops.items() if drop.flagged)

    def to_dict(self) -> dict[str, Any]:
        means = {code: drop.to_dict() for code, drop in self.drops.items()}
        binary = {"missing": list(self.flagged), "means": means}
        return {**self.estimate.to_dict(), "binary_classifiers": binary if means else None}


def survey(
    model: Model, parts: Iterable[tuple[Sequence[str], Scores]], *, binary: bool = False
) -> Survey:
    """Survey a set that comes as runs of texts, each with the model's scores for it."""
    if not binary:
        return Survey(estimate_shares((scores for _, scores in parts), model.dev_scores))
    classifiers = BinaryClassifiers.of(model)
    labels = LabelSpace.of(set(model.labels) & set(classifiers.model.all_labels))
    sample = Reservoir(BINARY_ROWS, np.zeros(0, object))

    def scores() -> Iterator[Scores]:
        for texts, part in parts:
            # Rows that are `und`, or MSA, are unlike any that the classifiers were trained on.
            sample.add(np.array(texts, object)[np.isin(part.predicted, labels.codes)])
            yield part

    estimate = estimate_shares(scores(), model.dev_scores)
    if len(labels) < 2 or sample.seen < MIN_ROWS:
        return Survey(estimate)
    log_odds = classifiers.log_odds(sample.rows.tolist(), labels)
    return Survey(estimate, classifiers.drops(log_odds, labels))
