"""`Span`, and how a model that has no word table reads a text that is longer than a tweet.

The text is cut into parts, which are sentences, or a few words each where a sentence is long. A
hidden Markov model gives each part a label, and a run of parts with one label is a span. The whole
text's probabilities are the mean of its spans', weighted by their numbers of words. A word table
finds its spans by itself, in `table_spans`.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nadi_core.ensemble.likelihood import pooled
from nadi_core.labels import MSA, LabelSpace, region_of
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.normalising import spell_all

# A text is long if its Arabic words alone would not fit in a tweet.
TWEET_LENGTH = 280
# A shorter text may mix dialects if it is this long and has a full stop inside, which few tweets
# do.
_PARAGRAPH_LENGTH = 120
_FULL_STOP = re.compile(r"[.!؟](?<=[\u0621-\u0652].)\s+[\u0621-\u064a]")

# A sentence below the minimum is joined to the next. One above the maximum is cut into parts of
# about the minimum length.
_MIN_WORDS, _MAX_WORDS = 4, 18
_SENTENCE_END = re.compile(r"(?<![.!?؟؛…])[.!?؟؛…]++[\"'»”)\]]*+(?![!-~])|\n")
_ARABIC_WORD = re.compile(r"(?<!\S)[^\s\u0621-\u06d3\ufb50-\ufefc]*+\S")

# The share of a dialect's sentences that look like Standard Arabic, and the share of all sentences
# that point to the wrong label.
_NEUTRAL, _MISLEADING = 0.25, 0.01
_CORRELATION = 0.2
# A text changes label only a few times, so the odds against a change at any one place grow with its
# number of words, up to the length of a paragraph. These are the odds per word for each kind of
# change, chosen with benchmarks/long_texts.py.
_TO_OR_FROM_MSA, _BETWEEN_REGIONS, _WITHIN_A_REGION = 0.25, 0.4, 4.0
_PARAGRAPH_WORDS = 150


@dataclass(frozen=True)
class Span:
    """A stretch of a text that is in one dialect.

    Attributes:
        start: Where the stretch starts, in characters of the text as it was given.
        end: Where it ends, so that the stretch is `text[start:end]`.
        dialect: A country's code, or `MSA`.
        confidence: The probability of that label.

    Example:
        >>> import nadi_core
        >>> text = "عامل إيه النهارده"
        >>> [text[span.start : span.end] == text for span in nadi_core.load().spans(text)[0]]
        [True]
    """

    start: int
    end: int
    dialect: str
    confidence: float


class Clause(NamedTuple):
    """The part `text[start:end]`, its number of Arabic words, and the text to score for it."""

    start: int
    end: int
    words: int
    context: str


# A function that scores texts without splitting them. It returns the ensemble's scores, followed by
# those of any members.
Scorer = Callable[[list[str]], Sequence[Scores]]


def score_in_parts(
    texts: Sequence[str], wholes: Sequence[Scores], score: Scorer, prior: Floats
) -> Sequence[Scores]:
    """Return `wholes`, with the rows of long or mixed texts computed again from their spans.

    `wholes` is the result of `score(texts)`.
    """
    long, paragraphs = rows_to_split(texts, wholes[0])
    if not long and not paragraphs:
        return wholes
    found = _segment({row: parts_of(texts[row]) for row in sorted(long + paragraphs)}, score, prior)
    kept = np.isin(found.rows, [*long, *found.mixed_rows()])
    rows, words = found.rows[kept], found.words[kept]
    shares = words / np.bincount(rows, words)[rows]
    results = []
    for whole, by_span in zip(wholes, found.probabilities, strict=True):
        probabilities = whole.probabilities.copy()
        probabilities[rows] = 0
        np.add.at(probabilities, rows, by_span[kept] * shares[:, None])
        results.append(replace(whole, probabilities=probabilities))
    return results


def find_spans(
    texts: Sequence[str], answers: Scores, score: Scorer, prior: Floats
) -> list[list[Span]]:
    """Return each text's spans. A text in one dialect has one span, and an `und` text has none."""
    wholes = zip(texts, answers.predicted.tolist(), answers.confidence.tolist(), strict=True)
    spans = [[Span(0, len(text), code, sure)] if sure else [] for text, code, sure in wholes]
    parts = ((row, parts_of(text)) for row, text in enumerate(texts) if spans[row])
    if divisible := {row: own for row, own in parts if len(own) > 1}:
        found = _segment(divisible, score, prior)
        best = Scores.of(found.probabilities[0], answers.labels)
        mixed: dict[int, list[Span]] = {row: [] for row in found.mixed_rows()}
        columns = (found.rows, found.starts, found.ends, best.predicted, best.confidence)
        for row, *fields in zip(*(column.tolist() for column in columns), strict=True):
            mixed.get(row, []).append(Span(*fields))
        return [mixed.get(row, whole) for row, whole in enumerate(spans)]
    return spans


def parts_of(text: str) -> list[Clause]:
    """Return a text's parts in order. Only spaces lie between them.

    A few words are too little to judge, so each part of a long sentence is scored together with the
    parts on either side.
    """
    words = [word.start() for word in _ARABIC_WORD.finditer(text)]
    ends = [end.end() for end in _SENTENCE_END.finditer(text)]
    # This maps the number of each sentence's first word to the character where the sentence starts.
    starts, first = {0: 0}, 0
    for end, word in zip(ends, np.searchsorted(words, ends).tolist(), strict=True):
        if min(word - first, len(words) - word) >= _MIN_WORDS:
            starts[first := word] = end
    parts = []
    bounds = [*starts.items(), (len(words), len(text))]
    for (first, start), (last, end) in pairwise(bounds):
        size = last - first
        count = 1 if size <= _MAX_WORDS else -(-size // _MIN_WORDS)
        firsts = [first + size * part // count for part in range(count + 1)]
        cuts = [start, *(words[word] for word in firsts[1:-1]), end]
        for n in range(count):
            own, context = text[cuts[n] : cuts[n + 1]], cuts[max(n - 1, 0) : n + 3]
            trimmed = cuts[n + 1] - len(own.lstrip()), cuts[n] + len(own.rstrip())
            held = max(firsts[n + 1] - firsts[n], 1)
            parts.append(Clause(*trimmed, held, text[context[0] : context[-1]].strip()))
    return parts


@dataclass(frozen=True, eq=False)
class _Segmentation:
    """Arrays with an entry for each span. `probabilities` has one for each result of `score`."""

    rows: Ints
    starts: Ints
    ends: Ints
    words: Ints
    probabilities: list[Floats]

    def mixed_rows(self) -> list[int]:
        """Return the rows whose spans do not all have the same label."""
        changes = (np.diff(self.probabilities[0].argmax(axis=1)) != 0) & (np.diff(self.rows) == 0)
        return list(self.rows[1:][changes].tolist())


def _segment(parts: dict[int, list[Clause]], score: Scorer, prior: Floats) -> _Segmentation:
    """Group each row's parts into spans by the ensemble's scores. Wholly `und` runs are dropped."""
    flat = [(row, p.start, p.end, p.words, len(p.context)) for row in parts for p in parts[row]]
    owners, starts, ends, words, read = np.array(flat).T
    contexts = [part.context for own in parts.values() for part in own]
    # Texts that differ in a word, as an explanation's do, share most of their parts.
    places: dict[str, int] = {}
    order = [places.setdefault(context, len(places)) for context in contexts]
    scored = score(list(places))
    labels, ratios = scored[0].labels, [each.probabilities[order] / prior for each in scored]
    # Contexts overlap, so each counts only for the part that it is about.
    own_evidence = _log_likelihoods(ratios[0], labels, _NEUTRAL) * ((ends - starts) / read)[:, None]
    lengths = np.minimum(np.bincount(owners, words)[owners], _PARAGRAPH_WORDS)
    path = _likeliest_path(own_evidence, owners, lengths, labels)
    # A run of dialect may well contain neutral sentences. Less of that is allowed for in a run of
    # MSA, or its confidence would stay low.
    neutral = np.where(np.array(labels.codes)[path, None] == MSA, _NEUTRAL / 3, _NEUTRAL)
    evidence = (_log_likelihoods(each, labels, neutral) for each in ratios)

    firsts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(path, prepend=-1))
    lasts = np.append(firsts[1:], len(flat)) - 1
    runs = (contexts[first : last + 1] for first, last in zip(firsts, lasts, strict=True))
    weights = np.array([new for run in runs for new in _novelty(run)]) * scored[0].answered[order]
    sizes = np.add.reduceat(weights, firsts)
    judged = sizes > 0
    sums = (np.add.reduceat(each * weights[:, None], firsts)[judged] for each in evidence)
    return _Segmentation(
        owners[firsts][judged],
        starts[firsts][judged],
        ends[lasts][judged],
        np.add.reduceat(words, firsts)[judged],
        [pooled(each, sizes[judged], prior, _CORRELATION) for each in sums],
    )


def rows_to_split(texts: Sequence[str], scores: Scores) -> tuple[list[int], list[int]]:
    """Return the rows of long texts, and those of shorter texts that have several sentences."""
    lengths = np.fromiter(map(len, texts), np.intp, len(texts)) * scores.answered
    rows = np.flatnonzero(lengths > TWEET_LENGTH).tolist()
    spelled = spell_all([texts[row] for row in rows]) if rows else []
    long = {row for row, words in zip(rows, spelled, strict=True) if len(words) > TWEET_LENGTH}
    others = set(np.flatnonzero(lengths > _PARAGRAPH_LENGTH).tolist()) - long
    return list(long), [row for row in others if _FULL_STOP.search(texts[row])]


def _novelty(contexts: Sequence[str]) -> Iterator[float]:
    """Yield the share of each context's word pairs that are new, since repeats add no evidence."""
    seen: set[tuple[str, str]] = set()
    for context in contexts:
        pairs = set(pairwise(context.split()))
        yield len(pairs - seen) / len(pairs) if pairs else 1.0
        seen |= pairs


def _log_likelihoods(ratios: Floats, labels: LabelSpace, neutral: Floats | float) -> Floats:
    """Return each part's log-likelihood under each label.

    An `und` part favours no label, so it takes the label of its neighbours.
    """
    standard = ratios[:, labels.columns([MSA])] if MSA in labels else ratios
    return np.asarray(np.log(ratios + neutral * (standard - ratios) + _MISLEADING))


def _likeliest_path(evidence: Floats, owners: Ints, lengths: Floats, labels: LabelSpace) -> Ints:
    """Return each part's label column, by running Viterbi's algorithm on all texts at once.

    For each part, `owners` says which text it is in, and `lengths` how many words that text has.
    """
    regions = np.array([region_of(code) for code in labels])
    odds = np.where(regions[:, None] == regions, _WITHIN_A_REGION, _BETWEEN_REGIONS)
    odds[regions == MSA] = odds[:, regions == MSA] = _TO_OR_FROM_MSA
    changes = 1 - np.eye(len(labels))
    by_kind, by_length = changes * np.log(odds), np.log(lengths)[:, None]
    _, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
    steps = [firsts[counts > step] + step for step in range(1, counts.max())]
    best = evidence.copy()
    for at in steps:
        costs = by_kind + changes * by_length[at, None]
        best[at] += (best[at - 1, :, None] - costs).max(axis=1)
    path = best.argmax(axis=1)
    for at in reversed(steps):
        costs = by_kind[path[at]] + changes[path[at]] * by_length[at]
        path[at - 1] = (best[at - 1] - costs).argmax(axis=1)
    return np.asarray(path)
