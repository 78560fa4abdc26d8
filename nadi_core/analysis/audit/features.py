"""What the audit's own classifiers read of each text: its wording, and how it was typed."""

import re
from typing import Any

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from nadi_core.corpus import Corpus

# The rest of a longer text adds time and little evidence.
_LONGEST_TEXT = 2000
# A flag is two code points.
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"

# What counts as a habit of typing. A "sign" is anything but a space or a plain letter.
_HABITS = {
    "sign": re.compile(r"[^\sابت-غف-ويa-z]"),
    "flag or Latin word": re.compile(f"{_FLAG}|[a-z]{{2,}}"),
    "first letter": re.compile(r"\b[اأإآ]"),
    "last letter": re.compile(r"[ىيةه]\b"),
    "last two letters": re.compile(r"\w[ىيةه]\b"),
    "drawn out": re.compile(r"(.)\1\1"),
}
_ONE_DIGIT_A_SCRIPT = str.maketrans("123456789١٢٣٤٥٦٧٨٩", "0" * 9 + "٠" * 9)
_SIGN_AND_WHAT_PRECEDES = re.compile(r"(?=(.[^\w\s]))", re.DOTALL)


def wording_features(corpus: Corpus) -> Any:
    """Return TF-IDF weights of letter n-grams, of words and their pairs, and of signs and emoji."""
    folded = [text[:_LONGEST_TEXT] for text in corpus.normalised]
    typed = [text[:_LONGEST_TEXT] for text in corpus.texts]
    blocks = [
        _shared_counts(folded, analyzer="char_wb", ngram_range=(2, 4)),
        _shared_counts(folded, token_pattern=r"\S+", ngram_range=(1, 2)),
        _shared_counts(typed, token_pattern=rf"{_FLAG}|\w+|[^\w\s]"),
    ]
    weigh = TfidfTransformer(sublinear_tf=True).fit_transform
    return hstack([weigh(counts) if counts.shape[1] else counts for counts in blocks], "csr")


def typing_features(corpus: Corpus) -> Any:
    """Mark each text's habits of typing, such as a final ى for ي, its digits and its punctuation.

    These differ by country and by source. A model folds them away before it reads a text, so they
    are evidence that it has not counted already.
    """
    return _shared_counts(corpus.texts, analyzer=_habits, binary=True)


def _habits(text: str) -> list[str]:
    typed = text[:_LONGEST_TEXT].lower().translate(_ONE_DIGIT_A_SCRIPT)
    found = [f"{name} {each}" for name, habit in _HABITS.items() for each in habit.findall(typed)]
    return found + _SIGN_AND_WHAT_PRECEDES.findall(re.sub(r"\w", "w", typed))


def _shared_counts(texts: Any, **options: Any) -> Any:
    """Count features in each text. One that a single text has says nothing of any other."""
    hasher = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **options)
    counts = hasher.transform(texts)
    return counts[:, np.flatnonzero(np.bincount(counts.indices) > 1)]
