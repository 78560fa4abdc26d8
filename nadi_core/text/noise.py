"""Taking links, addresses, handles and placeholders out of many texts at once.

The patterns for these are slow, and few words can match them. So they are tried only on the
*suspects*: the stretches between spaces that have one of a few telltale pairs of characters.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from nadi_core.support.arrays import Ints

_PLACEHOLDERS = "USER|URL|NUM|EMOJI|NEWLINE|HASHTAG|EMAIL"
# What shows no language at all.
_NOT_PROSE = re.compile(
    r"(?<![!-~])[!-~]*?(?:://|www\.|\.[a-z]{2,4}/)\S*"
    rf"|(?<![\w.+-])[\w.+-]*@[\w.]+|{_PLACEHOLDERS}"
)
# What is no word of Arabizi, which includes hashtags and HTML entities.
_NOT_ARABIZI = re.compile(
    r"(?<![!-~])[!-~]*?(?:://|www\.|\.[a-z]{2,4}/|\.(?:com|net|org)\b)\S*"
    r"|(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+|@[\w.]+|#\w+|&\w+;"
    rf"|{_PLACEHOLDERS}|\b(?:RT|https?)\b"
)
# In the Gulf, an apostrophe beside a digit stands for the dot on an Arabic letter.
_DOTTED = re.compile(r"['’][3679]|[3679]['’](?=[a-z])", re.IGNORECASE)
_DOTTED_LETTERS = {"3": "gh", "7": "kh", "6": "th", "9": "dh"}

# Every match of those patterns has a character of a first string here, followed by one of the
# second. None stands for any character.
_TELLTALE_PAIRS = (
    ("@#&", None),
    (":", "/"),
    (".", ascii_lowercase),
    ("w", "."),
    ("t", "p"),
    (ascii_uppercase, ascii_uppercase),
    (digits, "'’"),
    ("'’", digits),
)


def prose_of(texts: Sequence[str]) -> Ints:
    """Return the texts without noise, as code points with a line feed after each text."""
    return _rewrite_suspects(texts, lambda suspects: _NOT_PROSE.sub(" ", suspects))


def arabizi_of(texts: Sequence[str]) -> Ints:
    """Do as `prose_of`, but take out hashtags too, and spell dotted digits as letters."""

    def rewrite(suspects: str) -> str:
        words = _NOT_ARABIZI.sub(" ", suspects)
        return _DOTTED.sub(lambda found: _DOTTED_LETTERS[found[0].strip("'’")], words)

    return _rewrite_suspects(texts, rewrite)


def _rewrite_suspects(texts: Sequence[str], rewrite: Callable[[str], str]) -> Ints:
    """Apply `rewrite` to one string that has a suspect on each line, and put its lines back."""
    joined = "".join([text.replace("\n", " ") + "\n" for text in texts])
    points, (as_first, as_second) = _points_of(joined), _pair_bits()
    pairs = as_first.take(points[:-1], mode="clip") & as_second.take(points[1:], mode="clip")
    if not pairs.any():
        return points
    gaps = np.append(-1, np.flatnonzero((points == ord(" ")) | (points == ord("\n"))))
    ends = np.unique(np.searchsorted(gaps, np.flatnonzero(pairs > 0)))
    cuts = np.column_stack([gaps[ends - 1] + 1, gaps[ends]]).ravel().tolist()
    pieces = [joined[start:end] for start, end in pairwise([0, *cuts, len(joined)])]
    pieces[1::2] = rewrite("\n".join(pieces[1::2])).split("\n")
    return _points_of("".join(pieces))


def _points_of(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


@cache
def _pair_bits() -> Ints:
    """Return two tables by code point, with a bit for each pair that it can start or end."""
    bits = np.zeros((2, 0x10000), np.uint8)
    for number, pair in enumerate(_TELLTALE_PAIRS):
        for table, characters in zip(bits, pair, strict=True):
            table[slice(None) if characters is None else list(map(ord, characters))] |= 1 << number
    return bits
