"""Texts longer than a tweet, read sentence by sentence.

A hidden Markov model gives each sentence a label, and a run of one label is a span. The whole
text's probabilities are the mean of its spans', weighted by their words.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nadi_core.arrays import Floats, Ints
from nadi_core.ensemble.likelihood import pooled
from nadi_core.labels import MSA, LabelSpace, region_of
from nadi_core.scores import Scores
from nadi_core.text import spell_all

# A text is long if its Arabic words alone would not fit in a tweet.
TWEET_LENGTH = 280
# A shorter one may be mixed if it has this length and a full stop inside, as few tweets have.
_PARAGRAPH_LENGTH = 120
_FULL_STOP = re.compile(r"[.!؟](?<=[\u0621-\u0652].)\s+[\u0621-\u064a]")

# A shorter sentence is joined to the next, and a longer one is cut into equal parts.
_FEWEST_WORDS, _MOST_WORDS = 4, 18
_SENTENCE_END = re.compile(r"(?<![.!?؟؛…])[.!?؟؛…]++[\"'»”)\]]*+(?![!-~])|\n")
_TOKEN = re.compile(r"\S+")
_ARABIC_LETTER = re.compile("[\u0621-\u06d3\ufb50-\ufefc]")

# The share of a dialect's sentences that read as Standard Arabic, and of any that mislead.
_NEUTRAL, _MISLEADING = 0.15, 0.01
_CORRELATION = 0.2
# What a change of label costs, in log-likelihood. train/long_texts.py measures these choices.
_TO_OR_FROM_MSA, _BETWEEN_REGIONS, _WITHIN_A_REGION = 3.5, 4.0, 8.0


@dataclass(frozen=True)
class Span:
    """`text[start:end]` is in `dialect`. Offsets count characters of the text as it was given."""

    start: int
    end: int
    dialect: str
    confidence: float


# Gives the ensemble's scores for some texts, each read whole, and then any members' scores.
Scorer = Callable[[list[str]], Sequence[Scores]]


def score_in_parts(
    texts: Sequence[str], wholes: Sequence[Scores], score: Scorer, prior: Floats
) -> Sequence[Scores]:
    """`wholes`, which is `score(texts)`, with long or mixed texts worked out from their spans."""
    long, paragraphs = _rows_to_split(texts, wholes[0])
    if not long and not paragraphs:
        return wholes
    found = _segment(texts, sorted(long + paragraphs), score, prior)
    kept = np.isin(found.rows, long + found.mixed_rows())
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
    """Each text's spans. A text in one dialect is one span with its answer; `und` has none."""
    spans: list[list[Span]] = [[] for _ in texts]
    rows = np.flatnonzero(answers.answered).tolist()
    if not rows:
        return spans
    found = _segment(texts, rows, score, prior)
    best = Scores.of(found.probabilities[0], answers.labels)
    columns = (found.rows, found.starts, found.ends, best.predicted, best.confidence)
    for row, *fields in zip(*(column.tolist() for column in columns), strict=True):
        spans[row].append(Span(*fields))
    for row in set(rows) - set(found.mixed_rows()):
        answer = str(answers.predicted[row]), float(answers.confidence[row])
        spans[row] = [Span(0, len(texts[row]), *answer)]
    return spans


@dataclass(frozen=True, eq=False)
class _Segmentation:
    """An entry for each span. `probabilities` has a matrix, spans by labels, for each scorer."""

    rows: Ints
    starts: Ints
    ends: Ints
    words: Ints
    probabilities: list[Floats]

    def mixed_rows(self) -> list[int]:
        """The rows whose spans are not all of one label."""
        changes = (np.diff(self.probabilities[0].argmax(axis=1)) != 0) & (np.diff(self.rows) == 0)
        return list(self.rows[1:][changes].tolist())


def _segment(texts: Sequence[str], rows: list[int], score: Scorer, prior: Floats) -> _Segmentation:
    """These rows' spans, as the ensemble sees them. A row with no sentence to judge has none."""
    parts = [(row, *part) for row in rows for part in sentences(texts[row])]
    owners, starts, ends, words = np.array(parts).T
    # Texts that differ in a word, as an explanation's do, share most of their sentences.
    places: dict[str, int] = {}
    written = [texts[row][start:end] for row, start, end, _ in parts]
    order = [places.setdefault(sentence, len(places)) for sentence in written]
    scored = score(list(places))
    evidence = [_log_likelihoods(each, prior)[order] for each in scored]
    path = _likeliest_path(evidence[0], owners, _switch_costs(scored[0].labels))

    firsts = np.flatnonzero(np.diff(owners, prepend=-1) | np.diff(path, prepend=-1))
    lasts = np.append(firsts[1:], len(parts)) - 1
    runs = (written[first : last + 1] for first, last in zip(firsts, lasts, strict=True))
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


def sentences(text: str) -> Iterator[tuple[int, int, int]]:
    """The start, end and number of Arabic words of each part. Only spaces lie between parts."""
    cuts, counts = [0], []
    words: list[int] = []
    for start, end in pairwise(
        [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    ):
        tokens = _TOKEN.finditer(text, start, end)
        words += [token.start() for token in tokens if _ARABIC_LETTER.search(token[0])]
        if len(words) >= _FEWEST_WORDS:
            pieces = -(-len(words) // _MOST_WORDS)
            firsts = [len(words) * piece // pieces for piece in range(pieces + 1)]
            cuts += [*(words[first] for first in firsts[1:-1]), end]
            counts += [last - first for first, last in pairwise(firsts)]
            words = []
    # The last few words join the part before them.
    cuts[max(len(counts), 1) :] = [len(text)]
    counts[-1:] = [sum(counts[-1:]) + len(words)]
    for (start, end), count in zip(pairwise(cuts), counts, strict=True):
        part = text[start:end]
        yield end - len(part.lstrip()), start + len(part.rstrip()), max(count, 1)


def _rows_to_split(texts: Sequence[str], scores: Scores) -> tuple[list[int], list[int]]:
    """The long texts, and the shorter ones of several sentences. Most tweets cost only a `len`."""
    lengths = np.fromiter(map(len, texts), np.intp, len(texts)) * scores.answered
    rows = np.flatnonzero(lengths > TWEET_LENGTH).tolist()
    spelled = spell_all([texts[row] for row in rows]) if rows else []
    long = {row for row, words in zip(rows, spelled, strict=True) if len(words) > TWEET_LENGTH}
    others = set(np.flatnonzero(lengths > _PARAGRAPH_LENGTH).tolist()) - long
    return list(long), [row for row in others if _FULL_STOP.search(texts[row])]


def _novelty(span: Sequence[str]) -> Iterator[float]:
    """The share of each sentence's word pairs that are new: saying it again is no more evidence."""
    seen: set[tuple[str, str]] = set()
    for sentence in span:
        pairs = set(pairwise(sentence.split()))
        yield len(pairs - seen) / len(pairs) if pairs else 1.0
        seen |= pairs


def _log_likelihoods(scores: Scores, prior: Floats) -> Floats:
    """Sentences by labels. An `und` sentence favours no label, so it goes with its neighbours."""
    ratios = scores.probabilities / prior
    if MSA in scores.labels:
        ratios += _NEUTRAL * (ratios[:, scores.labels.columns([MSA])] - ratios)
    return np.asarray(np.log(ratios + _MISLEADING))


def _switch_costs(labels: LabelSpace) -> Floats:
    """Labels by labels."""
    regions = np.array([region_of(code) for code in labels])
    costs = np.where(regions[:, None] == regions, _WITHIN_A_REGION, _BETWEEN_REGIONS)
    costs[regions == MSA] = costs[:, regions == MSA] = _TO_OR_FROM_MSA
    np.fill_diagonal(costs, 0)
    return costs


def _likeliest_path(evidence: Floats, owners: Ints, costs: Floats) -> Ints:
    """Each sentence's label column, by Viterbi's algorithm. All texts take each step together."""
    _, firsts, lengths = np.unique(owners, return_index=True, return_counts=True)
    best = evidence.copy()
    steps = [firsts[lengths > step] + step for step in range(1, lengths.max())]
    for at in steps:
        best[at] += (best[at - 1, :, None] - costs).max(axis=1)
    path = best.argmax(axis=1)
    for at in reversed(steps):
        path[at - 1] = (best[at - 1] - costs[path[at]]).argmax(axis=1)
    return np.asarray(path)
