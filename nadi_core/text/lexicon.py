"""What is known of a word whatever the labels are: names, set phrases, and which words are Arabic.

Names tell what a text is about, and every Arab writes the same greetings and blessings, so neither
shows a dialect and both are set aside. The lexicon holds keys, and no words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from safetensors.numpy import load_file, save

from nadi_core.resources import SHIPPED_LEXICON
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.compiling import compiled
from nadi_core.text.keys import hash_table, look_up, look_up_all, pair_key
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import IN_HASHTAG, Tokens, tokenise

LEXICON_FILE = "lexicon.safetensors"

# The roles of a word in a text.
COUNTED, NAME, SET_PHRASE = range(3)
ROLE_NAMES = ("counted", "name", "set phrase")

# An entry has 32 bits. Its lowest two are the role of the word or phrase. The flags say that a
# longer entry starts with it, that it is a word of Arabic, and that it is far commoner in a dialect
# than in MSA. The second byte is an Arabic word's foreignness, and the last two a place's country.
ROLE_BITS, CONTINUES, ARABIC, MARKED = 3, 4, 8, 16
FOREIGNNESS_SHIFT, COUNTRY_SHIFT = 8, 16


@dataclass(frozen=True)
class Mention:
    """`text[start:end]` is a name or a hashtag. A place or a people has its Arab `country`."""

    start: int
    end: int
    country: str | None


class Tagged(NamedTuple):
    """For each word of some `Tokens`: its role, and its own entry in the lexicon, or 0.

    A word of a name has that name's country in its entry.
    """

    roles: Ints
    entries: Ints


@dataclass(frozen=True, eq=False)
class Lexicon:
    """An entry for each of the sorted `keys`, and the model of other languages (see `gate`).

    `gram_weights` are that model's weights for hashed n-grams, and `language_weights` are its bias
    and the weight of a word with an unusual letter.
    """

    keys: Ints
    entries: Ints
    gram_weights: Ints
    language_weights: Floats

    @cached_property
    def slots(self) -> Ints:
        return hash_table(self.keys, self.entries)

    def tag(self, tokens: Tokens) -> Tagged:
        """Find the names and set phrases. Where several start at one word, the longest wins."""
        return _tag(tokens.text_starts, tokens.folded_keys, tokens.flags, self.slots)

    def mentions(self, texts: Sequence[str], role: int = NAME) -> list[list[Mention]]:
        """Return each text's names (or set phrases) word by word, and each hashtag whole."""
        own = Texts.of(texts)
        tokens = tokenise(own)
        roles, entries = self.tag(tokens)
        words = np.flatnonzero(roles == role)
        rows = np.searchsorted(tokens.text_starts, words, "right") - 1
        found: list[list[Mention]] = [[] for _ in texts]
        distinct, firsts = np.unique(rows, return_index=True)
        for row, named in zip(distinct.tolist(), np.split(words, firsts)[1:], strict=True):
            bounds = (own.character_offsets(row, b[named]) for b in (tokens.starts, tokens.ends))
            for word, start, end in zip(named.tolist(), *bounds, strict=True):
                country = _country_of(int(entries[word]))
                if tokens.flags[word] & IN_HASHTAG:
                    start = max(map(texts[row][:start].rfind, "#＃﹟"))
                    if found[row] and found[row][-1].start == start:
                        country = found[row].pop().country or country
                found[row].append(Mention(start, end, country))
        return found

    def held_by(self, texts: Sequence[str]) -> Mask:
        """Return which texts hold a name or a hashtag in Arabic script."""
        tokens = tokenise(Texts.of(texts))
        return holds_name(tokens, self.tag(tokens))

    def save(self, folder: Path) -> None:
        (folder / LEXICON_FILE).write_bytes(save(self.__getstate__()))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / LEXICON_FILE))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@cache
def shipped_lexicon() -> Lexicon:
    """Return the lexicon that new models are given, and that models of format 1 use."""
    return Lexicon.load(SHIPPED_LEXICON)


def holds_name(tokens: Tokens, tagged: Tagged) -> Mask:
    """Return which texts have a word whose role is `NAME`."""
    names_before = np.concatenate([[0], np.cumsum(tagged.roles == NAME)])
    return np.diff(names_before[tokens.text_starts]) > 0


def _country_of(entry: int) -> str | None:
    return (entry >> COUNTRY_SHIFT).to_bytes(2).strip(b"\0").decode() or None


@compiled
def _tag(text_starts: Ints, keys: Ints, flags: Ints, slots: Ints) -> Tagged:
    roles, entries = np.zeros(len(keys), np.uint8), look_up_all(slots, keys)
    for text in range(len(text_starts) - 1):
        word, last = text_starts[text], text_starts[text + 1]
        while word < last:
            in_hashtag = flags[word] & IN_HASHTAG
            if not (in_hashtag or entries[word] & (ROLE_BITS | CONTINUES)):
                word += 1
                continue
            key, entry, end = int(keys[word]), int(entries[word]), word + 1
            longest, longest_end = entry, end
            while entry & CONTINUES and end < last and flags[end] & IN_HASHTAG == in_hashtag:
                key = pair_key(key, keys[end])
                entry, end = look_up(slots, key), end + 1
                if entry & ROLE_BITS:
                    longest, longest_end = entry, end
            for inside in range(word, longest_end):
                roles[inside] = NAME if in_hashtag else longest & ROLE_BITS
                entries[inside] = entries[inside] & 0xFFFF | longest & 0xFFFF0000
            word = longest_end
    return Tagged(roles, entries)
