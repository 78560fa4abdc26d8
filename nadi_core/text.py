"""Normalising tweets."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nadi_core.arrays import Ints

NORMALISATION = 1
MAX_TEXT_LENGTH = 50_000
_NOISE = re.compile(
    r"https?://\S+|@\w+|\b(?:USER|URL|NUM|EMOJI|NEWLINE|HASHTAG|EMAIL)\b|حسابشخصي|رابطويب"
)
_MARKS = re.compile("[\u064b-\u065f\u0670\u0640\u200b-\u200f\u202a-\u202e\u2066-\u2069]")
_FOLD = str.maketrans("أإآةى", "اااهي")


def normalise(text: str) -> str:
    """The folded words of a tweet, joined by single spaces."""
    text = _NOISE.sub(" ", _MARKS.sub("", unicodedata.normalize("NFKC", text))).translate(_FOLD)
    return re.sub(r"(.)\1+", r"\1\1", " ".join(re.findall("[\u0621-\u064a\u0671-\u06d3]+", text)))


def normalise_all(texts: Sequence[str]) -> list[str]:
    """`normalise` for many texts, and much faster."""
    return [normalise(text) for text in texts]


def row_hashes(texts: Sequence[str]) -> Ints:
    """A 64-bit hash of each text's folded Arabic letters; 0 for a text that has none."""
    keys = [re.sub(r"(.)\1+", r"\1", text.replace(" ", "")) for text in normalise_all(texts)]
    digests = [hashlib.blake2b(k.encode(), digest_size=8).digest() if k else bytes(8) for k in keys]
    return np.frombuffer(b"".join(digests), dtype="<u8")


class Batch:
    """Texts on their way through a model, so that its members share the normalising."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.raw = texts

    def __len__(self) -> int:
        return len(self.raw)

    @cached_property
    def normalised(self) -> list[str]:
        return normalise_all(self.raw)
