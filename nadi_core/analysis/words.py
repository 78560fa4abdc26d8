"""The words that tell two dialects apart in a corpus, and those that misled a model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evidence import LeaveOneOut
from nadi_core.arrays import Ints
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError
from nadi_core.model.model import Model
from nadi_core.text import fold_all, normalise, spell_all

# The prior is the whole corpus, scaled down to this many words.
_PRIOR_WORDS = 1000
# Errors of one direction that are taken apart word by word, and the words read of each.
_PROBED_ERRORS = 100
_PROBED_WORDS = 60
# Spelling holds the GIL, so a corpus goes a part at a time.
_ROWS_A_STEP = 1_024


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


def _words_of(texts: Iterable[str]) -> Iterator[str]:
    # Unlike itertools.chain, a generator lets the app's other threads run.
    return (word for text in texts for word in text.split())


class _Vocabulary:
    """Spellings that fold alike are one numbered word, which goes by the commonest of them."""

    def __init__(self, spelled_texts: Sequence[str]) -> None:
        counts = Counter(_words_of(spelled_texts))
        spellings = [spelling for spelling, _ in counts.most_common()]
        self.names: list[str] = []
        self.by_folded: dict[str, int] = {}
        self._by_spelling: dict[str, int] = {}
        for spelling, folded in zip(spellings, fold_all(spellings), strict=True):
            if folded not in self.by_folded:
                self.by_folded[folded] = len(self.names)
                self.names.append(spelling)
            self._by_spelling[spelling] = self.by_folded[folded]

    def numbers(self, spellings: Iterable[str]) -> Ints:
        return np.fromiter(map(self._by_spelling.__getitem__, spellings), np.intp)


class WordCounts:
    """Which tweets of a labelled corpus have which words, however they are spelled."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._gold = corpus.labels.columns(corpus.require_gold())
        starts = range(0, len(corpus), _ROWS_A_STEP)
        texts = [text for at in starts for text in spell_all(corpus.texts[at : at + _ROWS_A_STEP])]
        vocabulary = _Vocabulary(texts)
        if not vocabulary.names:
            raise InputError(f"{corpus.name} has no Arabic words.")
        self._columns, self._words = vocabulary.by_folded, vocabulary.names
        words = vocabulary.numbers(_words_of(texts))
        tweets = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
        shape = len(texts), len(self._words)
        self._has_word = sparse.csc_array((np.ones(len(words), bool), (tweets, words)), shape)

    def separating(self, own: str, other: str, count: int = 12) -> list[SeparatingWord]:
        """The words most typical of `own` against `other`.

        They are ranked by the z-score of their log-odds ratio with an informative Dirichlet prior
        (Monroe, Colaresi and Quinn, 2008), which keeps rare words from winning by chance.
        """
        if own not in self.corpus.labels or other not in self.corpus.labels:
            return []
        ours, theirs = (
            (self._gold == column).astype(np.intp) @ self._has_word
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
    sides = model.labels.right_for([predicted, gold])
    if not len(errors) or not sides.any(axis=1).all():
        return []
    errors = errors[np.argsort(-evaluation.scores.confidence[errors], kind="stable")]
    texts = spell_all([evaluation.corpus.texts[row] for row in errors[:_PROBED_ERRORS]])
    trials = [LeaveOneOut(" ".join(text.split()[:_PROBED_WORDS])) for text in texts]
    scores = model.scores([text for trial in trials for text in trial.texts])
    wrong, right = np.log((sides @ scores.probabilities.T).clip(1e-12))
    ends = np.cumsum([len(trial.texts) for trial in trials])
    pulls: dict[str, list[float]] = defaultdict(list)
    for trial, odds in zip(trials, np.split(wrong - right, ends[:-1]), strict=True):
        for word, row in trial.rows.items():
            pulls[word].append(float(odds[0] - odds[row]))
    vocabulary = _Vocabulary(texts)
    found = [
        MisleadingWord(vocabulary.names[vocabulary.by_folded[word]], sum(each), len(each))
        for word, each in pulls.items()
        if sum(each) > 0
    ]
    return sorted(found, key=lambda word: -word.pull)[:count]
