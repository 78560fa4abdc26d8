"""What a model says about texts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nadi_core.arrays import Mask
from nadi_core.labels import UNDETERMINED, describe
from nadi_core.scores import Scores


@dataclass(frozen=True)
class Prediction:
    """One text's answer. JSON Lines and the `/classify` endpoint have the same fields."""

    id: str
    dialect: str
    confidence: float
    region: str | None
    plausible: list[str]
    probabilities: dict[str, float]
    reason: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False)
class Votes:
    """The ensemble's and each member's scores for some texts, and why any is `und`."""

    ensemble: Scores
    members: Mapping[str, Scores]
    reasons: Sequence[str | None]


def predictions(scores: Scores, plausible: Mask, reasons: Sequence[str | None]) -> list[Prediction]:
    """One `Prediction` a row, with its labels best first."""
    codes = scores.labels.codes
    rankings = np.argsort(-scores.probabilities, axis=1, kind="stable").tolist()
    rows = zip(scores.probabilities.tolist(), rankings, plausible.sum(axis=1).tolist(), strict=True)
    results = []
    for id_, reason, (row, ranking, count) in zip(scores.ids, reasons, rows, strict=True):
        if reason is not None:
            results.append(Prediction(id_, UNDETERMINED, 0.0, None, [], {}, reason))
            continue
        ranked = {codes[column]: row[column] for column in ranking}
        likely = list(ranked)[:count]
        best = describe(likely[0])
        results.append(
            Prediction(id_, best.code, row[ranking[0]], best.region, likely, ranked, None)
        )
    return results
