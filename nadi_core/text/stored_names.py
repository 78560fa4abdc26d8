"""The list of names that models of format 2 were stored with. Newer models have a lexicon."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.hashing import KeyIndex, RaggedArray, pair_keys
from nadi_core.text.lexicon import Mention
from nadi_core.text.normalising import MAX_TEXT_LENGTH, Words

NAMES_FILE = "names.safetensors"
LONGEST_NAME = 3

_MARKS = r"\u0300-\u036f\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06ed\u200b-\u200f\u2066-\u2069"
_HASHTAG = re.compile(rf"#[\w{_MARKS}]+")
_HASHTAG_OR_WORD = re.compile(
    rf"{_HASHTAG.pattern}|[\u0621-\u065f\u066e-\u06d3\ufb50-\ufefc{_MARKS}]+"
)


@dataclass(frozen=True, eq=False)
class StoredNames:
    """Finds names and hashtags in texts, for a model of format 2.

    Attributes:
        index: The keys of the names, each of which has up to `LONGEST_NAME` words.
        countries: For each name, its country's code as two bytes, or two zeros if it has none.
    """

    index: KeyIndex
    countries: Ints

    def save(self, folder: Path) -> None:
        arrays = {"keys": self.index.keys, "countries": self.countries}
        (folder / NAMES_FILE).write_bytes(save(arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = load_file(folder / NAMES_FILE)
        return cls(KeyIndex(stored["keys"]), stored["countries"])

    def entries(self, words: Words, owners: Ints | None = None) -> Ints:
        """Return, for each word of each text, the position in `index` of its name, or -1.

        Where a word is part of several names, the longest wins. All the words of a name must have
        the same value in `owners`, which by default says which text each word is in.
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
        """Return each text's names and hashtags, in order."""
        tokens = [list(_HASHTAG_OR_WORD.finditer(text, 0, MAX_TEXT_LENGTH)) for text in texts]
        flat = [token[0] for own in tokens for token in own]
        rows = RaggedArray.of(np.arange(len(flat)), list(map(len, tokens)))
        words = Words(flat)
        token_of = words.texts.owners
        tagged = np.array([token[0] == "#" for token in flat], bool)
        # A name cannot run from a hashtag into the words around it, just as in `other_words`.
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

    def other_words(self, texts: Sequence[str]) -> Words:
        """Return the texts' words without their names and hashtags."""
        words = Words([_HASHTAG.sub(" ", text) if "#" in text else text for text in texts])
        return words.where(self.entries(words) < 0)

    def held_by(self, texts: Sequence[str]) -> Mask:
        """Return which texts contain a name or a hashtag in Arabic script."""
        left = self.other_words(texts)
        return np.asarray(left.texts.lengths < Words(texts).texts.lengths)


def _phrase_keys(words: Words) -> list[Ints]:
    """Return, for phrases of 1 to `LONGEST_NAME` words, the key of the one at each position."""
    single = words.keys[words.texts.values]
    keys = [single]
    for length in range(1, LONGEST_NAME):
        keys.append(pair_keys(keys[-1][:-1], single[length:]))
    return keys
