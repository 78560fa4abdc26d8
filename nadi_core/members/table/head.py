"""From the rows of a text's words to its probabilities, by two questions.

The first is whether there is any dialect here, which the sum of the words' marks answers. Marks are
never negative, so plain words do not outvote a dialect word. The second is whose dialect it is.
"""

from typing import NamedTuple

import numpy as np

from nadi_core.members.table.rows import BLOCK, FIRST_DIALECT, MARK, STEP, WEIGHT, ReadWords
from nadi_core.members.table.segments import Costs, divide, find_dialect_words
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.compiling import compiled, inner

# Past this many words a passage counts by its average, so that length alone never makes it surer.
LONG_PASSAGE = 50
# Any long text gathers faint marks by chance. If no stretch of it is in dialect, its marks count as
# if it had only this many words.
_SCATTERED_WORDS = 8
# Added to the sum of the marks, so that its logarithm is finite.
LEAST_MARK = 1e-3

# The softplus of each value that a byte can hold.
SOFTPLUS = np.logaddexp(0, np.arange(-128, 128) * STEP).astype(np.float32)


class Head(NamedTuple):
    """The weights that are applied to a sum of rows.

    Its features are the log of the marks, the log of one more than the number of words, and the
    other columns over the square root of one more than the words' weights. The log-odds of any
    dialect are `any_dialect` times (the first feature, 1). A dialect's logit is its row of
    `output` times (the hidden layer, its own feature, 1).
    """

    any_dialect: Floats
    # (features + 1 for the bias, hidden units)
    hidden: Floats
    # (dialects, hidden units + 2)
    output: Floats


class Answered(NamedTuple):
    """What a table makes of some texts. Probabilities are by dialect, with MSA last."""

    # For each text.
    probabilities: Floats
    dialectness: Floats
    first_passages: Ints
    # For each word that was read: its evidence for dialect against MSA, and whether it lies in
    # dialect.
    log_odds: Floats
    in_dialect: Ints
    # For each passage of one dialect: its first word, its features and its probabilities.
    passage_starts: Ints
    passage_features: Floats
    passage_probabilities: Floats


@compiled
def answer(
    words: ReadWords, rows: Ints, head: Head, log_odds_of_mark: Floats, costs: tuple[Costs, Costs]
) -> Answered:
    """Divide each text into passages of one dialect, judge each, and join their probabilities."""
    text_starts, starts_sentence, dialects = (
        words.text_starts,
        words.starts_sentence,
        len(head.output),
    )
    log_odds = np.empty(len(rows), np.float32)
    for word in range(len(rows)):
        log_odds[word] = log_odds_of_mark[_as_byte(rows[word, MARK])]
    in_dialect, starts, first_passages = divide(words, rows, dialects, log_odds, *costs)

    passages, earlier_use = len(starts) - 1, _earlier_uses(text_starts, words.folded_keys)
    features, hidden = (
        np.zeros((passages, rows.shape[1]), np.float32),
        np.empty(head.hidden.shape[1], np.float32),
    )
    probabilities, dialect_words = (
        np.empty((passages, dialects + 1), np.float32),
        np.empty(passages, np.int64),
    )
    for passage in range(passages):
        first, last = starts[passage], starts[passage + 1]
        _add_up(rows, in_dialect, earlier_use, first, last, features[passage])
        _judge(head, features[passage], hidden, probabilities[passage])
        is_dialect = probabilities[passage, dialects] < 0.5
        dialect_words[passage] = _agree(
            is_dialect, log_odds, starts_sentence, first, last, costs[0], in_dialect
        )
    of_texts, dialectness = _join(probabilities, dialect_words, first_passages, text_starts)
    return Answered(
        of_texts, dialectness, first_passages, log_odds, in_dialect, starts, features, probabilities
    )


@compiled
def _join(
    of_passages: Floats, dialect_words: Ints, first_passages: Ints, text_starts: Ints
) -> tuple[Floats, Floats]:
    """Return each text's probabilities and its dialectness, from those of its passages.

    A text is MSA only if all of it is. Its passages share the rest by their words in dialect.
    """
    texts, dialects = len(text_starts) - 1, of_passages.shape[1] - 1
    probabilities, dialectness = (
        np.zeros((texts, dialects + 1), np.float32),
        np.empty(texts, np.float32),
    )
    for text in range(texts):
        msa, total, count = np.float32(1), np.float32(0), 0
        for passage in range(first_passages[text], first_passages[text + 1]):
            say = np.float32(dialect_words[passage] + 1e-3)
            for dialect in range(dialects):
                probabilities[text, dialect] += say * of_passages[passage, dialect]
                total += say * of_passages[passage, dialect]
            msa, count = min(msa, of_passages[passage, dialects]), count + dialect_words[passage]
        scale = max(np.float32(1) - msa, np.float32(1e-7)) / total
        for dialect in range(dialects):
            probabilities[text, dialect] *= scale
        probabilities[text, dialects] = msa
        dialectness[text] = count / max(text_starts[text + 1] - text_starts[text], 1)
    return probabilities, dialectness


@inner
def _as_byte(level: int) -> np.uint64:
    """Return a level's place in a table of 256 values, such as `SOFTPLUS`."""
    return np.uint64(min(max(level + 128, 0), 255))


@compiled
def _earlier_uses(text_starts: Ints, keys: Ints) -> Ints:
    """Return, for each word, where its text last had the same word, or -1."""
    size = 1024
    for text in range(len(text_starts) - 1):
        while size < 4 * (text_starts[text + 1] - text_starts[text]):
            size *= 2
    latest, earlier = np.full(size, -1, np.int32), np.empty(len(keys), np.int32)
    for text in range(len(text_starts) - 1):
        first = text_starts[text]
        for word in range(first, text_starts[text + 1]):
            slot = keys[word] & size - 1
            while latest[slot] >= first and keys[latest[slot]] != keys[word]:
                slot = slot + 1 & size - 1
            earlier[word], latest[slot] = latest[slot] if latest[slot] >= first else -1, word
    return earlier


@inner
def _add_up(
    rows: Ints, in_dialect: Ints, earlier_use: Ints, first: int, last: int, features: Floats
) -> None:
    """Write the head's features for a passage. A word that is said again is no more evidence.

    A long passage is judged by its words in dialect, if it has any, as the rest would drown them.
    """
    width = len(features) // BLOCK * BLOCK
    any_dialect = False
    for word in range(first, last):
        any_dialect |= in_dialect[word] > 0
    dialect_only = any_dialect and last - first > LONG_PASSAGE
    marks, weights, count = 0.0, 0.0, 0
    for word in range(first, last):
        repeated = earlier_use[word] >= first and (
            in_dialect[earlier_use[word]] or not dialect_only
        )
        if repeated or (dialect_only and not in_dialect[word]):
            continue
        for block in range(0, width, BLOCK):
            for column in range(BLOCK):
                at = np.uint64(block + column)
                features[at] += np.float32(rows[np.uint64(word), at])
        marks += SOFTPLUS[_as_byte(rows[word, MARK])]
        weights, count = weights + SOFTPLUS[_as_byte(rows[word, WEIGHT])], count + 1
    share = LONG_PASSAGE / max(count, LONG_PASSAGE)
    scale = np.float32(STEP * share / np.sqrt(1 + share * weights))
    for column in range(width):
        features[column] *= scale
    marks *= share if any_dialect else _SCATTERED_WORDS / max(count, _SCATTERED_WORDS)
    features[MARK], features[WEIGHT] = np.log(marks + LEAST_MARK), np.log1p(share * count)


@inner
def _judge(head: Head, features: Floats, hidden: Floats, probabilities: Floats) -> None:
    """Write the probability of each dialect, and last of MSA. `hidden` is room to work in."""
    any_dialect, weights, output = head
    units, dialects = len(hidden), len(output)
    for unit in range(units):
        hidden[unit] = weights[len(features), unit]
    for feature in range(0, len(features), 4):
        a, b, c, d = (
            features[feature],
            features[feature + 1],
            features[feature + 2],
            features[feature + 3],
        )
        for unit in range(units):
            hidden[unit] += (
                a * weights[feature, unit]
                + b * weights[feature + 1, unit]
                + c * weights[feature + 2, unit]
                + d * weights[feature + 3, unit]
            )
    for unit in range(units):
        hidden[unit] = max(hidden[unit], np.float32(0))
    highest, total = np.float32(-np.inf), np.float32(0)
    for dialect in range(dialects):
        logit = (
            output[dialect, units] * features[FIRST_DIALECT + dialect] + output[dialect, units + 1]
        )
        for unit in range(units):
            logit += output[dialect, unit] * hidden[unit]
        probabilities[dialect], highest = logit, max(highest, logit)
    for dialect in range(dialects):
        # The floor keeps every probability above zero, so that any choice of labels can be made.
        probabilities[dialect] = np.exp(max(probabilities[dialect] - highest, np.float32(-40)))
        total += probabilities[dialect]
    log_odds = any_dialect[0] * features[MARK] + any_dialect[1]
    odds = np.exp(min(max(np.float64(log_odds), -30), 30))
    scale = np.float32(odds / (1 + odds) / total)
    for dialect in range(dialects):
        probabilities[dialect] *= scale
    probabilities[dialects] = 1 / (1 + odds)


@inner
def _agree(
    is_dialect: bool,
    log_odds: Floats,
    starts_sentence: Ints,
    first: int,
    last: int,
    costs: Costs,
    in_dialect: Ints,
) -> int:
    """Make a passage's words agree with its answer, and return how many then lie in dialect.

    An MSA passage has none. One in dialect has at least its most marked word, and those round it.
    """
    count, strongest = 0, first
    for word in range(first, last):
        in_dialect[word] &= is_dialect
        count += in_dialect[word]
        strongest = word if log_odds[word] > log_odds[strongest] else strongest
    if count or not is_dialect or first == last:
        return count
    own, log_odds[strongest] = log_odds[strongest], 1e3
    count = find_dialect_words(log_odds, starts_sentence, first, last, costs, in_dialect)
    log_odds[strongest] = own
    return count
