"""Fitting the gate's weights, which tell Persian and Urdu from Arabic."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import save
from scipy.sparse import diags_array
from sklearn.linear_model import LogisticRegression

from nadi_core.gate import BUCKET_BITS, word_buckets
from nadi_core.members.features import incidence
from nadi_core.text import Words

# Either language is often typed on the other's keyboard, so these two letters must not decide.
_ARABIC_KEYBOARD = str.maketrans("یک", "يك")
_PERSIAN_KEYBOARD = str.maketrans("يىك", "ییک")
# Nor must the letters that Gulf and Iraqi writers share with Persian.
_GULF_SPELLING = str.maketrans("قك", "گچ")
_LOAN_SPELLING = str.maketrans("بفج", "پڤچ")


def fit_gate(arabic: Sequence[str], others: Sequence[str], path: Path) -> None:
    # The other languages come as short sentences, and length must not decide either.
    openings = [" ".join(text.split()[: 2 + row % 5]) for row, text in enumerate(arabic[::3])]
    arabic = [*arabic, *openings]
    arabic += [
        text.translate(spelling)
        for spelling, step in ((_PERSIAN_KEYBOARD, 20), (_GULF_SPELLING, 7), (_LOAN_SPELLING, 50))
        for text in arabic[::step]
    ]
    others = [*others, *(text.translate(_ARABIC_KEYBOARD) for text in others[::2])]
    words = Words([*arabic, *others])
    by_word = sum(incidence(buckets, 1 << BUCKET_BITS) for buckets in word_buckets(words))
    factors = diags_array(1 / np.sqrt(words.texts.lengths + 1))
    features = factors @ incidence(words.texts, words.count) @ by_word
    foreign = np.repeat([False, True], [len(arabic), len(others)])
    model = LogisticRegression(C=2.0, solver="liblinear", random_state=0).fit(features, foreign)
    weights = model.coef_[0].astype(np.float16)
    path.write_bytes(save({"weights": weights, "bias": model.intercept_.astype(np.float32)}))
