"""The words that tell two dialects apart in a corpus, and those that misled a model."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.arrays import Ints
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.model.model import Model
from nadi_core.text import normalise, normalise_all

# The prior is the whole corpus, scaled down to this many words.
_PRIOR_WORDS = 1000
# Errors of one direction that are taken apart word by word, and the words read of each.
_PROBED_ERRORS = 100
_PROBED_WORDS = 60


@dataclass(frozen=True)
class SeparatingWord:
    word: str
    z: float
    # The tweets of each dialect that have the word.
    own: int
    other: int


@dataclass(frozen=True)
class MisleadingWord:
    word: str
    # Summed over the errors: the log-odds of the wrong dialect lost by deleting the word.
    pull: float
    errors: int


@dataclass(frozen=True)
class WordRate:
    code: str
    tweets: int
    rate: float


class WordCounts:
    """Which tweets of a labelled corpus have which words, after normalising."""

    def __init__(self, corpus: Corpus) -> None:
        from sklearn.feature_extraction.text import CountVectorizer

        self.corpus = corpus
        self._gold = corpus.labels.columns(corpus.require_gold())
        texts = normalise_all(corpus.texts)
        if not any(texts):
            raise InputError(f"{corpus.name} has no Arabic words.")
        vectoriser = CountVectorizer(analyzer=str.split, binary=True, dtype=np.int32)
        self._has_word = vectoriser.fit_transform(texts).tocsc()
        self._columns: dict[str, int] = vectoriser.vocabulary_
        self._words = vectoriser.get_feature_names_out()

    def separating(self, own: str, other: str, count: int = 12) -> list[SeparatingWord]:
        """The words most typical of `own` against `other`.

        They are ranked by the z-score of their log-odds ratio with an informative Dirichlet prior
        (Monroe, Colaresi and Quinn, 2008), which keeps rare words from winning by chance.
        """
        if own not in self.corpus.labels or other not in self.corpus.labels:
            return []
        ours, theirs = (
            (self._gold == column) @ self._has_word
            for column in self.corpus.labels.columns([own, other])
        )
        prior = np.diff(self._has_word.indptr) * (_PRIOR_WORDS / self._has_word.nnz)
        a, b = ours + prior, theirs + prior
        log_ratio = np.log(a / (a.sum() - a).clip(1e-9)) - np.log(b / (b.sum() - b).clip(1e-9))
        z = log_ratio / np.sqrt(1 / a + 1 / b)
        typical = np.flatnonzero((z > 0) & (ours > 0))
        return [
            SeparatingWord(self._words[word], float(z[word]), int(ours[word]), int(theirs[word]))
            for word in typical[np.argsort(-z[typical], kind="stable")[:count]]
        ]

    def rows(self, word: str) -> Ints:
        """The positions of the tweets that have `word`, however it is spelled."""
        column = self._columns.get(normalise(word))
        return np.array([] if column is None else self._has_word[:, [column]].indices, np.intp)

    def rates(self, word: str) -> list[WordRate]:
        """For each label, its tweets that have `word`, and their share."""
        totals = np.bincount(self._gold)
        tweets = np.bincount(self._gold[self.rows(word)], minlength=len(totals))
        rows = zip(self.corpus.labels, tweets.tolist(), (tweets / totals).tolist(), strict=True)
        return [WordRate(*row) for row in rows]


def misleading_words(
    model: Model, evaluation: Evaluation, gold: str, predicted: str, count: int = 12
) -> list[MisleadingWord]:
    """The words that pulled `gold` tweets to `predicted`, found by deleting each in turn.

    It reads the 100 most confident of those errors.
    """
    errors = np.flatnonzero((evaluation.gold == gold) & (evaluation.predicted == predicted))
    if not len(errors) or gold not in model.labels or predicted not in model.labels:
        return []
    errors = errors[np.argsort(-evaluation.scores.confidence[errors], kind="stable")]
    tweets = [evaluation.normalised[row].split()[:_PROBED_WORDS] for row in errors[:_PROBED_ERRORS]]
    # Deleting "" deletes nothing, and gives the tweet's own odds.
    probes = [(words, word) for words in tweets for word in dict.fromkeys(["", *words])]
    scores = model.scores(" ".join(w for w in words if w != word) for words, word in probes)
    wrong, right = scores.probabilities[:, model.labels.columns([predicted, gold])].T.clip(1e-12)
    pulls: dict[str, float] = defaultdict(float)
    counts: Counter[str] = Counter()
    whole = 0.0
    for (_, word), odds in zip(probes, np.log(wrong / right).tolist(), strict=True):
        if word:
            pulls[word] += whole - odds
            counts[word] += 1
        else:
            whole = odds
    strongest = sorted(pulls, key=lambda word: -pulls[word])[:count]
    return [MisleadingWord(w, pulls[w], counts[w]) for w in strongest if pulls[w] > 0]
