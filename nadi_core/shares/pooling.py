"""One answer for several tweets from one source.

Calibration is fitted on single tweets, and one author's tweets repeat each other's evidence, so a
pooled probability ranks the dialects but is not calibrated.
"""

from collections.abc import Sequence

import numpy as np

from nadi_core.arrays import Ints
from nadi_core.corpus import row_numbers
from nadi_core.ensemble.likelihood import DevScores, assumed_prior
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores, softmax

# One quoted or borrowed sentence must not veto a dialect for the whole group.
_FLOOR = 1e-4


class GroupEvidence:
    """Sums of evidence by group, for rows that come a batch at a time.

    Memory grows with the number of groups, not of rows. Without `dev`, the scores are taken to
    assume equal shares.
    """

    def __init__(self, labels: LabelSpace, dev: DevScores | None = None) -> None:
        self._labels = labels
        self._log_prior = np.zeros(len(labels)) if dev is None else np.log(assumed_prior(dev))
        self._positions: dict[str, int] = {}
        # A group's evidence for each label, then its number of answered rows.
        self._sums = np.zeros((0, len(labels) + 1), np.float32)

    def __len__(self) -> int:
        return len(self._positions)

    def add(self, scores: Scores, groups: Sequence[str]) -> None:
        """Count each row towards its group. An `und` row adds nothing."""
        if len(groups) != len(scores):
            raise InputError(f"There are {len(scores):,} rows but {len(groups):,} group names.")
        positions = [self._positions.setdefault(group, len(self)) for group in groups]
        if len(self) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self)), (0, 0)))
        evidence = np.log(np.maximum(scores.probabilities, _FLOOR)) - self._log_prior
        rows = np.column_stack([evidence, np.ones(len(scores))]) * scores.answered[:, None]
        np.add.at(self._sums, np.array(positions, np.intp), rows.astype(np.float32))

    def sizes(self, groups: Sequence[str]) -> Ints:
        """How many answered rows each of `groups` has."""
        return np.asarray(self._sums[self._rows(groups), -1], dtype=np.intp)

    def scores(self, groups: Sequence[str], ids: Sequence[str] | None = None) -> Scores:
        """The pooled scores of each of `groups`; `und` for a group with no answered row."""
        sums = self._sums[self._rows(groups)]
        evidence, sizes = sums[:, :-1], sums[:, -1:]
        # The plain sum would claim certainty after a handful of tweets.
        pooled = softmax(evidence / np.sqrt(np.maximum(sizes, 1)) + self._log_prior)
        row_ids = row_numbers(len(groups)) if ids is None else tuple(ids)
        return Scores(row_ids, self._labels, (pooled * (sizes > 0)).astype(np.float32))

    def _rows(self, groups: Sequence[str]) -> Ints:
        return np.array([self._positions[group] for group in groups], np.intp)


def pool_groups(scores: Scores, groups: Sequence[str], dev: DevScores | None = None) -> Scores:
    """One row a group, in order of first appearance, with the group's name as its id."""
    evidence = GroupEvidence(scores.labels, dev)
    evidence.add(scores, groups)
    names = list(dict.fromkeys(groups))
    return evidence.scores(names, names)
