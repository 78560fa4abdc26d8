"""The lexicon's model of other languages in Arabic script: a logistic regression on their letters.

Persian and Urdu are learnt from sentences, and Sorani from a list of words. Pashto, Sindhi and
Uyghur are known by their own letters. train/lexicon.py fits it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack
from sklearn.linear_model import LogisticRegression

from nadi_core.corpus import Corpus
from nadi_core.support.arrays import Ints
from nadi_core.text.characters import UNUSUAL
from nadi_core.text.gate import BUCKET_BITS, FOREIGNNESS_STEP, LANGUAGE_GRAMS
from nadi_core.text.keys import gram_keys
from nadi_core.text.lexicon import ARABIC, COUNTED, FOREIGNNESS_SHIFT, MARKED, Lexicon
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import Tokens, tokenise
from train.name_list import word_list

_ARABIC_ROWS, _SORANI_ROWS, _MASHED_ROWS = 120_000, 1_000, 1_500
# Gulf and Iraqi writers share some letters with Persian, so those must not decide.
_GULF_SPELLING = str.maketrans("قك", "گچ")
_LOAN_SPELLING = str.maketrans("بفج", "پڤچ")
# Sorani as it is typed on an Arabic keyboard, with its vowel ە as either of two letters.
_SORANI_KEYBOARDS = [str.maketrans("ەێۆڕڵگچپژڤ", f"{vowel}يورلكجبزف") for vowel in "ةه"]
# In log-odds. No text of Pashto, Sindhi or Uyghur was at hand to learn it from.
_UNUSUAL_LETTER = 24
# Added to the log-odds, so that 99% of the held-out Persian and Urdu sentences are declined.
_BIAS = 1.8


def with_language_model(
    keys: Ints, entries: Ints, arabic: Corpus, foreign: Sequence[str]
) -> Lexicon:
    """Return a lexicon of these entries, with the foreignness of each word that `arabic` uses."""
    plain = Lexicon(keys, entries, np.zeros(0, np.int8), np.zeros(2))
    own, others = _arabic_examples(arabic), _foreign_examples(foreign)
    tokens = tokenise(Texts.of([*own, *others]))
    roles, found = plain.tag(tokens)
    counted, starts = (roles == COUNTED).astype(np.float32), tokens.text_starts
    texts = csr_array((counted, np.arange(len(counted)), starts))
    features = diags_array(1 / np.sqrt(texts.sum(axis=1) + 1)) @ texts @ _features(tokens, found)
    features.indices, features.indptr = (
        a.astype(np.int32) for a in (features.indices, features.indptr)
    )
    regression = LogisticRegression(
        C=2.0, solver="liblinear", tol=1e-3, class_weight={0: 1, 1: 5}, random_state=0
    )
    regression.fit(features, np.arange(len(starts) - 1) >= len(own))
    weights = regression.coef_[0] / FOREIGNNESS_STEP

    words = _distinct_words(tokenise(Texts.of(arabic.texts)))
    places = np.searchsorted(keys, words.folded_keys).clip(max=len(keys) - 1)
    known = (keys[places] == words.folded_keys) & (entries[places] & ARABIC > 0)
    foreignness = np.rint(_features(words, entries[places]) @ weights).clip(-127, 127) + 128
    entries = entries.copy()
    entries[places[known]] |= foreignness[known].astype(np.uint32) << FOREIGNNESS_SHIFT
    gram_weights = np.rint(weights[: 1 << BUCKET_BITS]).clip(-127, 127).astype(np.int8)
    unusual = max(weights[-1], _UNUSUAL_LETTER / FOREIGNNESS_STEP)
    return Lexicon(
        keys, entries, gram_weights, np.array([regression.intercept_[0] + _BIAS, unusual])
    )


def _features(tokens: Tokens, entries: Ints) -> csr_array:
    """Return a row for each word: its hashed n-grams and itself, and then three flags.

    The flags say that it is an Arabic word, that it is marked, and that it has an unusual letter.
    """
    grams, starts = gram_keys(tokens.letters, tokens.letter_starts, *LANGUAGE_GRAMS)

    def hashed(keys: Ints, starts: Ints) -> csr_array:
        cells = np.ones(len(keys), np.float32), keys >> 32 - BUCKET_BITS, starts
        return csr_array(cells, shape=(len(starts) - 1, 1 << BUCKET_BITS))

    letters = hashed(grams, starts) + hashed(tokens.folded_keys, np.arange(len(starts)))
    known = entries & ARABIC > 0
    flags = np.column_stack([known, entries & MARKED > 0, ~known & (tokens.flags & UNUSUAL > 0)])
    return hstack([letters, csr_array(flags.astype(np.float32))], "csr")


def _distinct_words(tokens: Tokens) -> Tokens:
    """Return one use of each folded word, spelt without doubled letters where any use is."""
    lengths = np.diff(tokens.letter_starts)
    order = np.argsort(lengths, kind="stable")
    chosen = np.zeros(len(lengths), bool)
    chosen[order[np.unique(tokens.folded_keys[order], return_index=True)[1]]] = True
    return tokens._replace(
        flags=tokens.flags[chosen],
        folded_keys=tokens.folded_keys[chosen],
        letter_starts=np.concatenate([[0], lengths[chosen].cumsum()]),
        letters=tokens.letters[np.repeat(chosen, lengths)],
    )


def _arabic_examples(arabic: Corpus) -> list[str]:
    texts = list(arabic.sample(_ARABIC_ROWS).texts)
    # Length must not decide, so both sides have texts of a word or two.
    texts += _openings(texts, 4, shortest=1)
    # Keyboard mashing is no other language. It is declined because none of its words is known.
    random, keys = np.random.default_rng(0), list("ضصثقفغعهخحجدشسيبلاتنمكطئءؤرىةوزظ")
    mashed = (keys[at : at + 7] for at in random.integers(len(keys) - 4, size=_MASHED_ROWS))
    texts += [" ".join("".join(random.choice(near, 4)) for _ in range(2)) for near in mashed]
    runs = ["".join(keys[at : at + size]) for size in (3, 4, 5) for at in range(len(keys) - size)]
    texts += [" ".join(random.choice(runs, 2)) for _ in range(_MASHED_ROWS)]
    return texts + [
        text.translate(spelling)
        for spelling, step in ((_GULF_SPELLING, 7), (_LOAN_SPELLING, 50))
        for text in texts[::step]
    ]


def _foreign_examples(sentences: Sequence[str]) -> list[str]:
    random, words = np.random.default_rng(0), word_list("sorani")
    sorani = [" ".join(random.choice(words, random.integers(4, 9))) for _ in range(_SORANI_ROWS)]
    typed = [text.translate(_SORANI_KEYBOARDS[row % 2]) for row, text in enumerate(sorani)]
    openings = _openings(sentences, 3, shortest=2)
    return [*sentences, *openings, *word_list("persian_urdu") * 5, *sorani[::3], *typed]


def _openings(texts: Sequence[str], lengths: int, shortest: int) -> list[str]:
    return [" ".join(text.split()[: shortest + row % lengths]) for row, text in enumerate(texts)]
