"""How a text was typed: its punctuation, emoji and digits, and its choice among a letter's forms.

These habits differ by country and by source. A model folds them away before it reads a text, so
they are evidence that it has not counted already. They are too weak and too easily changed to
answer by, and only the audit reads them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save
from sklearn.preprocessing import normalize

from nadi_core.analysis.audit.features import LONGEST_TEXT, hashed_counts
from nadi_core.labels import COUNTRIES
from nadi_core.scores import Scores, softmax
from nadi_core.support.arrays import Floats, Ints

# What is replaced to leave only the habits, in this order. Corpora often write a link as "URL".
_OUTLINES = (
    (re.compile(r"https?://\S+|\bURL\b"), "/"),
    (re.compile(r"@\w+"), "@"),
    (re.compile(r"[A-Za-z]+"), "a"),
    (re.compile(r"[ابت-غف-وي]+"), "w"),
    (re.compile(r"[0-9]"), "0"),
    (re.compile(r"[٠-٩]"), "٠"),
)


def outline(text: str) -> str:
    """Return a text with its words blanked out, but for the letters that people type differently.

    Example:
        >>> outline("أنا فى البيت من 12 ساعة!!")
        'أw wى w w 00 wة!!'
    """
    text = text[:LONGEST_TEXT]
    for pattern, replacement in _OUTLINES:
        text = pattern.sub(replacement, text)
    return text


def outline_grams(texts: Sequence[str]) -> Any:
    """Return a sparse 0/1 matrix of texts by the hashed character n-grams of their `outline`."""
    # The bars show how a text starts and ends.
    outlines = (f"|{outline(text)}|" for text in texts)
    return hashed_counts(
        outlines, analyzer="char", ngram_range=(1, 4), lowercase=False, binary=True
    )


@dataclass(frozen=True, eq=False)
class CountryHabits:
    """A linear classifier of `COUNTRIES` by typing habits. train/typing_habits.py trains it."""

    # The columns of `outline_grams` that it knows, and their weights, (n_columns, n_countries).
    columns: Ints
    weights: Floats

    def scores(self, grams: Any) -> Scores:
        """Return the countries' probabilities for each row of `outline_grams`."""
        logits = normalize(grams[:, self.columns]) @ self.weights.astype(np.float32)
        return Scores.of(softmax(logits), COUNTRIES)

    def save(self, path: Path) -> None:
        path.write_bytes(save(vars(self)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**load_file(path))
