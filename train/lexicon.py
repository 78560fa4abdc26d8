"""Build the shipped lexicon: names, set phrases, the words of Arabic, and other languages' letters.

python -m train.lexicon [DATA]

It writes nadi_core/resources/lexicon. Run it before train/shipped_model.py, which reads that.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import pairwise, product
from pathlib import Path

import numpy as np

from nadi_core.corpus import Corpus
from nadi_core.labels import MSA, region_of
from nadi_core.resources import SHIPPED_LEXICON
from nadi_core.support.arrays import Ints
from nadi_core.text import lexicon
from nadi_core.text.characters import DOTLESS
from nadi_core.text.keys import pair_key
from nadi_core.text.lexicon import Lexicon
from nadi_core.text.texts import Texts
from nadi_core.text.tokenising import Tokens, tokenise
from train.name_list import WORD_LISTS, all_names
from train.other_languages import with_language_model
from train.shipped_data import DATA, not_arabic, training_and_dev

_PRONOUNS = ("", "ك", "كم", "كي", "ه", "ها", "هم", "نا", "ني")
# How many uses make a word Arabic. Any two letters are a word by chance, so those need many.
_MIN_USES, _MIN_USES_OF_TWO_LETTERS = 2, 100
# A word is marked if some region uses it this many times as often as MSA does.
_MARKED_RATIO = 10


def set_phrases() -> Iterator[str]:
    """Yield every phrase that the patterns of words/set_phrases.txt stand for."""
    macros: dict[str, str] = {}

    def choices(slot: str) -> list[str]:
        listed = "|".join(macros.get(each, each) for each in slot.rstrip("?").split("|"))
        return [""] * slot.endswith("?") + [
            choice.rstrip("+").replace("_", " ") + pronoun
            for choice in listed.split("|")
            for pronoun in (_PRONOUNS[1:] if choice.endswith("+") else [""])
        ]

    for line in (WORD_LISTS / "set_phrases.txt").read_text("utf-8").splitlines():
        if " = " in line:
            name, _, listed = line.partition(" = ")
            macros[name] = listed
        elif line and not line.startswith("#"):
            for words in product(*map(choices, line.split())):
                phrase = " ".join(filter(None, words))
                yield from (phrase, f"و{phrase}", f"و {phrase}")


def phrase_entries(phrases: Mapping[str, int]) -> dict[int, int]:
    """Return an entry for each phrase's key, and one that `CONTINUES` for each beginning."""
    tokens, entries = tokenise(Texts.of(list(phrases))), defaultdict[int, int](int)
    keys = tokens.folded_keys.tolist()
    for entry, (first, last) in zip(phrases.values(), pairwise(tokens.text_starts), strict=True):
        for end in range(first + 1, last + 1):
            key = reduce(pair_key, keys[first:end])
            entries[key] = (
                entries[key] & lexicon.CONTINUES | entry
                if end == last
                else entries[key] | lexicon.CONTINUES
            )
    return entries


def word_entries(corpus: Corpus) -> dict[int, int]:
    """Return an entry for each word that the corpus uses often enough, with its `MARKED` flag."""
    tokens = tokenise(Texts.of(corpus.texts))
    keys, examples, words = np.unique(tokens.folded_keys, return_index=True, return_inverse=True)
    regions, of_row = np.unique(list(map(region_of, corpus.require_gold())), return_inverse=True)
    counts = np.zeros((len(keys), len(regions)))
    np.add.at(counts, (words, np.repeat(of_row, np.diff(tokens.text_starts))), 1)
    in_msa = counts[:, regions == MSA][:, 0]
    # A rare word's rate is mostly luck, so it is discounted.
    rates = counts / counts.sum(axis=0) * in_msa.sum() * (1 - 1 / np.sqrt(counts + 1))
    marked = rates[:, regions != MSA].max(axis=1) + 0.5 > _MARKED_RATIO * (in_msa + 1)
    least = np.array([np.inf, np.inf, _MIN_USES_OF_TWO_LETTERS, _MIN_USES])
    known = counts.sum(axis=1) >= least[_lengths(tokens)[examples].clip(max=3)]
    known &= tokens.flags[examples] & DOTLESS == 0
    entries = lexicon.ARABIC | lexicon.MARKED * marked
    return dict(zip(keys[known].tolist(), entries[known].tolist(), strict=True))


def _lengths(tokens: Tokens) -> Ints:
    return np.diff(tokens.letter_starts)


def build_lexicon(
    arabic: Corpus, names: Mapping[str, str | None], foreign: Sequence[str]
) -> Lexicon:
    """Build a lexicon from `arabic`, in dialects and MSA, and `foreign`, in Persian and Urdu."""
    phrases = {
        name: lexicon.NAME | int.from_bytes((country or "").encode()) << lexicon.COUNTRY_SHIFT
        for name, country in names.items()
    }
    entries = phrase_entries(phrases | dict.fromkeys(set_phrases(), lexicon.SET_PHRASE))
    for key, entry in word_entries(arabic).items():
        entries[key] |= entry
    keys, values = np.array(sorted(entries.items()), np.uint32).T.copy()
    return with_language_model(keys, values, arabic, foreign)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    data = parser.parse_args().data
    arabic = Corpus.join(training_and_dev(data)[0])
    names = all_names(data / "places.parquet", arabic)
    SHIPPED_LEXICON.mkdir(exist_ok=True)
    build_lexicon(arabic, names, not_arabic(data)[0].texts).save(SHIPPED_LEXICON)


if __name__ == "__main__":
    main()
