"""One answer for several tweets from one source, which is unsure if they disagree."""

from collections.abc import Sequence

import numpy as np

from nadi_core.corpus import row_numbers
from nadi_core.ensemble.likelihood import DevScores, assumed_prior, pooled
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores, rescaled

# One quoted or borrowed sentence must not veto a dialect for the whole group.
_FLOOR = 0.002
# These two make the confidence match the accuracy (train/pooled_accuracy.py). The second, over the
# root of a group's size, is the disagreement that is put down to chance.
_CORRELATION, _CHANCE = 0.05, 0.3


class GroupEvidence:
    """Sums of evidence by group, for rows that come a batch at a time.

    Memory grows with the number of groups, not of rows. Without `dev`, the scores are taken to
    assume equal shares.
    """

    def __init__(self, labels: LabelSpace, dev: DevScores | None = None) -> None:
        self._labels = labels
        self._prior = np.full(len(labels), 1 / len(labels)) if dev is None else assumed_prior(dev)
        self._positions: dict[str, int] = {}
        # For each group: its log-likelihood and its support for each label, then its answered rows.
        self._sums = np.zeros((0, 2 * len(labels) + 1))

    def __len__(self) -> int:
        return len(self._positions)

    def add(self, scores: Scores, groups: Sequence[str]) -> None:
        """Count each row towards its group. An `und` row adds nothing."""
        if len(groups) != len(scores):
            raise InputError(f"There are {len(scores):,} rows but {len(groups):,} group names.")
        positions = [self._positions.setdefault(group, len(self)) for group in groups]
        if len(self) > len(self._sums):
            self._sums = np.pad(self._sums, ((0, len(self)), (0, 0)))
        p = scores.probabilities
        # If the scores are calibrated, a row's support for its true label is 1 on average.
        support = p / np.maximum((p**2).sum(axis=1, keepdims=True), 1e-9)
        rows = np.column_stack([np.log(p / self._prior + _FLOOR), support, np.ones(len(p))])
        np.add.at(self._sums, np.array(positions, np.intp), rows * scores.answered[:, None])

    def scores(self, groups: Sequence[str], ids: Sequence[str] | None = None) -> Scores:
        """The pooled scores of each of `groups`; `und` for a group with no answered row."""
        sums = self._sums[[self._positions[group] for group in groups]]
        evidence, support, sizes = np.split(sums, [len(self._labels), -1], axis=1)
        rows = np.maximum(sizes, 1)
        as_one = pooled(evidence, rows[:, 0], self._prior, _CORRELATION)
        best = as_one.argmax(axis=1)[:, None] == np.arange(len(self._labels))
        # As far as the best label's support falls short of 1, the group is something else.
        agreement = np.minimum(support[best][:, None] / rows + _CHANCE / np.sqrt(rows), 1)
        mixed = (agreement * as_one + (1 - agreement) * rescaled(support * ~best)) * (sizes > 0)
        row_ids = row_numbers(len(groups)) if ids is None else tuple(ids)
        return Scores(row_ids, self._labels, mixed.astype(np.float32))


def pool_groups(scores: Scores, groups: Sequence[str], dev: DevScores | None = None) -> Scores:
    """One row a group, in order of first appearance, with the group's name as its id."""
    evidence = GroupEvidence(scores.labels, dev)
    evidence.add(scores, groups)
    names = list(dict.fromkeys(groups))
    return evidence.scores(names, names)
