"""What people say about errors, and the score once they are heard.

A judgement says whether one tweet is valid in one dialect, so it holds for any model. A verdict
on an error follows from the judgements on its gold and its predicted dialect.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, get_args
from weakref import WeakKeyDictionary

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion, confusion_counts
from nadi_core.arrays import Mask
from nadi_core.corpus import Corpus

Verdict = Literal["real", "also_valid", "wrong_label"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

# Hashing a large corpus takes longer than all else that a new verdict needs.
_KEYS: WeakKeyDictionary[Corpus, list[str]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Judgement:
    valid: bool
    note: str = ""


# By tweet key, then by dialect.
Judgements = Mapping[str, Mapping[str, Judgement]]


@dataclass(frozen=True, eq=False)
class Correction:
    """`corrected` is None if every row was left out as wrongly labelled."""

    corrected: Confusion | None
    # The errors with each verdict, and the "unchecked" ones.
    masks: dict[str, Mask]

    @property
    def errors(self) -> int:
        return sum(int(mask.sum()) for mask in self.masks.values())

    @property
    def checked(self) -> int:
        return self.errors - int(self.masks["unchecked"].sum())

    def to_dict(self) -> dict[str, float | None]:
        counts = {name: int(mask.sum()) for name, mask in self.masks.items()}
        macro_f1 = None if self.corrected is None else self.corrected.macro_f1
        return {"macro_f1": macro_f1, "errors": self.errors, "checked": self.checked, **counts}


def tweet_key(text: str) -> str:
    """A tweet's name, whatever corpus it is in. The letter keeps it text in a spreadsheet."""
    return "t" + hashlib.sha256(text.strip().encode(errors="replace")).hexdigest()[:16]


def verdict_of(
    judged: Mapping[str, Judgement], gold: str, predicted: str
) -> tuple[Verdict, str] | None:
    """The verdict and its note, from one tweet's judgements; None if the error is unchecked."""
    if gold in judged and not judged[gold].valid:
        return "wrong_label", judged[gold].note
    if predicted in judged and predicted != gold:
        return "also_valid" if judged[predicted].valid else "real", judged[predicted].note
    return None


def correct(evaluation: Evaluation, judgements: Judgements) -> Correction:
    """Score again, over the same gold classes.

    A prediction that is also valid is a hit for the gold label. A wrongly labelled row takes its
    prediction as its label if that was judged valid, and is otherwise left out.
    """
    wrong = ~evaluation.correct
    masks: dict[str, Mask] = {verdict: np.zeros_like(wrong) for verdict in VERDICTS}
    masks["unchecked"] = wrong.copy()
    found = list(_judged_rows(evaluation, judgements))
    if not found:
        return Correction(evaluation.confusion, masks)
    labels, columns = evaluation.encoded
    gold, predicted = columns.copy()
    for row, verdict, accepted in found:
        masks[verdict][row], masks["unchecked"][row] = wrong[row], False
        if verdict == "also_valid":
            predicted[row] = gold[row]
        elif verdict == "wrong_label":
            known = labels.codes[predicted[row]] in evaluation.corpus.labels
            gold[row] = predicted[row] if accepted and known else -1
    kept = gold >= 0
    counts = confusion_counts(gold[kept], predicted[kept], len(labels))
    return Correction(Confusion(labels, counts) if kept.any() else None, masks)


def _judged_rows(
    evaluation: Evaluation, judgements: Judgements
) -> Iterator[tuple[int, Verdict, bool]]:
    """Each row that has a verdict, and whether its prediction was judged valid."""
    corpus = evaluation.corpus
    if judgements and corpus not in _KEYS:
        _KEYS[corpus] = list(map(tweet_key, corpus.texts))
    for row, key in enumerate(_KEYS[corpus] if judgements else ()):
        if judged := judgements.get(key):
            predicted = evaluation.predicted[row]
            if found := verdict_of(judged, evaluation.gold[row], predicted):
                yield row, found[0], predicted in judged and judged[predicted].valid
