"""A survey of a corpus, set beside its gold labels where it has them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nadi_core.analysis.comparison import Comparison, compare
from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.survey import Survey, survey
from nadi_core.corpus import Corpus
from nadi_core.model.model import Model
from nadi_core.scores import Scores


@dataclass(frozen=True, eq=False)
class Findings:
    """The last two fields need gold labels, and a set that is large enough to judge."""

    survey: Survey
    # How many predictions adapting changes.
    changed: int
    gold_shares: dict[str, float] | None = None
    adapting: Comparison | None = None


def examine(
    model: Model, corpus: Corpus, scores: Scores, without: Collection[str] = ()
) -> Findings:
    """Survey `corpus`, less the rows whose gold label is in `without`, and adapt its `scores`."""
    if without:
        kept = ~np.isin(corpus.require_gold(), list(without))
        corpus, scores = corpus.take(kept), scores.take(kept)
    surveyed = survey(model, [(corpus.texts, scores)])
    adapted = surveyed.estimate.adapt(scores)
    changed = int(np.sum(adapted.predicted != scores.predicted))
    if corpus.gold is None or not surveyed.estimate.judged:
        return Findings(surveyed, changed)
    counts = Counter(corpus.take(scores.answered).require_gold())
    shares = {code: counts[code] / counts.total() for code in scores.labels}
    comparison = compare(Evaluation(corpus, scores), Evaluation(corpus, adapted))
    return Findings(surveyed, changed, shares, comparison)
