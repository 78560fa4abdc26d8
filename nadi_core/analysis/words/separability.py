"""How well two dialects can be told apart, by a system and by their words alone."""

from dataclasses import dataclass

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.words.counts import WordCounts
from nadi_core.support.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class PairFigures:
    """How well two dialects can be told apart.

    Each accuracy is that of choosing between the two dialects alone, and a tie counts as half
    right.
    """

    rows: int
    # The system's accuracy on all the pair's tweets, and on those that have no name. It is None for
    # a system that gives labels without probabilities.
    accuracy: float | None
    nameless_rows: int
    nameless_accuracy: float | None
    # The accuracy of simply adding up the reference corpus's separating words, with and without the
    # names among them. It is None if the reference lacks either dialect.
    by_words: float | None
    by_words_less_names: float | None
    # Masks over the evaluation's rows: the pair's tweets that have no separating word, and those
    # whose separating words are all names.
    unseparated: Mask
    only_names: Mask
    # Whether the words were counted on these same tweets, which makes `by_words` too high.
    circular: bool


def pair_figures(evaluation: Evaluation, words: WordCounts, pair: tuple[str, str]) -> PairFigures:
    """Measure how well a pair of labels is told apart. `words` indexes the reference corpus."""
    corpus, scores = evaluation.corpus, evaluation.scores
    rows = np.flatnonzero(np.isin(evaluation.gold, pair))
    # Margins are signed so that a positive one is right.
    sign = np.where(evaluation.gold[rows] == pair[0], 1, -1)
    first, second = scores.labels.right_for(pair) @ scores.probabilities[rows].T
    margins, nameless = sign * (first - second), ~corpus.holds_name[rows]
    leanings = words.leanings([corpus.normalised[row] for row in rows], *pair)
    counted = set(pair) <= set(words.corpus.labels)
    silent = np.zeros((len(corpus), 2), bool)
    silent[rows] = (leanings == 0) & counted

    def two_way(margins: Floats, known: bool) -> float | None:
        return float(np.mean(np.sign(margins) + 1) / 2) if known and len(margins) else None

    return PairFigures(
        rows=len(rows),
        accuracy=two_way(margins, evaluation.has_probabilities),
        nameless_rows=int(nameless.sum()),
        nameless_accuracy=two_way(margins[nameless], evaluation.has_probabilities),
        by_words=two_way(sign * leanings[:, 0], counted),
        by_words_less_names=two_way(sign * leanings[:, 1], counted),
        unseparated=silent[:, 0],
        only_names=silent[:, 1] & ~silent[:, 0],
        circular=words.corpus.fingerprint == corpus.fingerprint,
    )
