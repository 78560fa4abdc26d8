"""The table's rows, and looking them up for the words of some texts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nadi_core.members.table.packing import load_packed, save_packed
from nadi_core.support.arrays import Floats, Ints, Mask
from nadi_core.text.compiling import READ_AHEAD, add_row, compiled, prefetch
from nadi_core.text.keys import (
    LONGEST_WORD,
    hash_table,
    look_up_all,
    pair_key,
    write_gram_keys,
)
from nadi_core.text.lexicon import COUNTED, SET_PHRASE
from nadi_core.text.tokenising import STARTS_SENTENCE, Tokens

# The columns of a row. The mark is how strongly the word shows that a text is in dialect, and the
# weight is how much the word says at all; both pass through softplus. Then comes the evidence for
# each dialect, and the columns after that mean what training has made them mean.
MARK, WEIGHT, FIRST_DIALECT = range(3)
# A row is stored as bytes, in these steps.
STEP = 1 / 8
# The lengths of the n-grams from which an unknown word gets its row.
LETTER_GRAMS = (3, 5)
# As a name or in a hashtag a word has other keys, and so a row of its own.
NAME_SALT = 0x5BD1E995


# `KeyedRows` as compiled code takes them: a hash table from keys to row numbers, and the rows.
Lookup = tuple[Ints, Ints]


@dataclass(frozen=True, eq=False)
class KeyedRows:
    """Rows of bytes under sorted keys: that of `keys[i]` is `rows[row_numbers[i]]`.

    Keys whose rows are equal share one. Row 0 is zeros, and is the row of every key that is absent.
    """

    keys: Ints
    row_numbers: Ints
    rows: Ints

    @classmethod
    def quantised(cls, keys: Ints, rows: Floats, step: float = STEP) -> Self:
        order = np.argsort(keys)
        levels = np.rint(rows[order] / step).clip(-127, 127).astype(np.int8, order="C")
        as_bytes = levels.view(f"V{levels.shape[1]}").ravel()
        _, firsts, numbers, uses = np.unique(as_bytes, True, True, True)
        # Shared rows come first and the rest in the order of their keys, which packs well.
        ranking = np.lexsort((firsts, -uses))
        row_numbers = (np.argsort(ranking)[numbers] + 1).astype(np.uint32)
        return cls(
            keys[order].astype(np.uint32),
            row_numbers,
            np.pad(levels[firsts[ranking]], ((1, 0), (0, 0))),
        )

    @cached_property
    def lookup(self) -> Lookup:
        return hash_table(self.keys, self.row_numbers), self.rows

    def save(self, folder: Path, name: str) -> None:
        gaps = np.diff(self.keys, prepend=np.uint32(0))
        save_packed(
            folder,
            f"{name}-keys",
            np.column_stack([gaps, self.row_numbers]).astype("<u4").view(np.int8),
        )
        save_packed(folder, f"{name}-rows", self.rows)

    @classmethod
    def load(cls, folder: Path, name: str) -> Self:
        gaps, row_numbers = load_packed(folder, f"{name}-keys").view("<u4").T
        return cls(
            gaps.cumsum(dtype=np.uint32), row_numbers.copy(), load_packed(folder, f"{name}-rows")
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"keys": self.keys, "row_numbers": self.row_numbers, "rows": self.rows}


class ReadWords(NamedTuple):
    """The words that a table reads. Text `t` has those from `text_starts[t]` to the next start.

    `positions` are their places among the `Tokens`. A word's pair is with the word before it, and
    passes over names and set phrases, so that adding one changes no other word's keys.
    """

    text_starts: Ints
    positions: Ints
    keys: Ints
    folded_keys: Ints
    pair_keys: Ints
    starts_sentence: Ints


@compiled
def choose_words(tokens: Tokens, roles: Ints, plain_words: bool, names: bool) -> ReadWords:
    """Return the plain words, the names, or both.

    With both, the question is an author's country, so set phrases are read too, as names are.
    """
    size, count, all_starts = len(roles), 0, tokens.text_starts
    text_starts, positions = np.zeros(len(all_starts), np.int64), np.empty(size, np.int64)
    keys, folded_keys = np.empty(size, np.uint32), np.empty(size, np.uint32)
    pair_keys, starts_sentence = np.empty(size, np.uint32), np.empty(size, np.uint8)
    for text in range(len(all_starts) - 1):
        last_plain = last_word = flags = 0
        for at in range(all_starts[text], all_starts[text + 1]):
            flags |= tokens.flags[at]
            if roles[at] == SET_PHRASE and not (plain_words and names):
                continue
            is_name = roles[at] != COUNTED
            folded = tokens.folded_keys[at] ^ is_name * NAME_SALT
            if names if is_name else plain_words:
                keys[count], folded_keys[count] = tokens.keys[at] ^ is_name * NAME_SALT, folded
                pair_keys[count] = pair_key(last_word if is_name else last_plain, folded)
                positions[count], starts_sentence[count] = at, flags & STARTS_SENTENCE > 0
                count, flags = count + 1, 0
            last_word, last_plain = folded, last_plain if is_name else folded
        text_starts[text + 1] = count
    return ReadWords(
        text_starts,
        positions[:count],
        keys[:count],
        folded_keys[:count],
        pair_keys[:count],
        starts_sentence[:count],
    )


@compiled
def word_rows(words: ReadWords, of_words: Lookup, of_pairs: Lookup) -> tuple[Ints, Mask]:
    """Return the sum of each word's row and its pair's, in steps; and which words have no row."""
    (word_slots, own_rows), (pair_slots, pair_rows) = of_words, of_pairs
    found, pairs = look_up_all(word_slots, words.keys), look_up_all(pair_slots, words.pair_keys)
    # A spelling that the table lacks may be a word that it has, with a letter doubled.
    (missed,) = np.nonzero(found == 0)
    found[missed] = look_up_all(word_slots, words.folded_keys[missed])
    count = len(found)
    rows = np.zeros((count, own_rows.shape[1]), np.int16)
    for word in range(count):
        prefetch(own_rows, found[min(word + READ_AHEAD, count - 1)])
        prefetch(pair_rows, pairs[min(word + READ_AHEAD, count - 1)])
        add_row(rows[word], own_rows[found[word]])
        add_row(rows[word], pair_rows[pairs[word]])
    return rows, found == 0


@compiled
def add_letter_rows(
    rows: Ints,
    unknown: Mask,
    positions: Ints,
    tokens: Tokens,
    roles: Ints,
    of_grams: Lookup,
    unknown_word: Floats,
) -> None:
    """Give each `unknown` plain word a row from its letters. An unknown name says nothing.

    That row is `unknown_word[0]`, plus the sum of its n-grams' rows times `unknown_word[1]`, over
    the square root of their number.
    """
    (slots, gram_rows), letter_starts, width = of_grams, tokens.letter_starts, rows.shape[1]
    words = [
        word for word in range(len(rows)) if unknown[word] and roles[positions[word]] == COUNTED
    ]
    grams, starts = (
        np.empty(len(words) * 3 * (LONGEST_WORD + 2), np.uint32),
        np.zeros(len(words) + 1, np.int64),
    )
    for number, word in enumerate(words):
        first, last = letter_starts[positions[word]], letter_starts[positions[word] + 1]
        starts[number + 1] = write_gram_keys(
            tokens.letters, first, last, *LETTER_GRAMS, grams, starts[number]
        )
    found, total = look_up_all(slots, grams[: starts[-1]]), np.zeros(width, np.int16)
    for number, word in enumerate(words):
        for gram in range(starts[number], starts[number + 1]):
            prefetch(gram_rows, found[min(gram + READ_AHEAD, len(found) - 1)])
            add_row(total, gram_rows[found[gram]])
        factor = np.float32(1 / np.sqrt(starts[number + 1] - starts[number]))
        for column in range(width):
            level = unknown_word[0, column] + unknown_word[1, column] * factor * total[column]
            rows[word, column] += np.int16(np.rint(level))
            total[column] = 0
