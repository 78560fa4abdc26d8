"""Fitting the gate: what tells Persian and Urdu from Arabic, and which words show a dialect."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.sparse import diags_array
from sklearn.linear_model import LogisticRegression

from nadi_core.corpus import Corpus
from nadi_core.labels import MSA, region_of
from nadi_core.members.features import incidence, text_units
from nadi_core.support.arrays import Floats, Ints
from nadi_core.text.gate import BUCKET_BITS, EVIDENCE_STEP, Gate, word_buckets
from nadi_core.text.hashing import KeyIndex
from nadi_core.text.normalising import Words, spell_all

_ARABIC_ROWS, _COMMON = 60_000, 12_000
# Either language is often typed on the other's keyboard, so these two letters must not decide.
_ARABIC_KEYBOARD = str.maketrans("یک", "يك")
_PERSIAN_KEYBOARD = str.maketrans("يىك", "ییک")
# Nor must the letters that Gulf and Iraqi writers share with Persian.
_GULF_SPELLING = str.maketrans("قك", "گچ")
_LOAN_SPELLING = str.maketrans("بفج", "پڤچ")

# How many texts must hold a word. Any two keys make a word by chance, so a short one needs more.
_LEAST_COUNT, _LEAST_COUNT_IF_SHORT = 3, 100
# One letter, or laughter, once folded.
_NO_WORD = re.compile(r".|[هخحعا]*[هخ]ا?[هخ][هخحعا]*")
# The evidence of any known word, and the log-ratio to MSA above which it has more.
_ORDINARY, _PLAIN_RATIO = 0.25, 1.0


def fit_gate(arabic: Corpus, others: Sequence[str], formulas: Sequence[str]) -> Gate:
    """`arabic` has dialects and MSA, and `others` Persian and Urdu.

    `formulas` are the words of greetings and blessings. Every Arab writes them, and corpora of MSA
    lack them, so they would pass for dialect.
    """
    weights, bias = _language_model(arabic.sample(_ARABIC_ROWS).texts, others)
    return Gate(weights, bias, *_vocabulary(arabic, formulas))


def _language_model(arabic: Sequence[str], others: Sequence[str]) -> tuple[Floats, Floats]:
    # Length must not decide, so both sides have texts of a word or two.
    common = [word for word, _ in Counter(" ".join(spell_all(arabic)).split()).most_common(_COMMON)]
    pairs = [f"{common[at]} {common[at * 7 % _COMMON]}" for at in range(_COMMON)]
    arabic = [*arabic, *_openings(arabic[::2], 5), *pairs, *common, *common[: _COMMON // 4] * 4]
    arabic += [
        text.translate(spelling)
        for spelling, step in ((_PERSIAN_KEYBOARD, 20), (_GULF_SPELLING, 7), (_LOAN_SPELLING, 50))
        for text in arabic[::step]
    ]
    others = [*others, *_openings(others, 2)]
    others += [text.translate(_ARABIC_KEYBOARD) for text in others[::2]]
    words = Words([*arabic, *others])
    by_word = sum(incidence(buckets, 1 << BUCKET_BITS) for buckets in word_buckets(words))
    factors = diags_array(1 / np.sqrt(words.texts.lengths + 1))
    features = factors @ incidence(words.texts, words.count) @ by_word
    foreign = np.repeat([False, True], [len(arabic), len(others)])
    model = LogisticRegression(C=2.0, solver="liblinear", random_state=0).fit(features, foreign)
    weights = model.coef_[0].astype(np.float16).astype(np.float32)
    return weights, model.intercept_.astype(np.float32)


def _openings(texts: Sequence[str], lengths: int) -> list[str]:
    return [" ".join(text.split()[: 2 + row % lengths]) for row, text in enumerate(texts)]


def _vocabulary(corpus: Corpus, formulas: Sequence[str]) -> tuple[KeyIndex, Ints]:
    """A word's evidence grows with how much commoner it is in some region than in MSA."""
    words = Words(corpus.normalised)
    regions, region_of_row = np.unique(
        list(map(region_of, corpus.require_gold())), return_inverse=True
    )
    counts = text_units(words, "words").T @ np.eye(len(regions))[region_of_row]
    rates = counts / counts.sum(axis=0) * counts[:, regions == MSA].sum()
    # A rare word's rate is mostly luck.
    in_dialect = (rates * (1 - 1 / np.sqrt(counts + 1)))[:, regions != MSA].max(axis=1)
    ratio = np.log((in_dialect + 0.5) / (rates[:, regions == MSA][:, 0] + 1))
    evidence = _ORDINARY + (ratio - _PLAIN_RATIO).clip(0)
    evidence[np.isin(words.keys, Words(formulas).keys)] = 0
    least = [
        np.inf if _NO_WORD.fullmatch(word) else _LEAST_COUNT if word[2:] else _LEAST_COUNT_IF_SHORT
        for word in words.folded_strings
    ]
    known = np.flatnonzero(counts.sum(axis=1) >= least)
    keys, firsts = np.unique(words.keys[known], return_index=True)
    return KeyIndex(keys), np.rint(evidence[known[firsts]] / EVIDENCE_STEP).astype(np.uint8)
