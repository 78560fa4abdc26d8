"""Predictions as JSON. Arrow prints the numbers, several times faster than `json` does."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nadi_core.arrays import Ints, Mask
from nadi_core.data.arrow import lists, lookup, numbers, strings, to_json
from nadi_core.labels import UNDETERMINED, describe
from nadi_core.scores import Scores


def json_fields(scores: Scores, plausible: Mask, reasons: Sequence[str | None]) -> list[str]:
    """Each row's `Prediction` as a JSON object without its braces."""
    codes = scores.labels.codes
    names = {code: to_json(code) for code in [*codes, UNDETERMINED]}
    regions = {code: to_json(describe(code).region) for code in names}
    causes = {reason: to_json(reason) for reason in set(reasons)}
    ranking = np.argsort(-scores.probabilities, axis=1, kind="stable")
    ranked = np.take_along_axis(scores.probabilities, ranking, axis=1).astype(np.float64)
    keys = lookup([names[code] for code in codes], ranking.ravel())
    values = numbers(ranked.ravel()).cast(pa.string())
    colon, comma = strings([": ", ", "])

    def best(items: pa.Array, counts: Ints) -> list[str]:
        wanted = np.flatnonzero(np.arange(len(codes)) < counts[:, None])
        return list(pc.binary_join(lists(items.take(numbers(wanted)), counts), comma).to_pylist())

    rows = zip(
        scores.ids,
        scores.predicted.tolist(),
        ranked[:, 0].tolist(),
        best(keys, plausible.sum(axis=1)),
        best(pc.binary_join_element_wise(keys, values, colon), scores.answered * len(codes)),
        reasons,
        strict=True,
    )
    return [
        f'"id": {to_json(id_)}, "dialect": {names[code]}, "confidence": {confidence}, '
        f'"region": {regions[code]}, "plausible": [{likely}], '
        f'"probabilities": {{{probabilities}}}, "reason": {causes[reason]}'
        for id_, code, confidence, likely, probabilities, reason in rows
    ]
