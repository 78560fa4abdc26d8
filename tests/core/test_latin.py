"""The quick ways through Latin text agree with its rules, applied plainly to one text at a time."""

import re
import unicodedata

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nadi_core.text import gate, noise
from nadi_core.text.latin import LatinWords, consonants

PIECES = [
    *"aeiouhlcksdtgjyéèàîßÉİAOW0123456789'’.:/@#&;_+- \n\t\xa0\x01ﬁ٣ع中😀𠀀\ud800",
    *("www.", "://", ".com", ".ma/", "http", "RT", "USER", "URL", "ou", "ha", "lol", "Omar", " "),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), max_size=6)
WORD = re.compile(r"[0-9A-Za-zÀ-ÖØ-öø-ʯ\u1e00-\u1eff]+")
NOT_A_WORD = re.compile(r".{25,}|\d+|.*(?:[01]|\d{3}).*|[aeio]*(?:h[aeio]*){2,}|lo+l")
TO_CONSONANTS = [
    *(("[éèêë]", "e"), ("[àâ]", "a"), ("[îï]", "i"), ("[sc]h|4", "$"), ("kh|5", "X")),
    *(("gh|8", "%"), ("dj", "j"), ("[dt]h", "d"), ("7", "h"), ("6", "t"), ("9", "q"), ("c", "k")),
    *(("^ou(?=[aei])|(?<=[aei])ou(?=[aei])", "w"), ("^2?[aeiou]+", "A"), ("[aeiou]*[iy]$", "I")),
    *(("[aeiou]*[ou]$", "U"), ("[aeiou]*[ae]$", "A"), ("[aeiou]", ""), (r"(.)\1+", r"\1")),
]


def plain_words(text):
    """Each word of a text, and whether it always has a capital."""
    text = noise._NOT_ARABIZI.sub(" ", unicodedata.normalize("NFKC", text))
    text = noise._DOTTED.sub(lambda found: noise._DOTTED_LETTERS[found[0].strip("'’")], text)
    words = {}
    for typed in WORD.findall(text):
        word = re.sub(r"(.)\1\1+", r"\1\1", typed.replace("İ", "i").lower())
        if not NOT_A_WORD.fullmatch(word):
            words[word] = words.get(word, True) and typed.istitle() and typed.isalpha()
    return list(words.items())


@settings(max_examples=150)
@given(TEXTS)
def test_words_and_their_consonants(texts):
    found = LatinWords.of(texts)
    words = [found.distinct[at] for at in found.texts.values]
    pairs, starts = list(zip(words, found.capitalised, strict=True)), found.texts.starts
    assert [pairs[starts[n] : starts[n + 1]] for n in range(len(texts))] == [
        plain_words(text) for text in texts
    ]
    expected = found.distinct
    for pattern, replacement in TO_CONSONANTS:
        expected = [re.sub(pattern, replacement, word) for word in expected]
    assert consonants(found.distinct) == [word.upper() for word in expected]


@given(TEXTS, st.integers(0, 4))
def test_a_text_is_in_another_script_if_its_prose_has_enough_other_letters(texts, arabic):
    other_letter = re.compile(r"[^\W\d_\u0600-\u08ff\u2100-\u214f\ufb50-\ufeff]")
    counts = [len(other_letter.findall(noise._NOT_PROSE.sub(" ", text))) for text in texts]
    reasons = gate.why_unreadable(texts, np.full(len(texts), arabic), np.full(len(texts), None))
    assert [reason == gate.OTHER_SCRIPT for reason in reasons] == [n > 3 * arabic for n in counts]
