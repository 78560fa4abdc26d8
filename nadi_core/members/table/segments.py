"""Dividing a text: which words lie in dialect, and where one dialect gives way to another.

Each is the likeliest path through a chain of states, by Viterbi's algorithm. A change of state has
a cost, which is lower at the start of a sentence. It grows with the length of the text, or else a
long text would change somewhere by chance. The costs were chosen with benchmarks/dialectness.py and
benchmarks/long_texts.py.
"""

from typing import NamedTuple

import numpy as np

from nadi_core.members.table.rows import FIRST_DIALECT, STEP, ReadWords
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.compiling import compiled, inner


class Costs(NamedTuple):
    """A change costs `base`, plus `by_length` times the log of the words, plus `mid_sentence`."""

    base: float
    by_length: float
    mid_sentence: float


# Between MSA and dialect, in log-odds; and between two dialects, in the units of a row's evidence.
TO_OR_FROM_MSA = Costs(-0.3, 0.55, 2.0)
BETWEEN_DIALECTS = Costs(-3.0, 4.0, 1.0)
# Neighbours share most of their words, so a change between them costs this many times as much.
_WITHIN_A_REGION = 3
# With fewer words in dialect than this, a text is taken to have one dialect.
MIN_WORDS_TO_DIVIDE = 20


@compiled
def divide(
    words: ReadWords,
    rows: Ints,
    regions: Ints,
    log_odds: Floats,
    to_or_from_msa: Costs,
    between_dialects: Costs,
) -> tuple[Ints, Ints, Ints]:
    """Return which words lie in dialect, each passage's first word, and each text's first passage.

    `regions` numbers the region of each dialect. Every text has at least one passage. Both lists of
    firsts end with one past the last.
    """
    text_starts, starts_sentence, texts = (
        words.text_starts,
        words.starts_sentence,
        len(words.text_starts) - 1,
    )
    in_dialect, starts_passage = np.zeros(len(rows), np.uint8), np.zeros(len(rows), np.uint8)
    starts, first_passages, count = (
        np.empty(len(rows) + texts + 1, np.int64),
        np.empty(texts + 1, np.int64),
        0,
    )
    for text in range(texts):
        first, last = text_starts[text], text_starts[text + 1]
        first_passages[text], starts[count], count = count, first, count + 1
        found = find_dialect_words(
            log_odds, starts_sentence, first, last, to_or_from_msa, in_dialect
        )
        if found >= MIN_WORDS_TO_DIVIDE:
            _find_passages(
                rows,
                regions,
                in_dialect,
                starts_sentence,
                first,
                last,
                between_dialects,
                starts_passage,
            )
            for word in range(first, last):
                starts[count], count = word, count + starts_passage[word]
    first_passages[texts], starts[count] = count, len(rows)
    return in_dialect, starts[: count + 1], first_passages


@inner
def find_dialect_words(
    log_odds: Floats, starts_sentence: Ints, first: int, last: int, costs: Costs, in_dialect: Ints
) -> int:
    """Set `in_dialect` for the words from `first` to `last`, and return how many are.

    `log_odds` has each word's evidence for dialect against MSA.
    """
    # With two states it is enough to follow how far the best path that ends in dialect is ahead of
    # the best that ends in MSA. Once one leads by more than a change costs, it decides the past.
    cost, lead, undecided, count = (
        costs.base + costs.by_length * np.log(max(last - first, 1)),
        0.0,
        first,
        0,
    )
    for word in range(first, last + 1):
        limit = cost + costs.mid_sentence * (1 - starts_sentence[word]) if word < last else 0.0
        if abs(lead) >= limit:
            for earlier in range(undecided, word):
                in_dialect[earlier] = lead > 0
            count += (word - undecided) * (lead > 0)
            lead, undecided = limit if lead > 0 else -limit, word
        if word < last:
            lead += log_odds[word]
    return count


@compiled
def _find_passages(
    rows: Ints,
    regions: Ints,
    in_dialect: Ints,
    starts_sentence: Ints,
    first: int,
    last: int,
    costs: Costs,
    starts_passage: Ints,
) -> None:
    """Set `starts_passage` where the dialect changes, among the words from `first` to `last`."""
    cost, dialects = costs.base + costs.by_length * np.log(last - first), len(regions)
    # For each dialect: the score of the best path that ends in it, and where its last run began.
    scores, began = np.zeros(dialects, np.int32), np.full(dialects, first, np.int32)
    # For each word: where the last run began, on the best path up to the word before it.
    best_began = np.empty(last - first + 1, np.int32)
    for word in range(first, last + 1):
        # Looking for a change only at every third word, or where a sentence starts, is enough.
        if word == last or starts_sentence[word] or (word - first) % 3 == 0:
            best = 0
            for dialect in range(dialects):
                best = dialect if scores[dialect] > scores[best] else best
            best_began[word - first] = began[best]
            if word == last:
                break
            price = cost + costs.mid_sentence * (1 - starts_sentence[word])
            far, near = (
                scores[best] - np.int32(price / STEP),
                scores[best] - np.int32(_WITHIN_A_REGION * price / STEP),
            )
            region = regions[best]
            for dialect in range(dialects):
                by_change = near if regions[dialect] == region else far
                began[dialect] = word if scores[dialect] < by_change else began[dialect]
                scores[dialect] = max(scores[dialect], by_change)
        if in_dialect[word]:
            for dialect in range(dialects):
                scores[dialect] += rows[word, FIRST_DIALECT + dialect]
    word = best_began[last - first]
    while word > first:
        starts_passage[word] = True
        word = best_began[word - first]
