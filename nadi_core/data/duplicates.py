"""Rows that two corpora have in common."""

import numpy as np

from nadi_core.arrays import Mask
from nadi_core.corpus import Corpus
from nadi_core.text import row_hashes


def shared_rows(corpus: Corpus, other: Corpus) -> Mask:
    """The rows of `corpus` with the same Arabic letters, once folded, as some row of `other`."""
    hashes = row_hashes(corpus.texts)
    return np.asarray(np.isin(hashes, row_hashes(other.texts)) & (hashes != 0))
