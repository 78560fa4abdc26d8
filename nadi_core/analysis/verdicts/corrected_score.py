"""A system's score once the verdicts on its errors are taken into account."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion
from nadi_core.analysis.verdicts.agreement import Agreement, agreement
from nadi_core.analysis.verdicts.judgements import (
    VERDICTS,
    Judgements,
    answers_on,
    is_valid,
    judged_rows,
    verdict_of,
)
from nadi_core.support.arrays import Mask


@dataclass(frozen=True, eq=False)
class Correction:
    """The score after the verdicts. `corrected` is None if they left out every row."""

    corrected: Confusion | None
    # The errors with each verdict, those that judges disagree on, and the unchecked ones.
    masks: dict[str, Mask]
    errors: int
    agreement: list[Agreement]

    @property
    def checked(self) -> int:
        return self.errors - int(self.masks["unchecked"].sum())

    def to_dict(self) -> dict[str, Any]:
        return {
            "macro_f1": None if self.corrected is None else self.corrected.macro_f1,
            "errors": self.errors,
            "checked": self.checked,
            **{name: int(mask.sum()) for name, mask in self.masks.items()},
            "agreement": [asdict(pair) for pair in self.agreement],
        }


def correct(evaluation: Evaluation, judgements: Judgements) -> Correction:
    """Score a system again in the light of the verdicts, over the same gold classes.

    A prediction that is also valid is a hit for the gold label. A wrongly labelled row takes its
    prediction as its label if that was judged valid, and is otherwise left out. A tie between the
    judges changes nothing.

    Args:
        evaluation: One system's answers.
        judgements: What `sheets.read_sheet` or a workspace's `VerdictStore.judgements` gives.

    Returns:
        The corrected confusion, the errors under each verdict, and the judges' agreement.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> from nadi_core.analysis.verdicts import Judgement
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده"], ["SD"])
        >>> judgements = {corpus.keys[0]: [Judgement("EG", valid=True)]}
        >>> correct(Evaluation.of(nadi_core.load(), corpus), judgements).corrected.accuracy
        1.0
    """
    wrong = ~evaluation.correct
    masks: dict[str, Mask] = {name: np.zeros_like(wrong) for name in (*VERDICTS, "disputed")}
    labels, columns = evaluation.encoded
    gold, predicted = columns.copy()
    rows = judged_rows(evaluation.corpus, judgements)
    for row, judged in rows.items():
        codes = evaluation.gold[row], evaluation.predicted[row]
        masks["disputed"][row] = any(len(set(answers_on(judged, code))) > 1 for code in codes)
        if verdict := verdict_of(judged, *codes):
            masks[verdict][row] = True
        if verdict == "also_valid":
            predicted[row] = gold[row]
        elif verdict == "wrong_label":
            accepted = is_valid(judged, codes[1]) and codes[1] in evaluation.corpus.labels
            gold[row] = predicted[row] if accepted else -1
    heard = np.logical_or.reduce(list(masks.values()))
    masks = {name: mask & wrong for name, mask in (masks | {"unchecked": ~heard}).items()}
    kept = gold >= 0
    corrected = Confusion.of_columns(labels, gold[kept], predicted[kept]) if kept.any() else None
    tweets = {evaluation.corpus.keys[row]: judged for row, judged in rows.items()}
    return Correction(corrected, masks, int(wrong.sum()), agreement(tweets.values()))
