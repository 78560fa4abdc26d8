"""The features of each text's wording, for the classifiers that are trained on a corpus itself."""

from typing import Any

import numpy as np
from scipy.sparse import hstack
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from nadi_core.corpus import Corpus

# The rest of a longer text adds time and little evidence.
LONGEST_TEXT = 600
# A flag is two code points.
_FLAG = "[\U0001f1e6-\U0001f1ff]{2}"


def wording_features(corpus: Corpus) -> Any:
    """Return TF-IDF weights of letter n-grams, of words and their pairs, and of signs and emoji."""
    folded = [text[:LONGEST_TEXT] for text in corpus.normalised]
    typed = [text[:LONGEST_TEXT] for text in corpus.texts]
    blocks = [
        hashed_counts(folded, analyzer="char_wb", ngram_range=(2, 4)),
        hashed_counts(folded, token_pattern=r"\S+", ngram_range=(1, 2)),
        hashed_counts(typed, token_pattern=rf"{_FLAG}|\w+|[^\w\s]"),
    ]
    weigh = TfidfTransformer(sublinear_tf=True).fit_transform
    shared = map(shared_columns, blocks)
    return hstack([weigh(counts) if counts.shape[1] else counts for counts in shared], "csr")


def hashed_counts(texts: Any, **options: Any) -> Any:
    """Return a sparse matrix of texts by hashed features. `options` are `HashingVectorizer`'s."""
    hasher = HashingVectorizer(alternate_sign=False, norm=None, dtype=np.float32, **options)
    return hasher.transform(texts)


def shared_columns(counts: Any) -> Any:
    """Drop the features that only one text has, since they say nothing of any other."""
    return counts[:, np.flatnonzero(np.bincount(counts.indices) > 1)]
