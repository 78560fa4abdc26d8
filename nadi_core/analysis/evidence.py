"""Which words pull a model towards its answer, measured by leaving each one out."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nadi_core.members.arabizi import Arabizi, latin_words
from nadi_core.model.model import Model
from nadi_core.scores import Scores, normalise_rows
from nadi_core.support.arrays import Floats
from nadi_core.text.lexicon import SET_PHRASE, Lexicon, Mention
from nadi_core.text.normalising import normalise_all

# The model reads the whole text once for each word, so the cost grows with the length squared.
MAX_EVIDENCE_LENGTH = 1_000
# A word is neutral if it changes the log-odds by less than this, which is about 5% of the odds.
NEUTRAL_EFFECT = 0.05
_ROUNDING = 1e-4
_TINY = 1e-30


@dataclass(frozen=True)
class WordEffect:
    """A word as typed, and what it does to the ensemble's belief in one label."""

    word: str
    # How much the word raises the label's log-odds. A negative effect counts against the label.
    effect: float
    # The label's probability without the word.
    without: float
    # The label that gains most from the word; None for what the model does not read.
    favours: str | None
    # Whether it is a name, or part of one, that the model set aside.
    name: bool = False


class LeaveOneOut:
    """The texts to score in order to measure the effect of each word of one text.

    `texts` holds the text itself, and then the text without each of its words in turn. A repeated
    word is left out everywhere at once. The `names` and `set_phrases` that the model sets aside are
    never left out. A text longer than `MAX_EVIDENCE_LENGTH` is treated as having no words.
    """

    def __init__(
        self, text: str, names: Sequence[Mention] = (), set_phrases: Sequence[Mention] = ()
    ) -> None:
        tokens = list(re.finditer(r"\S+", text)) if len(text) <= MAX_EVIDENCE_LENGTH else []
        nameless = blanked(text, names)
        rest = blanked(nameless, set_phrases)
        keys = _keys([rest[token.start() : token.end()] for token in tokens])
        self._keyed = [(token[0], key) for token, key in zip(tokens, keys, strict=True)]
        self._has_name = [token[0] != nameless[token.start() : token.end()] for token in tokens]
        read = dict.fromkeys(key for _, key in self._keyed if key)
        # For each folded word, the row of `texts` that lacks it.
        self.rows = {key: row for row, key in enumerate(read, start=1)}
        self.texts = [text]
        for out in read:
            gone = [token for token, key in zip(tokens, keys, strict=True) if key == out]
            self.texts.append(_without(text, gone))

    def effects(
        self, scores: Scores, label: str | None = None, arabizi: Arabizi | None = None
    ) -> list[WordEffect]:
        """Return each word's effect on `label`, given the scores of `texts`.

        The label is by default the answer. For a text that was read as Arabizi, pass the model's
        `arabizi`, whose odds are then used.
        """
        if not scores.answered[0]:
            return []
        codes = scores.labels.codes
        # With nothing left to judge, every label is as likely as any other.
        rows = np.where(scores.answered[:, None], scores.probabilities, 1 / len(codes))
        column = codes.index(scores.labels.resolve(label or str(scores.predicted[0])))
        weighed = rows
        if arabizi is not None:
            placed = scores.labels.right_for(arabizi.labels)
            weighed = normalise_rows(
                np.exp(arabizi.leanings(self.texts).log_probabilities) @ placed
            )
        odds = _log_odds(weighed, column)

        def effect_of(word: str, key: str, has_name: bool) -> WordEffect:
            row = self.rows.get(key, 0)
            effect, without = float(odds[0] - odds[row]), float(rows[row, column])
            favours = (
                codes[int((weighed[0] - weighed[row]).argmax())]
                if abs(effect) > _ROUNDING
                else None
            )
            return WordEffect(word, effect, without, favours, has_name and not key)

        words = zip(self._keyed, self._has_name, strict=True)
        return [effect_of(word, key, has_name) for (word, key), has_name in words]


def names_set_aside(model: Model, texts: Sequence[str]) -> list[list[Mention]]:
    """Return the names in each text that `model` does not read."""
    return model.mentions_in(texts) if model.sets_names_aside else [[] for _ in texts]


def phrases_set_aside(model: Model, texts: Sequence[str]) -> list[list[Mention]]:
    """Return the words of each text's set phrases, if `model` passes over them."""
    if model.msa_apart and model.sets_names_aside and isinstance(model.names, Lexicon):
        return model.names.mentions(texts, SET_PHRASE)
    return [[] for _ in texts]


def blanked(text: str, names: Sequence[Mention]) -> str:
    """Return `text` with each character of `names` replaced by a space."""
    letters = list(text)
    for name in names:
        letters[name.start : name.end] = " " * (name.end - name.start)
    return "".join(letters)


def word_effects(model: Model, text: str, label: str | None = None) -> list[WordEffect]:
    """Return what each word of a text adds to the model's belief in a label.

    Args:
        model: The model whose answer is explained.
        text: A text of up to `MAX_EVIDENCE_LENGTH` characters.
        label: The label that the words are weighed for. By default it is the answer.

    Returns:
        An effect for each word, in order. The list is empty for an `und` text, or a longer one.

    Raises:
        NadiError: If the model does not have `label`.

    Example:
        >>> import nadi_core
        >>> effects = word_effects(nadi_core.load(), "أنا رايح البيت دلوقتي")
        >>> max(effects, key=lambda each: each.effect).word
        'دلوقتي'
    """
    trial = LeaveOneOut(
        text, names_set_aside(model, [text])[0], phrases_set_aside(model, [text])[0]
    )
    votes = model.votes(trial.texts)
    by_members = any(member.answered[0] for member in votes.members.values())
    return trial.effects(votes.ensemble, label, None if by_members else model.arabizi)


def strongest(effects: list[WordEffect], count: int) -> tuple[list[WordEffect], list[WordEffect]]:
    """Return up to `count` distinct words that most favour the label, and as many against it."""
    keys = _keys([effect.word for effect in effects])
    ranked = sorted(dict(zip(keys, effects, strict=True)).values(), key=lambda e: -abs(e.effect))
    return (
        [word for word in ranked if word.effect > NEUTRAL_EFFECT][:count],
        [word for word in ranked if word.effect < -NEUTRAL_EFFECT][:count],
    )


def _without(text: str, words: Sequence[re.Match[str]]) -> str:
    """Return the text without these words, but with the same length, lines and full stops.

    Those decide whether a model reads the text in parts, which must not change.
    """
    rest = text
    for word in reversed(words):
        stop = word[0][len(word[0].rstrip(".!?؟؛…")) :]
        rest = rest[: word.start()].rstrip(" ") + stop + rest[word.end() :]
    return rest.ljust(len(text))


def _keys(words: Sequence[str]) -> list[str]:
    """Return what is read of each word: its folded Arabic letters, or else its Latin ones."""
    pairs = zip(words, normalise_all(words), strict=True)
    return [folded or " ".join(latin_words(word)).lower() for word, folded in pairs]


def _log_odds(probabilities: Floats, column: int) -> Floats:
    # The others are summed, since 1 - p rounds to zero for a confident answer.
    others = np.array([math.fsum(row) for row in np.delete(probabilities, column, axis=1).tolist()])
    return np.asarray(np.log(probabilities[:, column] + _TINY) - np.log(others + _TINY))
