"""Which dialects a set holds, by EM and by NLP_DI's binary classifiers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from nadi_core.arrays import Floats
from nadi_core.data.arrow import cell_texts
from nadi_core.data.columns import Columns
from nadi_core.data.stream import FilePath
from nadi_core.data.table import open_table
from nadi_core.ensemble.adaptation import MIN_ROWS, ShareEstimate, estimate_shares
from nadi_core.ensemble.drops import Drop, probability_drops
from nadi_core.ensemble.sampling import Reservoir
from nadi_core.errors import ModelError
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model, batches, member_logits
from nadi_core.model.one_vs_rest import OneVsRestMember
from nadi_core.model.storage import SHIPPED_MODEL, load_model
from nadi_core.scores import Scores

SHIPPED_CLASSIFIERS = SHIPPED_MODEL.with_name("binary")
# Every classifier reads every row, and its mean has settled long before this many.
BINARY_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class BinaryClassifiers:
    """The one-vs-rest member `name` of a calibrated model, which keeps its dev log-odds."""

    model: Model
    name: str
    shipped: bool = False

    @classmethod
    def of(cls, model: Model) -> "BinaryClassifiers":
        """The model's own classifiers, and the shipped ones where it has none."""
        kinds = {model.members[name].kind: name for name in model.member_names}
        if OneVsRestMember.kind in kinds:
            return cls(model, kinds[OneVsRestMember.kind])
        return _shipped_classifiers()

    def log_odds(self, texts: Sequence[str], labels: LabelSpace) -> Floats:
        member = self.model.members[self.name]
        return np.concatenate([member_logits(member, batch, labels) for batch in batches(texts)])

    def drops(self, log_odds: Floats, labels: LabelSpace) -> dict[str, Drop]:
        dev, known = self.model.dev, self.model.all_labels
        if dev is None:
            raise ModelError(f"The binary classifiers of {self.model.name} have no dev set.")
        dev_log_odds = dev.logits[self.name][:, known.columns(labels)]
        return probability_drops(log_odds, dev_log_odds, labels.columns(known)[dev.gold], labels)


@cache
def _shipped_classifiers() -> BinaryClassifiers:
    model = load_model(SHIPPED_CLASSIFIERS)
    return BinaryClassifiers(model, model.member_names[0], shipped=True)


@dataclass(frozen=True, eq=False)
class Survey:
    """`drops` is empty unless the classifiers know two of the labels and had `MIN_ROWS` to read."""

    estimate: ShareEstimate
    drops: dict[str, Drop]
    classifiers: BinaryClassifiers

    @property
    def flagged(self) -> tuple[str, ...]:
        """The dialects that are missing by the paper's method."""
        return tuple(code for code, drop in self.drops.items() if drop.flagged)

    @property
    def ranking(self) -> list[str]:
        """The labels, largest share first."""
        return sorted(self.estimate.shares, key=lambda code: -self.estimate.shares[code])

    def to_dict(self) -> dict[str, Any]:
        means = {code: drop.to_dict() for code, drop in self.drops.items()}
        binary = {"missing": list(self.flagged), "means": means}
        return {**self.estimate.to_dict(), "binary_classifiers": binary if means else None}


def survey(model: Model, parts: Iterable[tuple[Sequence[str], Scores]]) -> Survey:
    """Survey a set that comes as runs of texts, each with the model's scores for it."""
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
        return Survey(estimate, {}, classifiers)
    log_odds = classifiers.log_odds(sample.rows.tolist(), labels)
    return Survey(estimate, classifiers.drops(log_odds, labels), classifiers)


def survey_file(model: Model, path: FilePath, columns: Columns | None = None) -> Survey:
    """Survey a file of any size, in any format that nadi reads. Its labels are not looked at."""
    columns = columns or Columns()
    with open_table(path, columns) as table:
        text = table.header.require("text", columns.text)
        runs = (cell_texts(chunk.rows[text]) for chunk in table)
        return survey(model, ((texts, model.scores(texts)) for texts in runs))
