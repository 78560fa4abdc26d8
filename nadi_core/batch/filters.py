"""Choosing the rows to write: `--keep`, `--min-confidence` and `--min-dialectness`."""

import numpy as np

from nadi_core.batch.options import Options
from nadi_core.errors import ModelError
from nadi_core.labels import UNDETERMINED
from nadi_core.model.answers import Answers
from nadi_core.model.model import Model
from nadi_core.support.arrays import Mask


class RowFilter:
    """The filters of `options`. Making one checks them against the model, before a row is read."""

    def __init__(self, model: Model, options: Options) -> None:
        keep = [*model.labels, UNDETERMINED] if options.keep is None else options.keep
        names = [name.strip() for name in (keep.split(",") if isinstance(keep, str) else keep)]
        self._min_confidence = np.float64(options.min_confidence or 0)
        self._min_dialectness = options.min_dialectness
        self._keeps_undetermined = UNDETERMINED in names and not self._min_confidence
        # Labels by names: 1 where a label is the named country, or lies in the named region.
        chosen = [model.labels.select(name) for name in names if name != UNDETERMINED]
        self._membership = np.array([[code in c for c in chosen] for code in model.labels], float)
        asked = self._min_dialectness is not None
        if asked and model.votes([], members=False).dialectness is None:
            raise ModelError(
                f"{model.name} cannot tell how much of a text is dialect, as it counts no word "
                "table. Leave out --min-dialectness, or use the shipped model without --members."
            )

    def passes(self, answers: Answers) -> Mask:
        """Return which rows pass every filter.

        A row passes `--keep` and `--min-confidence` if its answer falls under one of the names, and
        the labels under that name are together likely enough.
        """
        scores = answers.scores
        named = self._membership[scores.best] > 0
        if self._min_confidence:
            # `@` would wake the threads of BLAS, which then spin on the cores of the other jobs.
            named &= np.vecmat(scores.probabilities, self._membership) >= self._min_confidence
        passed = np.where(scores.answered, named.any(axis=1), self._keeps_undetermined)
        if self._min_dialectness is not None and answers.dialectness is not None:
            # In single precision, as it is written: 7 words of 10 must reach 0.7.
            passed &= answers.dialectness.astype(np.float32) >= np.float32(self._min_dialectness)
        return passed
