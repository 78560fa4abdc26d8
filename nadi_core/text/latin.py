"""The words in Latin letters of many texts, and the consonants of those words.

Compiled loops go through the texts, so that the rules for a word are applied only once to each
distinct word. The stored weights for Arabizi depend on these rules.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Self

import numpy as np

from nadi_core.support.arrays import Ints, Mask
from nadi_core.support.caching import cached_property
from nadi_core.text.compiling import compiled
from nadi_core.text.hashing import EDGE, RaggedArray, gram_keys, word_keys
from nadi_core.text.keys import SEED, extended
from nadi_core.text.noise import arabizi_of
from nadi_core.text.normalising import MAX_TEXT_LENGTH, code_points, decoded_lines, without_repeats

# The first and the last character of each range that words are made of.
_WORD_CHARACTERS = ("09", "AZ", "az", "ÀÖ", "Øö", "øʯ", "\u1e00\u1eff")
# Numbers, codes (no letter is written 0 or 1), laughter, and what is too long for a word.
_NOT_A_WORD = re.compile(
    r"\n(?:.{25,}|\d+|[^\d\n]*+.*(?:[01]|\d{3}).*|[aeio]*(?:h[aeio]*){2,}|lo+l)(?=\n)"
)

# The spellings of each sound, in the order in which they are replaced.
_SPELLINGS = (
    ("é è ê ë", "e"),
    ("à â", "a"),
    ("î ï", "i"),
    ("sh ch 4", "$"),
    ("kh 5", "X"),
    ("gh 8", "%"),
    ("dj", "j"),
    ("dh th", "d"),
    ("7", "h"),
    ("6", "t"),
    ("9", "q"),
    ("c", "k"),
)
# Then "ou" is a consonant before a vowel, a word's opening vowels become one mark, and so do its
# closing ones. The last rules are for words written backwards, since `re` is quick to find a
# pattern only by its first character.
_OPENING_RULES = ((r"ou(?<=[\naei]ou)(?=[aei])", "w"), (r"\n2?[aeiou]+", "\nA"))
_CLOSING_RULES = (
    (r"\n[iy][aeiou]*", "\nI"),
    (r"\n[ou][aeiou]*", "\nU"),
    (r"\n[ae][aeiou]*", "\nA"),
)


@dataclass(frozen=True, eq=False)
class LatinWords:
    """Each text's distinct words, in lower case and with repeated letters cut to two.

    Attributes:
        distinct: The words of all the texts, each of them once.
        texts: A row of positions in `distinct` for each text.
        capitalised: For each of `texts.values`, whether its text always gives that word an opening
            capital, as it would a name.
    """

    distinct: list[str]
    texts: RaggedArray
    capitalised: Mask

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """Find the words of some texts. Links, handles, hashtags and numbers are none."""
        points = arabizi_of([unicodedata.normalize("NFKC", t[:MAX_TEXT_LENGTH]) for t in texts])
        spellings, uses, starts = _find_spellings(points, len(texts), _in_word())
        typed = spellings.tobytes().decode("utf-16-le")
        capitals = np.array([word.istitle() and word.isalpha() for word in typed.split()], bool)
        lower = code_points([typed.replace("İ", "i").lower()])[:-1]
        lines = "\n".join(["", *decoded_lines(without_repeats(lower, 2)), ""])
        ids = {"": -1}
        words = [ids.setdefault(w, len(ids) - 1) for w in _NOT_A_WORD.sub("\n", lines).split("\n")]
        *rows, capitalised = _first_uses(uses, starts, np.array(words[1:-1], np.int64), capitals)
        return cls(list(ids)[1:], RaggedArray(*rows), capitalised)

    @classmethod
    def of_words(cls, texts: Iterable[Iterable[str]]) -> Self:
        """Take texts whose words have been found already, and are in lower case."""
        ids: dict[str, int] = {}
        rows = [[ids.setdefault(word, len(ids)) for word in text] for text in texts]
        values = np.fromiter(chain.from_iterable(rows), np.intp)
        lengths = [len(row) for row in rows]
        return cls(list(ids), RaggedArray.of(values, lengths), np.zeros(len(values), bool))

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


def consonants(words: Sequence[str]) -> list[str]:
    """Return each word's consonants, and marks for vowels at its ends. `bezzaf` matches `bzaf`.

    They are in capitals, so that their keys differ from those of a spelling.
    """
    joined = "\n".join(["", *words, ""])
    for spellings, sound in _SPELLINGS:
        for spelling in spellings.split():
            joined = joined.replace(spelling, sound)
    for rules in (_OPENING_RULES, _CLOSING_RULES):
        for pattern, mark in rules:
            joined = re.sub(pattern, mark, joined)
        joined = joined[::-1]
    points = code_points([joined])[1:-1]
    bare = without_repeats(points[~np.isin(points, list(b"aeiou"), kind="table")], 1)
    return list(map(str.upper, decoded_lines(bare)))


@cache
def _in_word() -> Mask:
    """Return, for each code point up to the last that a word can have, whether one can."""
    table = np.zeros(ord(_WORD_CHARACTERS[-1][1]) + 1, bool)
    for ends in _WORD_CHARACTERS:
        table[ord(ends[0]) : ord(ends[1]) + 1] = True
    return table


@compiled
def _find_spellings(points: Ints, texts: int, in_word: Mask) -> tuple[Ints, Ints, Ints]:
    """Return the distinct words as typed, each word's number among them, and each text's first.

    The distinct words are UTF-16 code units, with a line feed after each.
    """
    most = len(points) // 2 + 1
    spellings, uses = np.empty(len(points), np.uint16), np.empty(most, np.int64)
    # A hash table of the spellings' numbers, and the hash of each spelling.
    slots, hashes = np.full(most, -1, np.int32), np.empty(most, np.uint64)
    starts, hashed = np.zeros(texts + 1, np.int64), SEED
    text = words = distinct = written = first = 0
    for at, point in enumerate(points):
        if point < len(in_word) and in_word[point]:
            hashed = extended(hashed, point)
            continue
        if first < at:
            slot = np.int64(hashed >> np.uint64(33)) % most
            while slots[slot] >= 0 and hashes[slots[slot]] != hashed:
                slot = (slot + 1) % most
            if slots[slot] < 0:
                slots[slot], hashes[distinct], distinct = distinct, hashed, distinct + 1
                for letter in range(first, at + 1):
                    spellings[written] = points[letter] if letter < at else EDGE
                    written += 1
            uses[words], words = slots[slot], words + 1
        if point == EDGE:
            starts[text + 1], text = words, text + 1
        first, hashed = at + 1, SEED
    return spellings[:written], uses[:words], starts


@compiled
def _first_uses(uses: Ints, starts: Ints, words: Ints, capitals: Mask) -> tuple[Ints, Ints, Mask]:
    """Return each text's distinct words, each text's first, and which always have a capital.

    `uses` are numbers of spellings. `words` has each spelling's word, or -1 if it is none.
    """
    kept, capitalised = np.empty(len(uses), np.int64), np.ones(len(uses), np.bool_)
    kept_starts, latest, count = np.zeros(len(starts), np.int64), np.full(len(words), -1), 0
    for text in range(len(starts) - 1):
        for spelling in uses[starts[text] : starts[text + 1]]:
            word = words[spelling]
            if word < 0:
                continue
            if latest[word] < kept_starts[text]:
                kept[count], latest[word], count = word, count, count + 1
            capitalised[latest[word]] &= capitals[spelling]
        kept_starts[text + 1] = count
    return kept[:count], kept_starts, capitalised[:count]
