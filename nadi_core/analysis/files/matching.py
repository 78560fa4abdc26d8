"""Finding each row of a corpus in a file of predictions: by id, by text, or by position."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from nadi_core.corpus import Corpus, row_numbers
from nadi_core.data.messages import FileError, Message
from nadi_core.errors import InputError
from nadi_core.support.arrays import Ints
from nadi_core.text.normalising import normalise_all

# Cleaning may make a few texts equal to others, so only more than this share shows another order.
_MAX_MISPLACED = 0.05


def match_rows(
    corpus: Corpus, file: str, count: int, ids: tuple[str, ...] | None, texts: Sequence[str]
) -> Ints:
    """Return the position in the file of each row of `corpus`.

    `file` is the name of the file, and `count` the number of its rows. `ids` is None and `texts` is
    empty if it has no such column.
    """
    if not texts:
        return _match_by_id(corpus, file, count, ids)
    ours, theirs = _text_keys(corpus.texts), _text_keys(texts)
    # Row numbers are not ids, as they change when a table is sorted.
    has_ids = set(ids or ()) == set(corpus.ids) and ids != row_numbers(count)
    if not has_ids and sorted(ours) == sorted(theirs):
        our_ranks = np.argsort(ours, kind="stable").argsort()
        return np.asarray(np.argsort(theirs, kind="stable")[our_ranks])
    rows = _match_by_id(corpus, file, count, ids)
    if np.mean((theirs[rows] != ours) & np.isin(theirs[rows], ours)) > _MAX_MISPLACED:
        raise InputError(Message("texts_on_other_rows", file=file, corpus=corpus.name))
    return rows


def _text_keys(texts: Sequence[str]) -> Ints:
    """Return a number for each text that links, emoji and spelling do not change."""
    pairs = zip(normalise_all(texts), texts, strict=True)
    return np.array([hash(folded or text.strip()) for folded, text in pairs])


def _match_by_id(corpus: Corpus, file: str, count: int, ids: tuple[str, ...] | None) -> Ints:
    numbered = ids in (row_numbers(count), row_numbers(count, start=0))
    if numbered and (corpus.ids == row_numbers(count) or not set(ids or ()) & set(corpus.ids)):
        ids = None
    if ids == corpus.ids or (ids is None and count == len(corpus)):
        return np.arange(count)
    refusal = partial(FileError, file=file, rows=count, corpus=corpus.name, wanted=len(corpus))
    if ids is None:
        raise refusal("prediction_rows")
    positions = {id_: position for position, id_ in enumerate(ids)}
    known = set(corpus.ids)
    problems = {
        "prediction_missing": [id_ for id_ in corpus.ids if id_ not in positions],
        "prediction_extra": [id_ for id_ in ids if id_ not in known],
        "prediction_repeated": [
            id_ for side in (ids, corpus.ids) for id_, times in Counter(side).items() if times > 1
        ],
    }
    for problem, found in problems.items():
        if found:
            raise refusal(problem, None, found[:3] + ["…"] * (len(found) > 3))
    return np.array([positions[id_] for id_ in corpus.ids])
