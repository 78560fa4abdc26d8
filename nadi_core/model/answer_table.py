"""Predictions as columns, made without a Python object for each row."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from nadi_core.arrays import Mask
from nadi_core.data.arrow import lists, lookup, numbers, strings
from nadi_core.data.columns import unused_prefix
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED, describe
from nadi_core.model.prediction import Votes
from nadi_core.scores import Scores


def answer_columns(
    scores: Scores, plausible: Mask, reasons: Sequence[str | None]
) -> dict[str, pa.Array]:
    """The fields of `Prediction` but its id, with a column `p_CODE` for each probability."""
    codes, answered = scores.labels.codes, scores.answered
    probabilities = scores.probabilities.astype(np.float32, copy=False)
    best = np.where(answered, probabilities.argmax(axis=1), len(codes))
    rows, columns = np.nonzero(plausible)
    # Sorting only the plausible labels, by row and then best first, is far quicker than all.
    likely = columns[np.argsort(2.0 * rows - probabilities[rows, columns], kind="stable")]
    distinct = list(dict.fromkeys([None, *reasons]))
    reason = np.zeros(len(scores), np.intp)
    declined = np.flatnonzero(~answered).tolist()
    reason[declined] = [distinct.index(reasons[row]) for row in declined]
    return {
        "dialect": lookup([*codes, UNDETERMINED], best),
        "confidence": numbers(scores.confidence.astype(np.float32)),
        "region": lookup([*(describe(code).region for code in codes), None], best),
        "plausible": lists(lookup(codes, likely), plausible.sum(axis=1)),
        "reason": lookup(distinct, reason),
        **{
            f"p_{code}": numbers(p, answered)
            for code, p in zip(codes, probabilities.T, strict=True)
        },
    }


def joined(plausible: pa.Array) -> pa.Array:
    """Lists of codes as `KW,BH`, for formats that have no lists."""
    import pyarrow.compute as pc

    return pc.binary_join(plausible, strings([","])[0])


def with_answers(
    batch: Mapping[str, Any],
    text_column: str,
    vote: Callable[[Sequence[str]], Votes],
    plausible: Callable[[Scores], Mask],
) -> dict[str, Any]:
    """A batch of named columns, with the answers beside them as NumPy arrays.

    An absent string is empty, as Ray and `datasets` cannot tell the type of a batch of nulls.
    """
    if text_column not in batch:
        raise InputError(
            f"The batch has no column {text_column!r}; its columns are {', '.join(batch)}. "
            "Name one with text_column."
        )
    votes = vote(batch[text_column])
    answers = answer_columns(votes.ensemble, plausible(votes.ensemble), votes.reasons)
    answers["plausible"] = joined(answers["plausible"])
    prefix, result = unused_prefix(list(batch)), dict(batch)
    for name, column in answers.items():
        filled = column.fill_null("") if column.type == pa.string() else column
        result[prefix + name] = filled.to_numpy(zero_copy_only=False)
    return result
