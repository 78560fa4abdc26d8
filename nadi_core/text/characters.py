"""What each character is to the tokeniser: a letter, a mark that is passed over, or a separator.

Letters that writers and keyboards exchange for one another are one letter here, so no model can
tell them apart. Stored tables depend on these rules, so they are part of the model format.
"""

import string
import unicodedata
from functools import cache
from itertools import chain

import numpy as np

from nadi_core.support.arrays import Ints

# The kinds of character.
PUNCTUATION, LETTER, INVISIBLE, TATWEEL, SPACE, STOP, LINE_END, HASH, AT, UNDERSCORE, LATIN = range(
    11
)

# The columns of `character_table`. A ligature stands for up to four letters, and a zero ends them.
KIND, FLAGS, FIRST_LETTER = range(3)

# What a letter shows about its word. `UNUSUAL` letters are those of Pashto, Sorani, Sindhi and
# Uyghur. In Arabic a `FINAL_ONLY` letter ends its word, but Sorani writes it as a vowel anywhere.
UNUSUAL, FINAL_ONLY, DOTLESS, DOTTED = 1, 2, 4, 8

# A letter is stored as one byte: its code point less this.
ARABIC_BLOCK = 0x600

_VARIANTS = {
    "ا": "أإآٱٲٳ",
    "ه": "ةۃہھۀەۂ",
    "ي": "ىیېۍےئٸۓ",
    "و": "ؤٶۆۈۇۉۅۄ",
    "ك": "کڪ",
    "گ": "ڳڱڭݣڨ",
    "م": "۾",
}
_FLAGGED = {
    UNUSUAL: "ټډړږښګڼۍېځڅڕڵێٻڀٽٿڃڄڇڌڍڊڏڙڦڻ۽ۇۋەۈڱ۾ڪٺ",
    DOTLESS: "ٮڡٯ",
    DOTTED: "بتثجخذزشضظغفقن",
    FINAL_ONLY: "ةۃە",
}
_SEPARATORS = {
    STOP: ".!?؟؛…۔",
    SPACE: " \t\xa0\u2002\u2003\u2009\u200a\u202f\u3000",
    LINE_END: "\n\r\u2028\u2029",
    HASH: "#＃﹟",
    AT: "@＠",
    UNDERSCORE: "_",
    LATIN: string.ascii_letters + string.digits + "٠١٢٣٤٥٦٧٨٩",
    TATWEEL: "ـ",
}
# Combining accents, joiners, direction marks, and the small vowel letters of the Quran.
_INVISIBLE = (
    *range(0x300, 0x370),
    *range(0x200B, 0x2010),
    *range(0x202A, 0x202F),
    *range(0x2060, 0x206A),
    *(0xAD, 0x61C, 0x6E5, 0x6E6, 0xFEFF),
)
_ARABIC_SCRIPT = (
    (0x600, 0x700),
    (0x750, 0x780),
    (0x8A0, 0x900),
    (0xFB50, 0xFE00),
    (0xFE70, 0xFEFD),
)
# Signs such as ﷺ and ﷽ stand for a whole set phrase, which is never read. ﷲ is a word.
_PHRASE_SIGNS = {*range(0xFDF0, 0xFE00)} - {ord("ﷲ")}
# The letters of the supplementary blocks are rare, and share one byte.
_OTHER_LETTER = 1


@cache
def character_table() -> Ints:
    """Return a row of bytes for each code point under 0x10000: its kind, its flags, its letters."""
    table = np.zeros((0x10000, 8), np.uint8)
    usual_form = {variant: letter for letter, own in _VARIANTS.items() for variant in own}
    flags = {
        c: sum(f for f, own in _FLAGGED.items() if c in own) for c in chain(*_FLAGGED.values())
    }
    rows = {}
    for point in {point for block in _ARABIC_SCRIPT for point in range(*block)} - _PHRASE_SIGNS:
        spelt = unicodedata.normalize("NFKC", chr(point))
        letters = [c for c in spelt if unicodedata.category(c) == "Lo" or c in "۽۾"]
        if letters:
            points = (ord(usual_form.get(c, c)) - ARABIC_BLOCK for c in letters)
            stored = [point if point < 256 else _OTHER_LETTER for point in points]
            rows[point] = [LETTER, flags.get(letters[-1], 0), *stored, 0, 0, 0, 0, 0][:8]
        elif unicodedata.category(spelt[-1]).startswith("M"):
            table[point, KIND] = INVISIBLE
    table[list(rows)] = list(rows.values())
    table[list(_INVISIBLE), KIND] = INVISIBLE
    for kind, characters in _SEPARATORS.items():
        table[list(map(ord, characters)), KIND] = kind
    return table
