"""Normalising texts with NumPy, for the members that split words themselves and for row hashes.

Only words in Arabic script are kept, in two forms. The *spelled* form keeps each letter as it was
typed. The *folded* form merges the letters that writers mix up, and drops repeated letters. Stored
models depend on both forms, so they must not change. The word table has a tokeniser of its own, in
`tokenising`.
"""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.caching import cached_property
from nadi_core.text.hashing import RaggedArray, split, word_hashes, word_keys

# The version of this normalisation. Every model stores it, because weights and row hashes are valid
# only for the normalisation that they were made with.
NORMALISATION = 1
MAX_TEXT_LENGTH = 50_000

# Links, mentions and placeholders that can hold Arabic letters. Those in Latin letters are dropped
# with all other Latin text. The patterns are kept apart because `re` finds a fixed prefix far more
# quickly than one of several.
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
    """Return a table that keeps Arabic letters, deletes marks and turns the rest into spaces."""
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
    """Return one array of the UTF-16 code units of `lines`, with a line feed after each line."""
    joined = "\n".join([*lines, ""])
    return np.frombuffer(joined.encode("utf-16-le", "surrogatepass"), dtype="<u2")


def decoded_lines(points: Ints) -> list[str]:
    """Undo `code_points`."""
    return points.tobytes().decode("utf-16-le").split("\n")[:-1]


def without_repeats(points: Ints, allowed: int) -> Ints:
    """Cut each run of one letter to the `allowed` length."""
    repeated = points != _END_OF_TEXT
    repeated[:allowed] = False
    for distance in range(1, allowed + 1):
        repeated[distance:] &= points[distance:] == points[:-distance]
    return np.asarray(points[~repeated])


def unfolded(text: str) -> str:
    """Return the text with its ligatures written out, cut just after `MAX_TEXT_LENGTH`."""
    return unicodedata.normalize("NFKC", text[: MAX_TEXT_LENGTH + 1])[: MAX_TEXT_LENGTH + 1]


def _spelled_points(texts: Sequence[str]) -> Ints:
    """Return the texts' code units, with a space after a word and a line feed after a text."""
    lines = [unfolded(text).replace("\n", " ") for text in texts]
    joined = " \n".join([*lines, ""])
    for pattern in _NOISE:
        joined = pattern.sub(" ", joined)
    units = np.frombuffer(joined.encode("utf-16-le", "surrogatepass"), dtype="<u2")
    points = _spelling_table().take(units)
    points = points[points != _DELETED]
    wanted = points != _SPACE
    wanted[1:] |= points[:-1] > _SPACE
    return without_repeats(points[wanted], 2)


def _folded_points(points: Ints) -> Ints:
    return without_repeats(_folding_table().take(points), 1)


def spell_all(texts: Sequence[str]) -> list[str]:
    """Return each text's Arabic words as typed, without marks and with repeats cut to two."""
    return [line[:-1] for line in decoded_lines(_spelled_points(texts))]


def fold_all(spelled: Sequence[str]) -> list[str]:
    """Return the folded form of texts or words that are in the spelled form."""
    return decoded_lines(_folded_points(code_points(spelled)))


def normalise_all(texts: Sequence[str]) -> list[str]:
    """Return each text's folded words, joined by single spaces."""
    return fold_all(spell_all(texts))


def normalise(text: str) -> str:
    """Return the folded words of one text. For many texts, `normalise_all` is much faster."""
    return normalise_all([text])[0]


def row_hashes(texts: Sequence[str]) -> Ints:
    """Return a 64-bit hash of each text's folded Arabic letters, or 0 for a text that has none."""
    keys = fold_all([text.replace(" ", "") for text in spell_all(texts)])
    digests = [hashlib.blake2b(k.encode(), digest_size=8).digest() if k else bytes(8) for k in keys]
    return np.frombuffer(b"".join(digests), dtype="<u8")


def same_as_any(hashes: Ints, others: Ints) -> Mask:
    """Return which `row_hashes` are among `others`. Texts with no Arabic letters match nothing."""
    # `np.isin` would hash all the others, which for a model's training rows takes far longer.
    # Those are stored in order, and a stable sort has little to do on what is sorted already.
    known = np.sort(others, kind="stable")
    is_known = np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes)
    return np.asarray(is_known & (hashes != 0))


class Words:
    """Texts as rows of word ids, so that work on a word is done once however often it occurs.

    Attributes:
        texts: A row of word ids for each text. An id is a position among the distinct words.
        spelled: The code units of the distinct words, with a line feed after each word.
        lengths: The number of letters in each distinct word.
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
        """The number of distinct words."""
        return len(self.lengths)

    @cached_property
    def extracted(self) -> dict[str, tuple[RaggedArray, RaggedArray]]:
        """A cache of the features that several members read, so that each is computed once."""
        return {}

    def where(self, kept: Mask) -> "Words":
        """Return the texts with only the words that are `kept`, a mask over `texts.values`."""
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
        """The distinct words in their folded form, laid out like `spelled`."""
        return _folded_points(self.spelled)

    @cached_property
    def keys(self) -> Ints:
        """The 32-bit key of each folded word."""
        return word_keys(self.folded)

    @cached_property
    def folded_strings(self) -> list[str]:
        return decoded_lines(self.folded)
