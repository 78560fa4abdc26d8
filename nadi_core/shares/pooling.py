"""One answer for several tweets from one source, which is unsure if they disagree."""

from collections.abc import Sequence

import numpy as np

from nadi_core.corpus import row_numbers
from nadi_core.ensemble.likelihood import DevScores, assumed_prior, pooled
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats

# One quoted or borrowed sentence must not veto a dialect for the whole group.
_FLOOR = 0.002
# These two make the confidence match the accuracy (benchmarks/pooled_accuracy.py). The second is
# how sharply a group stops counting as one dialect as its rows disagree.
_CORRELATION, _STRICTNESS = 0.03, 0.7


class GroupEvidence:
    """Sums of evidence by group, for rows that come a batch at a time.

    Memory grows with the number of groups, not of rows. Without `dev`, the scores are taken to
    assume equal shares.
    """

    def __init__(self, labels: LabelSpace, dev: DevScores | None = None) -> None:
        self._labels = labels
        self._prior = np.full(len(labels), 1 / len(labels)) if dev is None else assumed_prior(dev)
        # The support that a label's own rows give it on average: more if it is easy to tell.
        self._usual = np.ones(len(labels))
        if dev is not None:
            support, gold = _support(dev[0].probabilities), labels.columns(dev[1])
            for label in np.unique(gold):
                self._usual[label] = support[gold == label, label].mean()
        self._positions: dict[str, int] = {}
        # For each group: each label's log-likelihood, support and probability, then its rows.
        self._sums = np.zeros((0, 3 * len(labels) + 1))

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
        support = _support(p) / self._usual
        rows = np.column_stack([np.log(p / self._prior + _FLOOR), support, p, np.ones(len(p))])
        np.add.at(self._sums, np.array(positions, np.intp), rows * scores.answered[:, None])

    def scores(self, groups: Sequence[str], ids: Sequence[str] | None = None) -> Scores:
        """The pooled scores of each of `groups`; `und` for a group with no answered row."""
        sums = self._sums[[self._positions[group] for group in groups]]
        (evidence, support, mean), sizes = np.hsplit(sums[:, :-1], 3), sums[:, -1:]
        rows = np.maximum(sizes, 1)
        as_one = pooled(evidence, rows[:, 0], self._prior, _CORRELATION)
        # As far as the best label's support falls short of 1, the group is a mix of its rows.
        best = np.take_along_axis(support, as_one.argmax(axis=1)[:, None], axis=1)
        independent = rows / (1 + _CORRELATION * (rows - 1))
        agreement = np.exp(-_STRICTNESS * independent * np.maximum(1 - best / rows, 0) ** 2)
        mixed = (agreement * as_one + (1 - agreement) * mean / rows) * (sizes > 0)
        row_ids = row_numbers(len(groups)) if ids is None else tuple(ids)
        return Scores(row_ids, self._labels, mixed.astype(np.float32))


def _support(probabilities: Floats) -> Floats:
    """Rows by labels. If the scores are calibrated, a true label's support is 1 on average."""
    return np.asarray(probabilities / ((probabilities**2).sum(axis=1, keepdims=True) + 1e-9))


def pool_groups(scores: Scores, groups: Sequence[str], dev: DevScores | None = None) -> Scores:
    """One row a group, in order of first appearance, with the group's name as its id."""
    evidence = GroupEvidence(scores.labels, dev)
    evidence.add(scores, groups)
    names = list(dict.fromkeys(groups))
    return evidence.scores(names, names)
