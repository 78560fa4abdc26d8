"""What people say about errors, and the score once they are heard.

A judgement says whether one tweet is valid in one dialect, so it holds for any model. A verdict
on an error follows from the judgements on its gold and its predicted dialect.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args
from weakref import WeakKeyDictionary

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion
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
    """Score again: a valid prediction is right, and other wrongly labelled rows are left out."""
    wrong = ~evaluation.correct
    masks: dict[str, Mask] = {verdict: np.zeros_like(wrong) for verdict in VERDICTS}
    masks["unchecked"] = wrong.copy()
    if not judgements:
        return Correction(evaluation.confusion, masks)
    accepted, kept = np.zeros_like(wrong), np.ones_like(wrong)
    if evaluation.corpus not in _KEYS:
        _KEYS[evaluation.corpus] = list(map(tweet_key, evaluation.corpus.texts))
    for row, key in enumerate(_KEYS[evaluation.corpus]):
        if key not in judgements:
            continue
        judged, predicted = judgements[key], evaluation.predicted[row]
        if found := verdict_of(judged, evaluation.gold[row], predicted):
            masks[found[0]][row], masks["unchecked"][row] = wrong[row], False
            accepted[row] = predicted in judged and judged[predicted].valid
            kept[row] = accepted[row] or found[0] != "wrong_label"
    if kept.all() and not masks["real"].any() and not accepted.any():
        return Correction(evaluation.confusion, masks)
    gold = np.where(accepted, evaluation.predicted, evaluation.gold)
    corrected = Confusion.of(gold[kept], evaluation.predicted[kept]) if kept.any() else None
    return Correction(corrected, masks)
