"""The words that tell two dialects apart in a labelled corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from nadi_core.corpus import Corpus
from nadi_core.data.messages import Message
from nadi_core.errors import InputError
from nadi_core.members.features import incidence
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.hashing import RaggedArray
from nadi_core.text.lexicon import shipped_lexicon
from nadi_core.text.normalising import fold_all, normalise, spell_all

# The Dirichlet prior has the word frequencies of the whole corpus, and the weight of this many
# words.
_PRIOR_WORDS = 1000
# A word separates two dialects if its z-score reaches this.
SEPARATING_Z = 1.96
# Normalising holds the GIL, so a corpus is done in steps to let the app's other threads run.
_ROWS_PER_STEP = 1_024


@dataclass(frozen=True)
class SeparatingWord:
    word: str
    z: float
    # How many tweets of each of the two dialects contain the word.
    own: int
    other: int
    name: bool = False


@dataclass(frozen=True)
class WordRate:
    code: str
    tweets: int
    rate: float


def _words_of(texts: Iterable[str]) -> Iterator[str]:
    # Unlike itertools.chain, a generator lets the app's other threads run.
    return (word for text in texts for word in text.split())


def spellings_by_word(spelled_texts: Sequence[str]) -> dict[str, list[str]]:
    """Return the ways in which each folded word is spelled, commonest first."""
    spellings = [spelling for spelling, _ in Counter(_words_of(spelled_texts)).most_common()]
    by_folded = defaultdict(list)
    for spelling, folded in zip(spellings, fold_all(spellings), strict=True):
        by_folded[folded].append(spelling)
    return by_folded


class WordCounts:
    """An index of which tweets of a labelled corpus contain each word, in any spelling.

    Raises:
        NadiError: If the corpus has no labels, or no Arabic words.

    Example:
        >>> texts = ["الجو وايد حلو", "الاكل وايد حلو", "الجو حلو اوي", "الاكل حلو اوي"]
        >>> words = WordCounts(Corpus.of(texts, ["KW", "KW", "EG", "EG"]))
        >>> words.separating("KW", "EG")[0].word
        'وايد'
    """

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._gold = corpus.labels.columns(corpus.require_gold())
        starts = range(0, len(corpus), _ROWS_PER_STEP)
        texts = [
            text for at in starts for text in spell_all(corpus.texts[at : at + _ROWS_PER_STEP])
        ]
        if not (spellings := spellings_by_word(texts)):
            raise InputError(Message("no_arabic_words", corpus=corpus.name))
        self._columns = {folded: column for column, folded in enumerate(spellings)}
        self._words = [ways[0] for ways in spellings.values()]
        self._is_name = shipped_lexicon().held_by(self._words)
        column_of = {way: column for column, ways in enumerate(spellings.values()) for way in ways}
        words = np.fromiter(map(column_of.__getitem__, _words_of(texts)), np.intp)
        tweets = np.repeat(np.arange(len(texts)), [len(text.split()) for text in texts])
        shape = len(texts), len(self._words)
        self._has_word = sparse.csc_array((np.ones(len(words), bool), (tweets, words)), shape)
        # For each label and word, the number of tweets with that label that contain the word.
        by_label = np.equal.outer(np.arange(len(corpus.labels)), self._gold).astype(np.int32)
        self._counts = np.ascontiguousarray(by_label @ self._has_word)
        self._prior = np.diff(self._has_word.indptr) * (_PRIOR_WORDS / self._has_word.nnz)

    def separating(
        self, own: str, other: str, count: int = 12, names: bool | None = None
    ) -> list[SeparatingWord]:
        """Return the words that are most typical of `own` as against `other`.

        With `names=True` only names are returned, and with `names=False` only other words. Words
        are ranked by the z-score of their log-odds ratio with an informative Dirichlet prior
        (Monroe, Colaresi and Quinn, 2008), which keeps rare words from winning by chance.
        """
        if own not in self.corpus.labels or other not in self.corpus.labels:
            return []
        ours, theirs, _, z = self._contrast(own, other)
        typical = np.flatnonzero((z > 0) & (ours > 0) & (names is None or self._is_name == names))
        best = typical[np.argsort(-z[typical], kind="stable")[:count]]
        columns = (column[best].tolist() for column in (z, ours, theirs, self._is_name))
        return [
            SeparatingWord(self._words[at], *row) for at, *row in zip(best, *columns, strict=True)
        ]

    def leanings(self, normalised: Iterable[str], own: str, other: str) -> Floats:
        """Return an array of shape (n_texts, 2): the log-odds of `own` with and without names.

        They are summed over a text's separating words.
        """
        if own not in self.corpus.labels or other not in self.corpus.labels:
            return np.zeros((len(list(normalised)), 2))
        _, _, log_ratio, z = self._contrast(own, other)
        weight = log_ratio * (abs(z) >= SEPARATING_Z)
        weights = np.column_stack([weight, weight * ~self._is_name])
        # Few words separate a pair, and a small table is far quicker to look in.
        folded = list(self._columns)
        columns = {folded[column]: column for column in np.flatnonzero(weight).tolist()}
        held = [sorted({columns[w] for w in text.split() if w in columns}) for text in normalised]
        word_columns = RaggedArray.of(
            np.fromiter(chain.from_iterable(held), np.intp), list(map(len, held))
        )
        return np.asarray(incidence(word_columns, len(weights)) @ weights)

    def _contrast(self, own: str, other: str) -> tuple[Ints, Ints, Floats, Floats]:
        """Return each word's counts in the two dialects, its log-odds ratio, and its z-score."""
        ours, theirs = self._counts[self.corpus.labels.columns([own, other])]
        a, b = ours + self._prior, theirs + self._prior
        log_ratio = np.log(a * (b.sum() - b).clip(1e-9) / (b * (a.sum() - a).clip(1e-9)))
        return ours, theirs, log_ratio, log_ratio / np.sqrt(1 / a + 1 / b)

    def rows(self, word: str) -> Ints:
        """Return the positions of the tweets that contain `word`, in any spelling."""
        column = self._columns.get(normalise(word))
        return np.array([] if column is None else self._has_word[:, [column]].indices, np.intp)

    def rates(self, word: str) -> list[WordRate]:
        """Return the number and the share of each label's tweets that contain `word`."""
        totals = np.bincount(self._gold)
        tweets = np.bincount(self._gold[self.rows(word)], minlength=len(totals))
        rows = zip(self.corpus.labels, tweets.tolist(), (tweets / totals).tolist(), strict=True)
        return [WordRate(*row) for row in rows]
