"""Normalising tweets, a batch at a time.

Only words in Arabic script are kept, in two forms. The *spelled* form keeps each letter as it was
typed. The *folded* form merges the letters that writers mix up, and drops repeats.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.hashing import RaggedArray, split, word_hashes, word_keys

# Stored in every model: weights and row hashes hold only for the normalisation they were made with.
NORMALISATION = 1
MAX_TEXT_LENGTH = 50_000
BATCH_ROWS = 16_384

# Noise that can hold Arabic letters. Latin handles and placeholders go with all other Latin text.
# One pattern each, since `re` is far quicker to find a fixed prefix.
_NOISE = [
    re.compile(pattern)
    for pattern in (
        r"://\S+",
        r"www\.\S+",
        r"@[\u0621-\u06d3][\u0621-\u06d3_]*",
        r"حسابشخصي",
        r"رابطويب",
        r"\[(?:رابط|مستخدم|بريد)\]",
    )
]
_FOLDED_LETTERS = {
    "ا": "أإآٱٲٳ",
    "ه": "ةۃہھۀە",
    "ي": "ىیېۍےئٸ",
    "و": "ؤٶۆۈۇۉۅۄ",
    "ك": "کڪ",
    "گ": "ڳڱڭݣڨ",
    "م": "۾",
}
_DELETED, _END_OF_TEXT, _SPACE = 0, ord("\n"), ord(" ")


@cache
def _spelling_table() -> Ints:
    """For each UTF-16 unit: itself if an Arabic-script letter, else a space, or deletion."""
    table = np.full(0x10000, _SPACE, dtype="<u2")
    for point in chain(range(0x600, 0x700), range(0x750, 0x780), range(0x8A0, 0x900)):
        category = unicodedata.category(chr(point))
        table[point] = point if category == "Lo" else _DELETED if category[0] == "M" else _SPACE
    # Tatweel, small vowel letters, combining accents, joiners and direction marks.
    for invisible in (0xAD, 0x61C, 0x640, 0x6E5, 0x6E6, 0xFEFF):
        table[invisible] = _DELETED
    for first, last in ((0x300, 0x36F), (0x200B, 0x200F), (0x202A, 0x202E), (0x2060, 0x2069)):
        table[first : last + 1] = _DELETED
    # Sindhi's signs for "and" and "in" are words.
    kept = [_END_OF_TEXT, 0x6FD, 0x6FE]
    table[kept] = kept
    return table


@cache
def _folding_table() -> Ints:
    table = np.arange(0x900, dtype="<u2")
    for letter, variants in _FOLDED_LETTERS.items():
        table[[ord(variant) for variant in variants]] = ord(letter)
    return table


def code_points(lines: Sequence[str]) -> Ints:
    """The UTF-16 units of `lines`, each followed by a line feed."""
    joined = "\n".join([*lines, ""])
    return np.frombuffer(joined.encode("utf-16-le", "surrogatepass"), dtype="<u2")


def _lines(points: Ints) -> list[str]:
    return points.tobytes().decode("utf-16-le").split("\n")[:-1]


def _without_repeats(points: Ints, allowed: int) -> Ints:
    repeated = points != _END_OF_TEXT
    repeated[:allowed] = False
    for distance in range(1, allowed + 1):
        repeated[distance:] &= points[distance:] == points[:-distance]
    return np.asarray(points[~repeated])


def unfolded(text: str) -> str:
    """The text with its ligatures written out, up to one character past `MAX_TEXT_LENGTH`."""
    return unicodedata.normalize("NFKC", text[: MAX_TEXT_LENGTH + 1])[: MAX_TEXT_LENGTH + 1]


def _spelled_points(texts: Sequence[str]) -> Ints:
    """Every text's words, each followed by a space, and then a line feed."""
    lines = [unfolded(text).replace("\n", " ") for text in texts]
    joined = " \n".join([*lines, ""])
    for pattern in _NOISE:
        joined = pattern.sub(" ", joined)
    units = np.frombuffer(joined.encode("utf-16-le", "surrogatepass"), dtype="<u2")
    points = _spelling_table().take(units)
    points = points[points != _DELETED]
    wanted = points != _SPACE
    wanted[1:] |= points[:-1] > _SPACE
    return _without_repeats(points[wanted], 2)


def _folded_points(points: Ints) -> Ints:
    return _without_repeats(_folding_table().take(points), 1)


def spell_all(texts: Sequence[str]) -> list[str]:
    """Each text's Arabic-script words as typed, without marks, and with repeats cut to two."""
    return [line[:-1] for line in _lines(_spelled_points(texts))]


def fold_all(spelled: Sequence[str]) -> list[str]:
    """The folded form of spelled texts or words."""
    return _lines(_folded_points(code_points(spelled)))


def normalise_all(texts: Sequence[str]) -> list[str]:
    """Each text's folded words, joined by single spaces."""
    return fold_all(spell_all(texts))


def normalise(text: str) -> str:
    """The folded words of one text. For many, `normalise_all` is much faster."""
    return normalise_all([text])[0]


def row_hashes(texts: Sequence[str]) -> Ints:
    """A 64-bit hash of each text's folded Arabic letters; 0 for a text that has none."""
    keys = fold_all([text.replace(" ", "") for text in spell_all(texts)])
    digests = [hashlib.blake2b(k.encode(), digest_size=8).digest() if k else bytes(8) for k in keys]
    return np.frombuffer(b"".join(digests), dtype="<u8")


def same_as_any(hashes: Ints, others: Ints) -> Mask:
    """Which `row_hashes` are among `others`. Texts without Arabic letters match nothing."""
    return np.asarray(np.isin(hashes, others) & (hashes != 0))


class Words:
    """Texts as runs of word ids, so that work on a word is done once however often it occurs.

    An id is a position among the distinct words. `spelled` and `folded` hold those as points, and
    `lengths` the number of letters in each spelled one.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        points = _spelled_points(texts)
        ends = np.flatnonzero(points[points <= _SPACE] == _END_OF_TEXT)
        letters = points[points != _END_OF_TEXT]
        letters[letters == _SPACE] = _END_OF_TEXT
        tokens = split(letters)
        hashes, ids = np.unique(word_hashes(tokens), return_inverse=True)
        examples = np.empty(len(hashes), np.intp)
        examples[ids] = np.arange(len(ids))
        distinct = tokens.take(examples)
        self.spelled, self.lengths = distinct.values, distinct.lengths - 1
        self.texts = RaggedArray(ids, np.concatenate([[0], ends - np.arange(len(ends))]))

    @property
    def count(self) -> int:
        return len(self.lengths)

    @cached_property
    def extracted(self) -> dict[str, tuple[RaggedArray, RaggedArray]]:
        """Features that several members read, so that each is worked out once."""
        return {}

    def where(self, kept: Mask) -> "Words":
        """The texts with only some of their words. `kept` has a flag for each of `texts.values`."""
        texts = self.texts.where(kept)
        used = np.zeros(self.count, bool)
        used[texts.values] = True
        fewer = Words.__new__(Words)
        fewer.spelled = self.spelled[np.repeat(used, self.lengths + 1)]
        fewer.lengths, fewer.keys = self.lengths[used], self.keys[used]
        fewer.texts = RaggedArray((np.cumsum(used) - 1)[texts.values], texts.starts)
        return fewer

    @cached_property
    def folded(self) -> Ints:
        return _folded_points(self.spelled)

    @cached_property
    def keys(self) -> Ints:
        """The 32-bit key of each folded word."""
        return word_keys(self.folded)

    @cached_property
    def folded_strings(self) -> list[str]:
        return _lines(self.folded)


# Old names, until their users have moved to `batches`.
if TYPE_CHECKING:
    from nadi_core.text.batches import Batch as Batch
    from nadi_core.text.batches import batches as batches
else:

    def __getattr__(name):
        if name not in ("Batch", "batches"):
            raise AttributeError(name)
        return getattr(__import__("nadi_core.text.batches", fromlist=[name]), name)
