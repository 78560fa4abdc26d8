"""Arabizi, which is Arabic in Latin letters: recognising it, and naming its country.

Both are done by adding up evidence over a text's words. Each word is read twice, as it is spelled
and as its consonants alone, because writers agree on consonants far more than on vowels.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.labels import COUNTRIES, LabelSpace
from nadi_core.members.weights import Weights, length_damping, summed_rows
from nadi_core.resources import SHIPPED_MODEL
from nadi_core.scores import log_softmax, softmax
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.hashing import KeyIndex, RaggedArray, gram_keys, word_keys
from nadi_core.text.normalising import MAX_TEXT_LENGTH, code_points

# The groups of languages that a word may be from. Arabizi is often mixed with English and French.
# The next three share many words with Arabic, so each needs a group of its own.
GROUPS = ("Arabic", "English and French", "Maltese", "Indo-Iranian", "African", "other")
# Cell (i, j) is the share of words from group j that is expected in a text of group i.
_MIXES = np.array(
    [
        [0.52, 0.40, 0.02, 0.02, 0.02, 0.02],
        [0.01, 0.91, 0.01, 0.01, 0.01, 0.05],
        [0.05, 0.15, 0.72, 0.02, 0.02, 0.04],
        [0.05, 0.15, 0.02, 0.65, 0.05, 0.08],
        [0.05, 0.10, 0.02, 0.05, 0.65, 0.13],
        [0.02, 0.10, 0.02, 0.06, 0.10, 0.70],
    ]
)
# A text is Arabizi if its log-odds reach a base plus an amount for each word. Without the second, a
# long text in an unknown language would pass on many slight resemblances.
_MIN_LOG_ODDS, _MIN_LOG_ODDS_PER_WORD = 1.0, 0.15
# A text with at most this many words, which misses that threshold by less than this, is reported as
# too short to tell.
_FEW_WORDS, _DOUBTFUL_ODDS = 4, -2.0
# A word that is less likely than this to be Arabic says nothing of the country.
_MIN_ARABIC_PROBABILITY = 0.1

# There was no real Arabizi from these countries to learn from, so a share of their probability is
# spread evenly among them.
UNMEASURED = ("LY", "SD", "IQ", "KW", "BH", "QA", "AE", "SA", "OM", "YE")
_SPREAD = 0.3
# A few words can point firmly at the wrong country, so this share is spread among all countries.
_DOUBT = 0.04

ARABIZI_FILE = "arabizi.safetensors"
_TABLES = ("groups", "carried", "attested")

# Links, addresses, mentions, hashtags, HTML entities and placeholders.
_NOISE = re.compile(
    r"(?<![!-~])[!-~]*?(?:://|www\.|\.[a-z]{2,4}/|\.(?:com|net|org)\b)\S*"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+|@[\w.]+|#\w+|&\w+;"
    r"|USER|URL|NUM|EMOJI|NEWLINE|HASHTAG|EMAIL|\b(?:RT|https?)\b"
)
# In the Gulf, an apostrophe beside a digit stands for the dot on an Arabic letter.
_DOTTED = re.compile(r"['’][3679]|[3679]['’](?=[a-z])", re.IGNORECASE)
_DOTTED_LETTERS = {"3": "gh", "7": "kh", "6": "th", "9": "dh"}
_REPEATS = re.compile(r"(.)\1\1+")
_WORD = re.compile(r"[0-9A-Za-zÀ-ÖØ-öø-ʯ\u1e00-\u1eff]+")
# Numbers, codes (no letter is written 0 or 1), laughter, and what is too long for a word.
_NOT_A_WORD = re.compile(r".{25,}|\d+|.*(?:[01]|\d{3}).*|[aeio]*(?:h[aeio]*){2,}|lo+l")

# These rules are applied in order. `consonants` then puts the result in capitals, so that its keys
# differ from those of a spelling.
_TO_CONSONANTS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"[éèêë]", "e"),
        (r"[àâ]", "a"),
        (r"[îï]", "i"),
        (r"[sc]h|4", "$"),
        (r"kh|5", "X"),
        (r"gh|8", "%"),
        (r"dj", "j"),
        (r"[dt]h", "d"),
        (r"7", "h"),
        (r"6", "t"),
        (r"9", "q"),
        (r"c", "k"),
        (r"^ou(?=[aei])|(?<=[aei])ou(?=[aei])", "w"),
        (r"^2?[aeiou]+", "A"),
        (r"[aeiou]*[iy]$", "I"),
        (r"[aeiou]*[ou]$", "U"),
        (r"[aeiou]*[ae]$", "A"),
        (r"[aeiou]", ""),
        (r"(.)\1+", r"\1"),
    )
]


def latin_words(text: str) -> list[str]:
    """Return a text's distinct words in Latin letters, with repeated letters cut to two.

    They are in lower case, except that a word which may be a name keeps its opening capital.
    """
    plain = _NOISE.sub(" ", unicodedata.normalize("NFKC", text[:MAX_TEXT_LENGTH]))
    plain = _DOTTED.sub(lambda found: _DOTTED_LETTERS[found[0].strip("'’")], plain)
    words: dict[str, str] = {}
    for typed in _WORD.findall(plain):
        word = _REPEATS.sub(r"\1\1", typed.replace("İ", "i").lower())
        if not _NOT_A_WORD.fullmatch(word):
            may_be_name = typed.istitle() and typed.isalpha() and words.get(word) != word
            words[word] = word.capitalize() if may_be_name else word
    return list(words.values())


def consonants(words: Sequence[str]) -> list[str]:
    """Return each word's consonants, and marks for vowels at its ends. `bezzaf` matches `bzaf`."""
    joined = "\n".join([*words, ""])
    for pattern, replacement in _TO_CONSONANTS:
        joined = pattern.sub(replacement, joined)
    return joined.upper().split("\n")[:-1]


class LatinWords:
    """Texts as rows of word ids. An id is a position in `distinct`."""

    def __init__(self, texts: Iterable[Sequence[str]]) -> None:
        ids: dict[str, int] = {}
        rows = [[ids.setdefault(word, len(ids)) for word in text] for text in texts]
        self.distinct = [word.lower() for word in ids]
        self.capitalised = np.array([word.isalpha() and word.istitle() for word in ids], bool)
        self.texts = RaggedArray.of(
            np.fromiter(chain.from_iterable(rows), np.intp), [len(row) for row in rows]
        )

    @cached_property
    def keys(self) -> list[RaggedArray]:
        """Each word's keys: its n-grams, the whole word, and the same two for its consonants."""
        spelled, bare = code_points(self.distinct), code_points(consonants(self.distinct))
        return [
            gram_keys(spelled, (2, 3, 4, 5)),
            RaggedArray.evenly(word_keys(spelled)),
            gram_keys(bare, (3, 4, 5)),
            RaggedArray.evenly(word_keys(bare)),
        ]

    def sums(self, weights: Weights) -> Floats:
        """Return the summed weights of each distinct word's keys, with a row for each word."""
        return np.asarray(sum(map(weights.sums, self.keys)))

    def only(self, wanted: Mask) -> RaggedArray:
        """Return each text's word ids, without the words that are not `wanted`."""
        return self.texts.where(wanted[self.texts.values])


class LatinReading(NamedTuple):
    """Which texts are Arabizi, which are too short to tell, and each one's log-probabilities."""

    recognised: Mask
    too_few_words: Mask
    log_probabilities: Floats


def _spread(log_p: Floats, share: float) -> Floats:
    """Return the log-probabilities after a share of each row's total has been spread evenly."""
    evenly = np.logaddexp.reduce(log_p, axis=1, keepdims=True) + np.log(share / log_p.shape[1])
    return np.asarray(np.logaddexp(log_p + np.log(1 - share), evenly))


@dataclass(frozen=True, eq=False)
class Arabizi:
    """The model for Arabizi, which has three tables of weights.

    Attributes:
        names: Words that are always names, and so are never evidence.
        common: Words that are still evidence when they start with a capital.
        groups: Weights that tell a word's language, with a column for each of `GROUPS`.
        carried: Weights with a column for each of `labels`. They are carried over from Arabic
            script, by training on tweets that were transliterated into Latin letters.
        attested: Weights learnt from real Arabizi, which exists for only a few countries. They move
            probability only among those countries.
        attested_columns: The positions of those countries in `labels`.
    """

    labels: ClassVar[LabelSpace] = COUNTRIES
    # A word is no evidence if it is one of `names`, or has a capital and is not `common`.
    names: KeyIndex
    common: KeyIndex
    groups: Weights
    carried: Weights
    attested: Weights
    attested_columns: Ints

    def read(self, texts: Sequence[str]) -> LatinReading:
        """Read texts in Latin letters, as if all countries were equally common."""
        found = self.leanings(texts)
        return found._replace(log_probabilities=_spread(found.log_probabilities, _DOUBT))

    def leanings(self, texts: Sequence[str]) -> LatinReading:
        """Return what `read` does, but without spreading `_DOUBT` among the countries.

        That spreading caps the probability of an answer, which would hide what each word adds.
        """
        words = LatinWords(map(latin_words, texts))
        odds, arabic_words = self.recognise(words)
        carried, attested = (
            summed_rows(arabic_words, words.sums(weights)) * length_damping(arabic_words.lengths)
            for weights in (self.carried, self.attested)
        )
        log_p = log_softmax(carried.astype(np.float64))

        among = log_p[:, self.attested_columns]
        within = log_softmax(among + attested)
        log_p[:, self.attested_columns] = np.logaddexp.reduce(among, axis=1, keepdims=True) + within

        unmeasured = self.labels.columns(UNMEASURED)
        log_p[:, unmeasured] = _spread(log_p[:, unmeasured], _SPREAD)
        doubtful = (
            (odds > _DOUBTFUL_ODDS)
            & (arabic_words.lengths > 0)
            & (words.texts.lengths <= _FEW_WORDS)
        )
        return LatinReading(odds > 0, doubtful & (odds <= 0), log_p)

    def recognise(self, words: LatinWords) -> tuple[Floats, RaggedArray]:
        """Return a score that is positive for Arabizi, and the words that may tell a country."""
        keys = words.keys[1].values
        no_name = self.names.find(keys) == len(self.names)
        no_name &= ~words.capitalised | (self.common.find(keys) < len(self.common))
        groups = softmax(words.sums(self.groups).astype(np.float64))
        plain = words.only(no_name)
        likelihoods = summed_rows(
            plain, np.log((groups[:, None] * _MIXES).sum(axis=2), dtype=np.float32)
        )
        odds = likelihoods[:, 0] - likelihoods[:, 1:].max(axis=1)
        return odds - _MIN_LOG_ODDS - _MIN_LOG_ODDS_PER_WORD * plain.lengths, words.only(
            no_name & (groups[:, 0] >= _MIN_ARABIC_PROBABILITY)
        )

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {
            "names": self.names.keys,
            "common": self.common.keys,
            "attested_columns": self.attested_columns,
        }
        for name in _TABLES:
            table: Weights = getattr(self, name)
            parts = {"keys": table.index.keys, "levels": table.levels, "steps": table.steps}
            arrays |= {f"{name}.{part}": array for part, array in parts.items()}
        (folder / ARABIZI_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / ARABIZI_FILE)
        groups, carried, attested = (
            Weights(KeyIndex(stored[f"{n}.keys"]), stored[f"{n}.levels"], stored[f"{n}.steps"])
            for n in _TABLES
        )
        names, common = KeyIndex(stored["names"]), KeyIndex(stored["common"])
        return cls(names, common, groups, carried, attested, stored["attested_columns"])


@cache
def shipped_arabizi() -> Arabizi:
    return Arabizi.load(SHIPPED_MODEL)
