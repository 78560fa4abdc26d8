"""From the rows of a text's words to its probabilities, by two questions.

The first is whether there is any dialect here, which the sum of the words' marks answers. Marks are
never negative, so plain words do not outvote a dialect word. Where the marks are faint, the style
of the text tips the balance, but only by a bounded amount. The second question is whose dialect it
is.
"""

from typing import NamedTuple

import numpy as np

from nadi_core.members.table.rows import FIRST_DIALECT, MARK, STEP, WEIGHT, ReadWords
from nadi_core.members.table.segments import Costs, divide, find_dialect_words
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.compiling import add_row, compiled, inner

# Past this many words a passage counts by its average, so that length alone never makes it surer.
LONG_PASSAGE = 50
# Any long text gathers faint marks by chance. If no stretch of it is in dialect, its marks count as
# if it had only this many words.
_SCATTERED_WORDS = 8
# Added to the sum of the marks, so that its logarithm is finite.
MIN_MARK = 1e-3

# The softplus of each level that the sum of two bytes can have.
SOFTPLUS = np.logaddexp(0, np.arange(-256, 256) * STEP).astype(np.float32)


class Head(NamedTuple):
    """The weights that are applied to a sum of rows.

    Its features are the log of the marks, the log of one more than the number of words, and the
    other columns over the square root of one more than the words' weights. The log-odds of any
    dialect are `any_dialect` times (the first feature, 1, the tanh of `style` times the hidden
    layer). A dialect's logit is its row of `output` times (the hidden layer, its own feature, 1).
    """

    any_dialect: Floats
    # A weight for each hidden unit, and then a bias.
    style: Floats
    # A row of weights for each feature, and then a row of biases.
    hidden: Floats
    # A row for each dialect: weights for the hidden units, one for its own feature, and a bias.
    output: Floats


class TableAnswers(NamedTuple):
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
    words: ReadWords,
    rows: Ints,
    head: Head,
    regions: Ints,
    log_odds_of_mark: Floats,
    costs: tuple[Costs, Costs],
) -> TableAnswers:
    """Divide each text into passages of one dialect, judge each, and join their probabilities."""
    text_starts, starts_sentence, dialects = (
        words.text_starts,
        words.starts_sentence,
        len(head.output),
    )
    log_odds = np.empty(len(rows), np.float32)
    for word in range(len(rows)):
        log_odds[word] = log_odds_of_mark[_place_of(rows[word, MARK])]
    in_dialect, starts, first_passages = divide(words, rows, regions, log_odds, *costs)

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
        found = 0
        for word in range(first, last):
            found += in_dialect[word]
        _add_up(rows, in_dialect, found > 0, earlier_use, first, last, features[passage])
        _judge(head, features[passage], 0 < found < last - first, hidden, probabilities[passage])
        is_dialect = probabilities[passage, dialects] < 0.5
        dialect_words[passage] = _match_words_to_answer(
            is_dialect, log_odds, starts_sentence, first, last, costs[0], in_dialect
        )
    of_texts, dialectness = _join(probabilities, dialect_words, first_passages, text_starts)
    return TableAnswers(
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
def _place_of(level: int) -> np.uint64:
    """Return a level's place in `SOFTPLUS`, or in a table like it."""
    return np.uint64(min(max(level + 256, 0), 511))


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
    rows: Ints,
    in_dialect: Ints,
    any_dialect: bool,
    earlier_use: Ints,
    first: int,
    last: int,
    features: Floats,
) -> None:
    """Write the head's features for a passage. A word that is said again is no more evidence.

    A long passage is judged by its words in dialect, if it has any, as the rest would drown them.
    """
    dialect_only = any_dialect and last - first > LONG_PASSAGE
    marks, weights, count = 0.0, 0.0, 0
    for word in range(first, last):
        repeated = earlier_use[word] >= first and (
            in_dialect[earlier_use[word]] or not dialect_only
        )
        if repeated or (dialect_only and not in_dialect[word]):
            continue
        add_row(features, rows[word])
        marks += SOFTPLUS[_place_of(rows[word, MARK])]
        weights, count = weights + SOFTPLUS[_place_of(rows[word, WEIGHT])], count + 1
    share = LONG_PASSAGE / max(count, LONG_PASSAGE)
    scale = np.float32(STEP * share / np.sqrt(1 + share * weights))
    for column in range(len(features)):
        features[column] *= scale
    marks *= share if any_dialect else _SCATTERED_WORDS / max(count, _SCATTERED_WORDS)
    features[MARK], features[WEIGHT] = np.log(marks + MIN_MARK), np.log1p(share * count)


@inner
def _judge(
    head: Head, features: Floats, is_mixed: bool, hidden: Floats, probabilities: Floats
) -> None:
    """Write the probability of each dialect, and last of MSA. `hidden` is room to work in."""
    any_dialect, style, weights, output = head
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
    informality = style[units]
    for unit in range(units):
        informality += style[unit] * hidden[unit]
    # Where a stretch of dialect stands beside MSA, the MSA's style is no evidence against it.
    informality = np.float32(1) if is_mixed else np.tanh(informality)
    log_odds = any_dialect[0] * features[MARK] + any_dialect[1] + any_dialect[2] * informality
    odds = np.exp(min(max(np.float64(log_odds), -30), 30))
    scale = np.float32(odds / (1 + odds) / total)
    for dialect in range(dialects):
        probabilities[dialect] *= scale
    probabilities[dialects] = 1 / (1 + odds)


@inner
def _match_words_to_answer(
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
