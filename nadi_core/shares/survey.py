"""Reading a set of texts once, to learn which dialects it and its groups hold."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.data.columns import Columns
from nadi_core.data.stream import FilePath
from nadi_core.data.table import open_table
from nadi_core.ensemble.adaptation import (
    MIN_ROWS,
    Reservoir,
    ShareEstimate,
    ShareEstimator,
    estimate_shares,
)
from nadi_core.labels import LabelSpace
from nadi_core.model.model import Model
from nadi_core.scores import Scores
from nadi_core.shares.binary import BinaryClassifiers, ProbabilityDrop
from nadi_core.shares.groups import Groups, GroupSample, Period
from nadi_core.support.arrow import cell_texts

# Every binary classifier reads every row, and its mean has settled long before this many.
BINARY_ROWS = 10_000

# Some rows of a set: their texts, a model's scores for them, and their cells to group by, if any.
Run = tuple[Sequence[str], Scores, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Survey:
    estimate: ShareEstimate
    groups: Groups | None = None
    # Empty unless the binary classifiers were asked for, and had `MIN_ROWS` of two labels to read.
    drops: dict[str, ProbabilityDrop] = field(default_factory=dict)
    # What the reader had to say about the file.
    notes: Sequence[str] = ()

    @property
    def flagged(self) -> tuple[str, ...]:
        """The dialects that are missing by the binary classifiers."""
        return tuple(code for code, drop in self.drops.items() if drop.flagged)

    def to_dict(self) -> dict[str, Any]:
        means = {code: drop.to_dict() for code, drop in self.drops.items()}
        binary = {"missing": list(self.flagged), "means": means} if means else None
        fields = self.estimate.to_dict() | {"binary_classifiers": binary}
        if self.groups is None:
            return fields
        groups = {name: Survey(each).to_dict() for name, each in self.groups.estimates.items()}
        return fields | {"period": self.groups.period, "groups": groups}

    def table(self) -> pa.Table:
        """A row for each region and each label of each group. The whole set's `group` is empty."""
        estimates = {"": self.estimate} | (self.groups.estimates if self.groups else {})
        rows: list[dict[str, Any]] = []
        for group, estimate in estimates.items():
            start = {"group": group, "rows": estimate.rows}
            for level, shares in (("region", estimate.by_region), ("dialect", estimate.by_label)):
                rows += [start | {"level": level, "name": n} | asdict(s) for n, s in shares.items()]
            if not estimate.judged:
                rows.append(start | {"status": "too small"})
        names = ("group", "rows", "level", "name", "share", "low", "high", "status")
        return pa.table({name: [row.get(name) for row in rows] for name in names})


def survey(
    model: Model,
    runs: Iterable[Run],
    *,
    by: str | None = None,
    period: Period | None = None,
    binary: bool = False,
) -> Survey:
    """Survey a set in flat memory. `by` names the runs' cells; `binary` adds NLP_DI's test."""
    grouped = None if by is None else GroupSample(by, period)
    classifiers = BinaryClassifiers.of(model) if binary else None
    labels = LabelSpace.of(
        set(model.labels) & set(classifiers.model.all_labels if classifiers else ())
    )
    sample = Reservoir(BINARY_ROWS, np.zeros(0, object))

    def each_scores() -> Iterator[Scores]:
        for texts, scores, cells in runs:
            if grouped:
                grouped.add(scores, cells)
            if classifiers:
                # Rows that are `und`, or MSA, are unlike any that the classifiers were trained on.
                sample.add(np.array(texts, object)[np.isin(scores.predicted, labels.codes)])
            yield scores

    estimate = estimate_shares(each_scores(), model.dev_scores)
    groups = grouped.groups(ShareEstimator(model.dev_scores), estimate.shift) if grouped else None
    if classifiers is None or len(labels) < 2 or sample.seen < MIN_ROWS:
        return Survey(estimate, groups)
    log_odds = classifiers.log_odds(sample.rows.tolist(), labels)
    return Survey(estimate, groups, classifiers.drops(log_odds, labels))


def survey_file(
    model: Model,
    path: FilePath,
    columns: Columns | None = None,
    *,
    by: str | None = None,
    period: Period | None = None,
    binary: bool = False,
) -> Survey:
    """Survey a file of any size, with its rows grouped `by` a column. Labels are not looked at."""
    with open_table(path, replace(columns or Columns(), group=by)) as table:
        text = table.text_column
        by = None if by is None else table.header.column(by)

        def runs() -> Iterator[Run]:
            for chunk in table:
                texts = cell_texts(chunk.rows[text])
                yield texts, model.scores(texts), () if by is None else cell_texts(chunk.rows[by])

        found = survey(model, runs(), by=by, period=period, binary=binary)
    return replace(found, notes=table.notes)
