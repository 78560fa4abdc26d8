"""Rows that flatter a score: those a model has seen, and duplicates.

Two tweets are the same if their folded Arabic letters are.
"""

from dataclasses import dataclass

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion, encode
from nadi_core.corpus import Corpus
from nadi_core.support.arrays import Ints, Mask
from nadi_core.text.normalising import same_as_any

# The ways in which a row can flatter a score. The first two are masks of an `Evaluation`.
LEAKS = ("seen", "tuned_on", "in_reference", "repeated", "conflicting")


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Masks over the rows of an evaluation set."""

    # Another row of the set is the same tweet.
    repeated: Mask
    # None where there is no reference to compare with.
    in_reference: Mask | None
    # The same tweet has another label, in the set or in the reference.
    conflicting: Mask


def without_seen(evaluation: Evaluation) -> Confusion | None:
    """Score only the rows that the model was not trained on.

    Args:
        evaluation: A model's answers.

    Returns:
        The confusion of those rows. None if there are none, or no record of the training rows.

    Example:
        >>> import nadi_core
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "KW"])
        >>> evaluation = Evaluation.of(nadi_core.load(), corpus)
        >>> without_seen(evaluation).rows
        2
    """
    return None if evaluation.seen is None else evaluation.confusion_of(~evaluation.seen)


def find_duplicates(corpus: Corpus, reference: Corpus | None = None) -> Duplicates:
    """Find the rows that are copies of each other, or of a row of the reference.

    Args:
        corpus: A labelled set.
        reference: Another corpus, such as the training data. The set itself is ignored here, as it
            would be no evidence of a leak.

    Returns:
        A mask over the rows of `corpus` for each kind of copy.

    Raises:
        InputError: `corpus` has no labels.

    Example:
        >>> corpus = Corpus.of(["شلونك اليوم", "شلونك اليوم!", "ويش صاير"], ["KW", "BH", "BH"])
        >>> find_duplicates(corpus).conflicting.tolist()
        [True, True, False]
    """
    hashes, gold = corpus.row_hashes, corpus.require_gold()
    pooled, in_reference = hashes, None
    if reference is not None and reference.fingerprint != corpus.fingerprint:
        theirs = reference.row_hashes
        in_reference = same_as_any(hashes, theirs)
        if reference.gold is not None:
            pooled, gold = np.concatenate([hashes, theirs]), gold + reference.gold
    _, (columns,) = encode(gold)
    labelled = np.unique(np.column_stack([pooled, columns.astype(pooled.dtype)]), axis=0)
    return Duplicates(
        same_as_any(hashes, _repeated(hashes)),
        in_reference,
        same_as_any(hashes, _repeated(labelled[:, 0])),
    )


def _repeated(hashes: Ints) -> Ints:
    distinct, counts = np.unique(hashes, return_counts=True)
    return np.asarray(distinct[counts > 1])
