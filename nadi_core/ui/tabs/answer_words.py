"""The words of an explained text as the page shows them, and one word's own map."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np

from nadi_core.analysis.evidence import NEUTRAL_EFFECT, WordEffect
from nadi_core.analysis.explanation import Explanation
from nadi_core.analysis.words.concordance import Concordance
from nadi_core.corpus import Corpus
from nadi_core.labels import is_right
from nadi_core.model.table_spans import Word
from nadi_core.support.arrays import Ints
from nadi_core.text.normalising import normalise, normalise_all
from nadi_core.ui.tab import PageRequest

MAX_WORDS_SHOWN = 400
_TWEETS_SHOWN = 3
# The tweets to show are the shortest among this many of a country's.
_CANDIDATES = 20


@dataclass(frozen=True)
class Token:
    """A run of text between spaces, and what is known of the word in it."""

    text: str
    # None in a text that is too long for its words to be weighed.
    weight: WordEffect | None
    # The word table's entry, and the word without its punctuation. None and "" without a table.
    entry: Word | None
    word: str

    @property
    def set_aside(self) -> bool:
        if self.weight is not None and self.weight.name:
            return True
        return self.entry is not None and self.entry.role != "counted"

    @property
    def usage(self) -> dict[str, float]:
        """The word's own map, which is empty if it has none."""
        return (self.entry and self.entry.usage) or {}

    @property
    def is_dialect(self) -> bool:
        return self.entry is not None and self.entry.marked and not self.set_aside


def tokens(text: str, explanation: Explanation) -> list[Token]:
    """Return the text's first `MAX_WORDS_SHOWN` tokens."""
    found = []
    entries = explanation.table_words
    runs = islice(re.finditer(r"\S+", text), MAX_WORDS_SHOWN)
    for run, weight in zip_longest(runs, explanation.words[:MAX_WORDS_SHOWN]):
        inside = [entry for entry in entries if entry.start < run.end() and run.start() < entry.end]
        entry = max(inside, key=lambda entry: entry.marked, default=None)
        found.append(Token(run[0], weight, entry, text[entry.start : entry.end] if entry else ""))
    return found


def set_phrases(text: str, explanation: Explanation) -> list[str]:
    """Return each run of words that the table set aside as a set phrase, once and as typed."""
    runs: list[list[int]] = []
    in_phrase = False
    for entry in explanation.table_words:
        if entry.role == "set phrase":
            if not in_phrase:
                runs.append([entry.start, entry.end])
            runs[-1][1] = entry.end
        in_phrase = entry.role == "set phrase"
    return list(dict.fromkeys(text[start:end] for start, end in runs))


def typical_words(shown: Sequence[Token], place: str) -> list[Token]:
    """Return the distinct dialect words that have a map, best first as a sign of `place`.

    A good sign is typical of the place by itself, and also counts for it in this text.
    """

    def strength(token: Token) -> float:
        share = sum(share for code, share in token.usage.items() if is_right(code, place))
        return share * max(token.weight.effect if token.weight else 0, NEUTRAL_EFFECT)

    mapped = {normalise(token.word): token for token in shown if token.is_dialect and token.usage}
    return sorted(mapped.values(), key=strength, reverse=True)


def chosen_token(shown: Sequence[Token], clicked: str, place: str) -> Token | None:
    """Return the token whose map to show: the clicked one, or else the most typical of `place`."""
    candidates = [token for token in shown if clicked and token.word == clicked]
    return next(iter(candidates or typical_words(shown, place)), None)


@dataclass(frozen=True)
class ShownTweet:
    """A reference tweet's label, and each of its tokens with whether it is the word looked for."""

    label: str
    parts: Sequence[tuple[str, bool]]


@dataclass(frozen=True)
class Attestations:
    """The number of tweets of `corpus` that hold a word, and a few of them."""

    corpus: Corpus
    count: int
    tweets: Sequence[ShownTweet]


def concordance(request: PageRequest) -> Concordance:
    """Return the reference tweets' index of words. Raises `PendingError` until it is built."""
    return request.result("job_index", Concordance.of, request.reference, of=None)


def attestations(request: PageRequest, word: str) -> Attestations:
    """Find a word in the reference tweets. Raises `PendingError` until those are indexed."""
    corpus = request.reference
    rows = concordance(request).rows_with(word)
    folded, tweets = normalise(word), []
    for row in _from_several_countries(corpus, rows):
        parts = corpus.texts[row].split()
        holds = [folded in words.split() for words in normalise_all(parts)]
        tweets.append(ShownTweet(corpus.gold_array[row], list(zip(parts, holds, strict=True))))
    return Attestations(corpus, len(rows), tweets)


def _from_several_countries(corpus: Corpus, rows: Ints) -> list[int]:
    """Choose a few short ones of `rows`, taking the labels that have most of them in turn."""
    gold = corpus.gold_array[rows]
    labels, counts = np.unique(gold, return_counts=True)
    by_label = [
        sorted(rows[gold == label][:_CANDIDATES].tolist(), key=lambda row: len(corpus.texts[row]))
        for label in labels[np.argsort(-counts, kind="stable")[:_TWEETS_SHOWN]]
    ]
    in_turn = (row for row in chain.from_iterable(zip_longest(*by_label)) if row is not None)
    return list(islice(in_turn, _TWEETS_SHOWN))
