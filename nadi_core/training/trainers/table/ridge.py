"""Evidence from a ridge regression of the labels on words, their letters and their pairs.

Counts treat every word as independent. A regression knows that words which go together say the same
thing twice, so its weights are evidence that the counts lack.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import diags_array, hstack

from nadi_core.support.arrays import Floats, Mask
from nadi_core.training.job import Plan
from nadi_core.training.trainers.table.counting import Vocabulary

# How much each view counts, beside its inverse document frequency.
_VIEW_WEIGHTS = {"folded": 1.0, "letters": 1.0, "pair": 1.1}
_PENALTY, _ITERATIONS = 2.5, 22
# Brings the weights to about the size of the counts' evidence.
_SCALE = 12


@dataclass(frozen=True, eq=False)
class Ridge:
    """For each view, its weights: an array of shape (keys, labels)."""

    weights: dict[str, Floats]

    @classmethod
    def mean(cls, regressions: list["Ridge"]) -> "Ridge":
        return cls({v: np.mean([r.weights[v] for r in regressions], 0) for v in _VIEW_WEIGHTS})


def fit_ridge(plan: Plan, vocabulary: Vocabulary, rows: Mask) -> Ridge:
    """Fit the regression on these rows, for all labels at once, by dual conjugate gradients."""
    gold = plan.labels.columns(plan.original.labels)[plan.original_gold[rows]]
    # Each label counts equally, and a long text no more than a short one.
    balance = np.sqrt(len(gold) / len(plan.labels) / np.bincount(gold)[gold]).astype(np.float32)
    lengths = vocabulary.words.lengths[rows].astype(np.float32)
    by_row = diags_array(balance / np.sqrt(lengths + 1))

    # The features are never written out for each text, but only for each word or pair.
    factors, idfs = [], {}
    for views in (("folded", "letters"), ("pair",)):
        bags = vocabulary.bags(views[0])[rows]
        uses = np.bincount(bags.indices, minlength=bags.shape[1])
        # Pairs that are used once get no weight, so that those of one label can share a row.
        used = np.flatnonzero(uses > (views == ("pair",)))
        for view in views:
            texts = vocabulary.views[view].sign().T @ uses
            idf = np.log((len(gold) + 1) / (texts + 1)) / np.log(len(gold) + 1)
            idfs[view] = (_VIEW_WEIGHTS[view] * idf.clip(0)).astype(np.float32)
        features = hstack([vocabulary.views[v][used] @ diags_array(idfs[v]) for v in views], "csr")
        factors.append((by_row @ bags[:, used], features))

    def primal(dual: Floats) -> list[Floats]:
        return [features.T @ (bags.T @ dual) for bags, features in factors]

    targets = np.eye(len(plan.labels), dtype=np.float32)[gold] - np.float32(1 / len(plan.labels))
    residual = targets * balance[:, None]
    dual, direction = np.zeros_like(residual), residual.copy()
    for _ in range(_ITERATIONS):
        pairs = zip(factors, primal(direction), strict=True)
        image = _PENALTY * direction + sum(bags @ (features @ w) for (bags, features), w in pairs)
        size = (residual**2).sum(axis=0) + 1e-12
        step = size / ((direction * image).sum(axis=0) + 1e-12)
        dual += step * direction
        residual -= step * image
        direction = residual + (residual**2).sum(axis=0) / size * direction
    of_words, of_pairs = primal(dual)
    weights = [*np.split(of_words, [len(idfs["folded"])]), of_pairs]
    pairs_of_views = zip(idfs.items(), weights, strict=True)
    return Ridge({view: _SCALE * idf[:, None] * own for (view, idf), own in pairs_of_views})
