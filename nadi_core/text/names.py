"""Names of places, peoples, people, clubs and parties, and hashtags.

They tell what a text is about, and nothing of how it is written, so a model may set them aside.
The list is held as hashes of folded words, with a key for each form that takes a clitic.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.resources import SHIPPED_MODEL
from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.hashing import KeyIndex, RaggedArray, pair_keys
from nadi_core.text.normalising import MAX_TEXT_LENGTH, Batch, Words

NAMES_FILE = "names.safetensors"
LONGEST_NAME = 3

# What a member reads of a text. `with-names` is all of it too.
Part = Literal["all", "without-names", "with-names", "names"]
# A member that reads one of these votes only when names are to count.
OF_NAMES = ("with-names", "names")

_MARKS = r"\u0300-\u036f\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f\u2066-\u2069"
_HASHTAG = re.compile(rf"#[\w{_MARKS}]+")
_HASHTAG_OR_WORD = re.compile(
    rf"{_HASHTAG.pattern}|[\u0621-\u065f\u066e-\u06d3\ufb50-\ufefc{_MARKS}]+"
)


@dataclass(frozen=True)
class Mention:
    """`text[start:end]` is a name or a hashtag. A place or a people has its Arab `country`."""

    start: int
    end: int
    country: str | None


@dataclass(frozen=True, eq=False)
class Names:
    """`countries` has the code of each key of `index` as two bytes, or two zeros."""

    index: KeyIndex
    countries: Ints

    @classmethod
    def of(cls, countries: Mapping[str, str | None]) -> Self:
        """From each name to its country, if any. Longer names than `LONGEST_NAME` are left out."""
        words = Words(list(countries))
        keys, lengths = np.zeros(len(countries), np.uint32), words.texts.lengths
        for length, runs in enumerate(_phrase_keys(words), 1):
            keys[lengths == length] = runs[words.texts.starts[:-1][lengths == length]]
        usable = np.flatnonzero((lengths > 0) & (lengths <= LONGEST_NAME))
        distinct, firsts = np.unique(keys[usable], return_index=True)
        codes = np.array([country or "" for country in countries.values()], "S2")[usable[firsts]]
        return cls(KeyIndex(distinct), codes.view(np.uint8).reshape(-1, 2))

    def save(self, folder: Path) -> None:
        arrays = {"keys": self.index.keys, "countries": self.countries}
        (folder / NAMES_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / NAMES_FILE)
        return cls(KeyIndex(stored["keys"]), stored["countries"])

    def entries(self, words: Words, owners: Ints | None = None) -> Ints:
        """For each word of each text, the entry of the longest name that it is part of, or -1.

        A name does not run across two of `owners`, which are the words' texts by default.
        """
        owners = words.texts.owners if owners is None else owners
        found = np.full(len(owners), -1, np.int32)
        for length, keys in enumerate(_phrase_keys(words), 1):
            entries = self.index.find(keys)
            firsts = np.flatnonzero(entries < len(self.index))
            firsts = firsts[owners[firsts] == owners[firsts + length - 1]]
            for offset in range(length):
                found[firsts + offset] = entries[firsts]
        return found

    def mentions(self, texts: Sequence[str]) -> list[list[Mention]]:
        """Each text's names and hashtags, in order."""
        tokens = [list(_HASHTAG_OR_WORD.finditer(text, 0, MAX_TEXT_LENGTH)) for text in texts]
        flat = [token[0] for own in tokens for token in own]
        rows = RaggedArray.of(np.arange(len(flat)), list(map(len, tokens)))
        words = Words(flat)
        token_of = words.texts.owners
        tagged = np.array([token[0] == "#" for token in flat], bool)
        # A hashtag stands apart from the words round it, as it does for `Parts`.
        entries = self.entries(words, (2 * rows.owners + tagged)[token_of])
        listed = np.flatnonzero(entries >= 0)
        # A hashtag takes the country of any place in it.
        listed = listed[np.argsort(self.countries[entries[listed], 0] > 0, kind="stable")]
        entry_of = np.full(len(flat), -1)
        entry_of[token_of[listed]] = entries[listed]
        found: list[list[Mention]] = [[] for _ in texts]
        chosen = np.flatnonzero((entry_of >= 0) | (tagged & (words.texts.lengths > 0)))
        for at, row in zip(chosen.tolist(), rows.owners[chosen].tolist(), strict=True):
            code = self.countries[entry_of[at]].tobytes() if entry_of[at] >= 0 else b""
            start, end = tokens[row][int(at - rows.starts[row])].span()
            found[row].append(Mention(start, end, code.rstrip(b"\0").decode() or None))
        return found

    def held_by(self, texts: Sequence[str]) -> Mask:
        """Which texts hold a name or a hashtag in Arabic script. Of single words, which are one."""
        left = _WithoutNames(texts, self).words
        return np.asarray(left.texts.lengths < Words(texts).texts.lengths)


@cache
def shipped_names() -> Names:
    return Names.load(SHIPPED_MODEL)


def _phrase_keys(words: Words) -> list[Ints]:
    """For each length from 1, the key of the run of that many words from each position."""
    single = words.keys[words.texts.values]
    keys = [single]
    for length in range(1, LONGEST_NAME):
        keys.append(pair_keys(keys[-1][:-1], single[length:]))
    return keys


class Parts:
    """Some texts as each kind of member reads them."""

    def __init__(self, texts: Sequence[str], names: Names | None = None) -> None:
        self.texts, self._names, self._whole = texts, names, Batch(texts)
        self._without_names = _WithoutNames(texts, names) if names else self._whole

    def __getitem__(self, part: Part) -> Batch:
        if part == "names" and self._names:
            pairs = zip(self.texts, self._names.mentions(self.texts), strict=True)
            return Batch([" ".join(text[m.start : m.end] for m in own) for text, own in pairs])
        return self._without_names if part == "without-names" else self._whole


class _WithoutNames(Batch):
    """Most members read only `words`, which is far quicker to make than `raw`."""

    def __init__(self, texts: Sequence[str], names: Names) -> None:
        self._texts, self._names = texts, names

    def __len__(self) -> int:
        return len(self._texts)

    @cached_property
    def words(self) -> Words:
        words = Words([_HASHTAG.sub(" ", text) if "#" in text else text for text in self._texts])
        return words.where(self._names.entries(words) < 0)

    @cached_property
    def raw(self) -> list[str]:  # type: ignore[override]
        stripped = []
        for text, own in zip(self._texts, self._names.mentions(self._texts), strict=True):
            edges = [0, *(edge for mention in own for edge in (mention.start, mention.end)), None]
            stripped.append(
                " ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            )
        return stripped
