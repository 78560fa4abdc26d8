"""What a model says about texts: one table of answers, seen as objects, as JSON or as columns.

To add a field, declare it in `Prediction` and compute it in `Answers._fields`.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, fields
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from nadi_core.corpus import positions
from nadi_core.ensemble.variety import varieties
from nadi_core.labels import UNDETERMINED, LabelSpace, describe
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
from nadi_core.support.caching import cached_property


@dataclass(frozen=True)
class Prediction:
    """One text's answer. JSON output has the same fields.

    Attributes:
        id: The id that the text was given, or else its row number from 1.
        dialect: The best guess: a country's code, `MSA`, or `und` if the text is declined.
        confidence: The probability of `dialect`; 0 for `und`.
        region: The region of `dialect`; None for MSA and `und`.
        plausible: The labels that cannot be ruled out, likeliest first.
        probabilities: Each label's probability, likeliest first; empty for `und`.
        reason: Why the text is `und`, or None.
        variety: The most that the text shows: the narrowest of a country's code, a region's name,
            `MSA` and `dialect` whose probability reaches 0.7; or else `unclear`, or `und`.
        variety_confidence: The probability of `variety`.
        dialectness: The share of the text's words that lie in dialect, from 0 to 1. It is None for
            `und`, and from a model that has no word table.
        spans: The text's stretches of one dialect, if they were asked for.
    """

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
    spans: list[Span] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain data for JSON, with `spans` only if they were asked for."""
        values = {name: copy(value) for name, value in vars(self).items() if name != "spans"}
        return values if self.spans is None else values | {"spans": list(map(asdict, self.spans))}


@dataclass(frozen=True, eq=False)
class Votes:
    """The ensemble's scores for some texts, each member's own, and why any text is `und`."""

    ensemble: Scores
    members: Mapping[str, Scores]
    reasons: Sequence[str | None]
    # Each text's probability of the labels that `Model.select` left out, if it left out any.
    excluded: Floats | None = None
    # The share of each text's words that lie in dialect; NaN for `und`. Only a table knows it.
    dialectness: Floats | None = None
    spans: Sequence[list[Span]] | None = None
    # From a multi-label classifier: the labels that it finds each text valid in.
    marks: Mask | None = None


class _Choices(NamedTuple):
    """A column whose values are `names[chosen]`. With `lengths`, each row is a list that long."""

    names: Sequence[str | None]
    chosen: Ints
    lengths: Ints | None = None


# A column of strings, of numbers in which NaN means none, or of choices among a few names.
_Field = Sequence[str | None] | Floats | _Choices


@dataclass(frozen=True, eq=False)
class Answers:
    """Scores and all that goes with them in a prediction. `plausible` is (texts, labels)."""

    scores: Scores
    plausible: Mask
    reasons: Sequence[str | None]
    spans: Sequence[list[Span]] | None = None
    dialectness: Floats | None = None

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Ints | Mask | Sequence[int]) -> "Answers":
        """Return the rows at these positions, or under this mask."""
        chosen = positions(rows)
        listed = chosen.tolist()
        return Answers(
            self.scores.take(chosen),
            self.plausible[chosen],
            list(map(self.reasons.__getitem__, listed)),
            self.spans and list(map(self.spans.__getitem__, listed)),
            None if self.dialectness is None else self.dialectness[chosen],
        )

    @cached_property
    def _fields(self) -> dict[str, _Field]:
        """Each field of `Prediction` but `id`, `probabilities` and `spans`, which views add."""
        scores, codes = self.scores, self.scores.labels.codes
        rows, labels = np.divmod(self.plausible.ravel().nonzero()[0], len(codes))
        # The answer comes first. Sorting only the plausible labels is far quicker than sorting all.
        rank = 3.0 * rows - scores.probabilities[rows, labels] - (labels == scores.best[rows])
        sizes = np.bincount(rows, minlength=len(self))
        variety, dialectness = varieties(scores), self.dialectness
        if dialectness is None:
            dialectness = np.full(len(self), np.nan, np.float32)
        return {
            "dialect": _Choices((*codes, UNDETERMINED), self._best),
            "confidence": scores.confidence,
            "region": _Choices(_regions(scores.labels), self._best),
            "plausible": _Choices(codes, labels[rank.argsort(kind="stable")], sizes),
            "reason": self.reasons,
            "variety": _Choices(variety.names, variety.chosen),
            "variety_confidence": variety.confidence,
            "dialectness": dialectness,
        }

    def _columns(self) -> dict[str, pa.Array]:
        """Return `_fields`, and any spans, as Arrow arrays."""
        columns = {name: _as_arrow(field) for name, field in self._fields.items()}
        return columns if self.spans is None else columns | {"spans": _span_column(self.spans)}

    def predictions(self) -> list[Prediction]:
        """Return an object for each row."""
        values: dict[str, Any] = {name: _as_list(field) for name, field in self._fields.items()}
        ranking, ranked = self._ranked()
        codes = np.array(self.scores.labels.codes, object)
        # A list for each row would give the garbage collector more work than all the rest.
        pairs = zip(codes[ranking.ravel()].tolist(), ranked.ravel().tolist(), strict=True)
        sizes = (self.scores.answered * len(codes)).tolist()
        values["probabilities"] = [dict(islice(pairs, size)) for size in sizes]
        values["id"], values["spans"] = self.scores.ids, self.spans or [None] * len(self)
        return list(map(Prediction, *map(values.__getitem__, _FIELD_NAMES)))

    def json_columns(self, ids: pa.Array) -> dict[str, pa.Array]:
        """Return each field as JSON text. Going by columns is far quicker than by rows."""
        ranking, ranked = self._ranked()
        keys = lookup([f"{to_json(code)}: " for code in self.scores.labels], ranking.ravel())
        pairs = joined(keys, json_values(numbers(ranked.ravel())))
        by_row = lists(pairs, self.scores.answered * len(self.scores.labels))
        columns = self._columns() | {"id": ids}
        values = {name: json_values(column) for name, column in columns.items()}
        values["probabilities"] = joined("{", items_joined(by_row, ", "), "}")
        return {name: values[name] for name in _FIELD_NAMES if name in values}

    def table_columns(self, *, nested: bool) -> dict[str, pa.Array]:
        """Return a column for each field but `id`, with a `p_CODE` for each label's probability.

        Unless `nested` is set, a list is a string such as `KW,BH`.
        """
        columns = self._columns()
        for name, field in self._fields.items():
            if isinstance(field, np.ndarray) and field.dtype != np.float32:
                columns[name] = _as_arrow(field.astype(np.float32))
            elif not nested and isinstance(field, _Choices) and field.lengths is not None:
                columns[name] = items_joined(columns[name], ",")
        by_label = np.ascontiguousarray(self.scores.probabilities.T, np.float32)
        answered = self.scores.answered
        pairs = zip(self.scores.labels, by_label, strict=True)
        return columns | {f"p_{code}": numbers(p, answered) for code, p in pairs}

    def added_to(self, batch: Any) -> Any:
        """Return an Arrow table or batch, a DataFrame, or a mapping, with the answers as columns.

        Outside Arrow they are NumPy arrays, and an absent string is empty, since Ray and `datasets`
        cannot tell the type of a batch that has only nulls.
        """
        in_arrow = isinstance(batch, pa.Table | pa.RecordBatch)
        prefix = unused_prefix(batch.column_names if in_arrow else list(map(str, batch)))
        columns = self.table_columns(nested=False)
        if in_arrow:
            for name, column in columns.items():
                batch = batch.append_column(prefix + name, column)
            return batch
        filled = {n: c.fill_null("") if c.type == pa.string() else c for n, c in columns.items()}
        added = {prefix + n: c.to_numpy(zero_copy_only=False) for n, c in filled.items()}
        return batch.assign(**added) if hasattr(batch, "assign") else dict(batch) | added

    @cached_property
    def _best(self) -> Ints:
        """The column of each row's answer, or one past the last column for `und`."""
        return np.where(self.scores.answered, self.scores.best, len(self.scores.labels))

    def _ranked(self) -> tuple[Ints, Floats]:
        """Return, for each answered row, its columns and probabilities, likeliest first."""
        probabilities = self.scores.probabilities[self.scores.answered]
        ranking = (-probabilities).argsort(axis=1, kind="stable")
        return ranking, probabilities[np.arange(len(ranking))[:, None], ranking]


_FIELD_NAMES = [field.name for field in fields(Prediction)]


@cache
def _regions(labels: LabelSpace) -> tuple[str | None, ...]:
    return (*(describe(code).region for code in labels), None)


def _as_arrow(field: _Field) -> pa.Array:
    if isinstance(field, _Choices):
        values = lookup(field.names, field.chosen)
        return values if field.lengths is None else lists(values, field.lengths)
    return numbers(field, ~np.isnan(field)) if isinstance(field, np.ndarray) else strings(field)


def _as_list(field: _Field) -> Sequence[Any]:
    if isinstance(field, _Choices):
        values = list(map(field.names.__getitem__, field.chosen.tolist()))
        if field.lengths is None:
            return values
        return [values[a:b] for a, b in pairwise([0, *field.lengths.cumsum().tolist()])]
    if isinstance(field, np.ndarray):
        # NaN is the one number that differs from itself.
        return [value if value == value else None for value in field.tolist()]
    return field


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
