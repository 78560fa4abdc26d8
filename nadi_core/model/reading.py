"""What a pipeline has found of some texts, and how that becomes scores among the chosen labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nadi_core.corpus import row_numbers
from nadi_core.labels import MSA, LabelSpace
from nadi_core.model.answers import Votes
from nadi_core.model.table_spans import WordRun
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats, Mask, Objects


@dataclass(frozen=True, eq=False)
class Reading:
    """Probabilities have the shape (texts, labels), where `labels` are all that the model has."""

    labels: LabelSpace
    ensemble: Floats
    members: Mapping[str, Floats]
    # Why each text gets `und`, or None. Only the texts that the members vote on are `voted`, which
    # leaves out Arabizi, as that has a reader of its own.
    reasons: Objects
    answered: Mask
    voted: Mask
    # These two come from a word table. There are runs only if asked for, and only for mixed texts.
    dialectness: Floats | None
    runs: Mapping[int, list[WordRun]]
    # The labels that a lone multi-label classifier finds the text valid in.
    marks: Mask | None

    @classmethod
    def join(cls, readings: Sequence["Reading"]) -> "Reading":
        """Return the readings of several batches as one."""

        def joined(name: str) -> Any:
            arrays = [getattr(reading, name) for reading in readings]
            return None if arrays[0] is None else np.concatenate(arrays)

        runs: dict[int, list[WordRun]] = {}
        first, start = readings[0], 0
        for reading in readings:
            runs |= {start + row: own for row, own in reading.runs.items()}
            start += len(reading.reasons)
        members = {n: np.concatenate([each.members[n] for each in readings]) for n in first.members}
        arrays = ("ensemble", "reasons", "answered", "voted", "dialectness", "marks")
        return cls(first.labels, members=members, runs=runs, **{n: joined(n) for n in arrays})

    def votes(self, labels: LabelSpace, ids: Iterable[str] | None = None) -> Votes:
        """Return the scores, given that each answer is one of `labels`."""
        row_ids = row_numbers(len(self.reasons)) if ids is None else tuple(map(str, ids))
        columns = None if labels == self.labels else self.labels.columns(labels)

        def as_scores(probabilities: Floats, answered: Mask) -> Scores:
            own = probabilities if columns is None else normalise_rows(probabilities[:, columns])
            own[~answered] = 0
            return Scores(row_ids, labels, own, msa_apart=self.dialectness is not None)

        excluded = None if columns is None else np.delete(self.ensemble, columns, 1).sum(axis=1)
        scores = as_scores(self.ensemble, self.answered)
        return Votes(
            scores,
            {name: as_scores(own, self.voted) for name, own in self.members.items()},
            self.reasons.tolist(),
            excluded,
            self._dialectness_beside(scores),
            marks=self.marks if self.marks is None or columns is None else self.marks[:, columns],
        )

    def _dialectness_beside(self, scores: Scores) -> Floats | None:
        """Return the table's dialectness, made to agree with the answers where it was outvoted."""
        if self.dialectness is None or MSA not in self.labels:
            return None
        if MSA in scores.labels:
            of_msa = scores.probabilities[:, scores.labels.codes.index(MSA)]
        else:
            of_msa = self.ensemble[:, self.labels.codes.index(MSA)]
        dialectness = np.where(self.dialectness > 0, self.dialectness, np.float32(1)) * (
            of_msa < 0.5
        )
        dialectness[~self.answered] = np.nan
        return np.asarray(dialectness)
