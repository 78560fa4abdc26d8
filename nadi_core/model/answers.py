"""What a model says about texts: one table of answers, seen as objects, JSON or columns.

To add a field, declare it in `Prediction` and compute it in `Answers.columns`.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.corpus import positions
from nadi_core.ensemble.variety import varieties
from nadi_core.labels import UNDETERMINED, describe
from nadi_core.model.spans import Span
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.support.arrow import (
    items_joined,
    joined,
    json_values,
    lists,
    lookup,
    numbers,
    strings,
    to_json,
    unused_prefix,
)


@dataclass(frozen=True)
class Prediction:
    """One text's answer, with its labels best first. JSON has the same fields."""

    id: str
    dialect: str
    confidence: float
    region: str | None
    plausible: list[str]
    probabilities: dict[str, float]
    reason: str | None
    variety: str
    variety_confidence: float
    dialectness: float | None
    # Only where they were asked for.
    spans: list[Span] | None = None

    def to_dict(self) -> dict[str, Any]:
        values = {name: copy(value) for name, value in vars(self).items() if name != "spans"}
        return values if self.spans is None else values | {"spans": list(map(asdict, self.spans))}


@dataclass(frozen=True, eq=False)
class Votes:
    """The ensemble's and each member's scores for some texts, and why any is `und`."""

    ensemble: Scores
    members: Mapping[str, Scores]
    reasons: Sequence[str | None]
    # Each row's probability of the labels that `Model.select` left out, where it is known.
    excluded: Floats | None = None
    # The share of each text's words that lie in dialect; NaN for `und`. Only a table knows it.
    dialectness: Floats | None = None


@dataclass(frozen=True, eq=False)
class Answers:
    """Scores, their plausible sets (rows by labels), and why any row is `und`."""

    scores: Scores
    plausible: Mask
    reasons: Sequence[str | None]
    spans: Sequence[list[Span]] | None = None
    dialectness: Floats | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Ints | Mask | Sequence[int]) -> "Answers":
        """The rows at these positions, or under this mask."""
        chosen = positions(rows)
        reasons = [self.reasons[row] for row in chosen.tolist()]
        spans = self.spans and [self.spans[row] for row in chosen.tolist()]
        dialectness = None if self.dialectness is None else self.dialectness[chosen]
        return Answers(
            self.scores.take(chosen), self.plausible[chosen], reasons, spans, dialectness
        )

    def counts(self) -> dict[str, int]:
        """The number of rows of each label, and of `und`."""
        codes = [*self.scores.labels, UNDETERMINED]
        return dict(zip(codes, np.bincount(self._best, minlength=len(codes)).tolist(), strict=True))

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """Each field of `Prediction` but `probabilities`, which every view takes from `scores`."""
        scores, codes = self.scores, self.scores.labels.codes
        rows, labels = np.nonzero(self.plausible)
        # Sorting only the plausible labels, by row and then best first, is far quicker than all.
        likely = labels[np.argsort(2.0 * rows - scores.probabilities[rows, labels], kind="stable")]
        variety = varieties(scores)
        dialectness = np.full(len(self), np.nan) if self.dialectness is None else self.dialectness
        return {
            "id": strings(scores.ids),
            "dialect": lookup([*codes, UNDETERMINED], self._best),
            "confidence": numbers(scores.confidence),
            "region": lookup([*(describe(code).region for code in codes), None], self._best),
            "plausible": lists(lookup(codes, likely), self.plausible.sum(axis=1)),
            "reason": strings(self.reasons),
            "variety": lookup(variety.names, variety.chosen),
            "variety_confidence": numbers(variety.confidence),
            "dialectness": numbers(dialectness, ~np.isnan(dialectness)),
            **({} if self.spans is None else {"spans": _span_column(self.spans)}),
        }

    def predictions(self) -> list[Prediction]:
        """An object a row."""
        ranking, ranked = self._ranked()
        codes = np.array(self.scores.labels.codes, object)[ranking].tolist()
        values = {name: column.to_pylist() for name, column in self.columns.items()}
        values["probabilities"] = [{} for _ in range(len(self))]
        rows = zip(np.flatnonzero(self.scores.answered), codes, ranked.tolist(), strict=True)
        for row, labels, probabilities in rows:
            values["probabilities"][row] = dict(zip(labels, probabilities, strict=True))
        values["spans"] = self.spans or [None] * len(self)
        return list(map(Prediction, *(values[field.name] for field in fields(Prediction))))

    def json_columns(self) -> dict[str, pa.Array]:
        """Each field as JSON text. Arrow prints numbers several times faster than `json` does."""
        ranking, ranked = self._ranked()
        keys = lookup([to_json(code) for code in self.scores.labels], ranking.ravel())
        pairs = joined(keys, ": ", json_values(numbers(ranked.ravel())))
        by_row = lists(pairs, self.scores.answered * len(self.scores.labels))
        values = {name: json_values(column) for name, column in self.columns.items()}
        values["probabilities"] = joined("{", items_joined(by_row, ", "), "}")
        return {
            field.name: values[field.name] for field in fields(Prediction) if field.name in values
        }

    def table_columns(self, *, nested: bool) -> dict[str, pa.Array]:
        """With a column `p_CODE` for each label. Unless `nested`, a list of codes is `KW,BH`."""
        columns = dict(self.columns)
        for name, column in columns.items():
            if pa.types.is_floating(column.type):
                columns[name] = column.cast(pa.float32())
            elif not nested and column.type == pa.list_(pa.string()):
                columns[name] = items_joined(column, ",")
        by_label = np.ascontiguousarray(self.scores.probabilities.T, np.float32)
        answered = self.scores.answered
        pairs = zip(self.scores.labels, by_label, strict=True)
        return columns | {f"p_{code}": numbers(p, answered) for code, p in pairs}

    def added_to(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        """A batch of named columns, with the answers but for their ids beside them, in NumPy.

        An absent string is empty, as Ray and `datasets` cannot tell the type of a batch of nulls.
        """
        prefix, result = unused_prefix(list(batch)), dict(batch)
        for name, column in self.table_columns(nested=False).items():
            if name != "id":
                filled = column.fill_null("") if column.type == pa.string() else column
                result[prefix + name] = filled.to_numpy(zero_copy_only=False)
        return result

    @cached_property
    def _best(self) -> Ints:
        """Each row's likeliest column, or one past the last for `und`."""
        scores = self.scores
        return np.where(scores.answered, scores.best, len(scores.labels))

    def _ranked(self) -> tuple[Ints, Floats]:
        """For each answered row, its columns best first, and their probabilities."""
        probabilities = self.scores.probabilities[self.scores.answered]
        ranking = np.argsort(-probabilities, axis=1, kind="stable")
        return ranking, np.take_along_axis(probabilities, ranking, axis=1)


def _span_column(by_row: Sequence[list[Span]]) -> pa.Array:
    spans = [span for row in by_row for span in row]
    parts = {
        "start": numbers(np.array([span.start for span in spans], np.int32)),
        "end": numbers(np.array([span.end for span in spans], np.int32)),
        "dialect": strings([span.dialect for span in spans]),
        "confidence": numbers(np.array([span.confidence for span in spans], np.float64)),
    }
    items = pa.StructArray.from_arrays(list(parts.values()), list(parts))
    return lists(items, np.array(list(map(len, by_row)), np.intp))
