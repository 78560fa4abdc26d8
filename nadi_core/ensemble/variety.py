"""Saying no more than the probabilities show: a country, a region, MSA, or only "dialect"."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from nadi_core.labels import MSA, UNDETERMINED, LabelSpace, region_of
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints, Strings

SURE_ENOUGH = 0.7
DIALECT, UNCLEAR = "dialect", "unclear"


@dataclass(frozen=True, eq=False)
class Varieties:
    """The variety of row `i` is `names[chosen[i]]`, and its probability is `confidence[i]`."""

    names: tuple[str, ...]
    chosen: Ints
    confidence: Floats

    @property
    def predicted(self) -> Strings:
        return np.array(self.names)[self.chosen]


def varieties(scores: Scores) -> Varieties:
    """Return, for each row, the narrowest variety whose probability reaches `SURE_ENOUGH`.

    The candidates are each label (a country or MSA), each region of several labels, and `dialect`,
    which stands for all labels but MSA. If none is likely enough, the variety is `unclear`, and its
    confidence is that of the likelier of MSA and `dialect`. A row with no answer is `und`, at 0.
    """
    names, membership = candidate_varieties(scores.labels)
    # Summed in double precision, so that rounding does not depend on the size of the batch.
    # `@` would wake the threads of BLAS, which then spin on the cores of other jobs.
    support = np.vecmat(scores.probabilities, membership).astype(scores.probabilities.dtype)
    chosen = (support >= SURE_ENOUGH).argmax(axis=1)
    confidence = support[np.arange(len(support)), chosen]
    (unsure,) = (confidence < SURE_ENOUGH).nonzero()
    if len(unsure):
        confidence[unsure] = support[unsure].max(axis=1)
        chosen[unsure] = len(names) + (confidence[unsure] == 0)
    return Varieties((*names, UNCLEAR, UNDETERMINED), chosen, np.minimum(confidence, 1))


@cache
def candidate_varieties(labels: LabelSpace) -> tuple[tuple[str, ...], Floats]:
    """Return the varieties from narrowest to widest, and a 0/1 matrix of labels by varieties."""
    groups = {code: [code] for code in labels}
    for region in dict.fromkeys(map(region_of, labels)):
        inside = [code for code in labels if region_of(code) == region]
        if len(inside) > 1:
            groups.setdefault(region, inside)
    groups.setdefault(DIALECT, [code for code in labels if code != MSA])
    membership = [[code in inside for inside in groups.values()] for code in labels]
    return tuple(groups), np.array(membership, np.float64)
