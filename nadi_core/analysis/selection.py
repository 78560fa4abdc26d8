"""One selection of an evaluation's rows, which every view narrows and shows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nadi_core.analysis.confusions import region_of
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.arrays import Floats, Ints, Mask
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.text import normalise

Outcome = Literal["all", "errors", "correct"]
Polygon = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Selection:
    """Conditions that a row must all meet. `gold` and `predicted` name a label or a region."""

    gold: str = ""
    predicted: str = ""
    outcome: Outcome = "all"
    tags: tuple[str, ...] = ()
    confidence: tuple[float, float] = (0.0, 1.0)
    search: str = ""
    lasso: Polygon = ()

    def rows(
        self,
        evaluation: Evaluation,
        tags: Mapping[str, Mask] | None = None,
        coordinates: Floats | None = None,
    ) -> Ints:
        """The positions of the selected rows: errors first, and the most confident first."""
        confidence = evaluation.scores.confidence
        labels, (gold, predicted) = evaluation.encoded
        kept = (confidence >= self.confidence[0]) & (confidence.clip(0, 1) <= self.confidence[1])
        if self.gold:
            kept &= _named(labels, self.gold)[gold]
        if self.predicted:
            kept &= _named(labels, self.predicted)[predicted]
        if self.outcome != "all":
            kept &= evaluation.correct == (self.outcome == "correct")
        for tag in self.tags:
            if tags is None or tag not in tags:
                raise InputError(f"These rows have no tag {tag!r}.")
            kept &= tags[tag]
        if self.search.strip():
            kept &= _containing(evaluation, self.search.strip())
        if self.lasso:
            if coordinates is None:
                raise InputError("A lasso needs the map's coordinates.")
            kept &= inside(self.lasso, coordinates)
        rows = np.flatnonzero(kept)
        return rows[np.lexsort((-confidence[rows], evaluation.correct[rows]))]


def inside(polygon: Polygon, points: Floats) -> Mask:
    """Which points (rows by 2) lie in the polygon, by the even-odd rule."""
    x, y = np.ascontiguousarray(points.T)
    crossed = np.zeros(len(points), bool)
    for (x1, y1), (x2, y2) in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        if y1 != y2:
            crossed ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return crossed


def _named(labels: LabelSpace, name: str) -> Mask:
    return np.array([name in (code, region_of(code)) for code in labels])


def _containing(evaluation: Evaluation, search: str) -> Mask:
    """Arabic matches in any spelling; anything else matches as typed, or as a whole id."""
    corpus = evaluation.corpus
    if folded := normalise(search):
        return np.array([folded in text for text in evaluation.normalised])
    typed = search.casefold()
    rows = zip(corpus.ids, corpus.texts, strict=True)
    return np.array([id_ == search or typed in text.casefold() for id_, text in rows])
