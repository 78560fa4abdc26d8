"""Which words pull a model towards its answer, measured by leaving each one out."""

import re
from dataclasses import dataclass

import numpy as np

from nadi_core.arrays import Floats
from nadi_core.model.model import Model
from nadi_core.text import normalise_all

# The model reads the whole text once for each word, so the cost grows with the length squared.
MAX_EVIDENCE_LENGTH = 1_000
# Under this change in log-odds, about 5% of the odds, a word counts as neutral.
NEUTRAL_EFFECT = 0.05
_TINY = 1e-30


@dataclass(frozen=True)
class WordEffect:
    """A word as typed, and what it does to the ensemble's belief in one label."""

    word: str
    # The label's log-odds with the word, less those without it: positive pulls towards the label.
    effect: float
    # The label's probability without the word.
    without: float
    # The label that gains most from the word; None for what the model does not read.
    favours: str | None


def word_effects(model: Model, text: str, label: str | None = None) -> list[WordEffect]:
    """One effect for each word of `text`, in order, on `label` (by default the answer).

    A repeated word is left out everywhere at once. The list is empty for an `und` text, and for
    one longer than `MAX_EVIDENCE_LENGTH`.
    """
    if len(text) > MAX_EVIDENCE_LENGTH:
        return []
    words = re.findall(r"\S+", text)
    keys = normalise_all(words)
    read = list(dict.fromkeys(filter(None, keys)))
    shortened = [
        " ".join(word for word, key in zip(words, keys, strict=True) if key != left_out)
        for left_out in read
    ]
    scores = model.scores([text, *shortened])
    if not scores.answered[0]:
        return []
    # With nothing left to judge, every label is as likely as any other.
    rows = np.where(scores.answered[:, None], scores.probabilities, 1 / len(model.labels))
    column = model.labels.codes.index(model.labels.resolve(label or str(scores.predicted[0])))
    odds = _log_odds(rows, column)
    row_of = {key: row for row, key in enumerate(read, start=1)}

    def effect_of(word: str, row: int) -> WordEffect:
        favours = model.labels.codes[int((rows[0] - rows[row]).argmax())] if row else None
        return WordEffect(word, float(odds[0] - odds[row]), float(rows[row, column]), favours)

    return [effect_of(word, row_of.get(key, 0)) for word, key in zip(words, keys, strict=True)]


def strongest(effects: list[WordEffect], count: int) -> tuple[list[WordEffect], list[WordEffect]]:
    """Up to `count` distinct words that pull for the label, and as many that pull against it."""
    keys = normalise_all([effect.word for effect in effects])
    ranked = sorted(dict(zip(keys, effects, strict=True)).values(), key=lambda e: -abs(e.effect))
    return (
        [word for word in ranked if word.effect > NEUTRAL_EFFECT][:count],
        [word for word in ranked if word.effect < -NEUTRAL_EFFECT][:count],
    )


def _log_odds(probabilities: Floats, column: int) -> Floats:
    # The others are summed, since 1 - p rounds to zero for a confident answer.
    others = np.delete(probabilities, column, axis=1).sum(axis=1)
    return np.asarray(np.log(probabilities[:, column] + _TINY) - np.log(others + _TINY))
