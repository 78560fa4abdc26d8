"""What people say about errors, and the score once they are heard.

A judgement says whether one tweet is valid in one dialect, so it holds for any model. Each judge's
is kept, and the majority decides. A verdict on an error follows from what was decided of its gold
and its predicted dialect.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import Confusion
from nadi_core.corpus import Corpus
from nadi_core.support.arrays import Mask

Verdict = Literal["real", "also_valid", "wrong_label"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
# The judge who gives verdicts in the app. Any other has a name, or else that of a sheet's file.
RESEARCHER = "researcher"


@dataclass(frozen=True)
class Judgement:
    """What one judge says of one tweet in one dialect. `valid` is None for a note alone."""

    dialect: str
    valid: bool | None
    note: str = ""
    judge: str = RESEARCHER
    # The id of the blind sheet that it was given on, if any.
    sheet: str = field(default="", compare=False)
    # When it was given, in microseconds since 1970. Of a judge's two answers, the newer stands.
    given_at: int | None = field(default=None, compare=False)


# Each tweet's judgements, under its `tweet_key`.
Judgements = Mapping[str, Sequence[Judgement]]


@dataclass(frozen=True)
class Agreement:
    """Two judges, the questions that both answered, and how many they answered alike."""

    first: str
    second: str
    shared: int
    agreed: int
    # Cohen's; None if both gave one and the same answer throughout.
    kappa: float | None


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


def judged_rows(corpus: Corpus, judgements: Judgements) -> dict[int, Sequence[Judgement]]:
    """Return the judgements on each row that has any, under the row's position."""
    keys = corpus.keys if judgements else ()
    return {row: judgements[key] for row, key in enumerate(keys) if key in judgements}


def _answers(judged: Iterable[Judgement], dialect: str) -> list[bool]:
    return [j.valid for j in judged if j.dialect == dialect and j.valid is not None]


def is_valid(judged: Iterable[Judgement], dialect: str) -> bool | None:
    """Return what most judges say of one tweet in `dialect`; None for no answer, or a tie."""
    answers = _answers(judged, dialect)
    lead = 2 * sum(answers) - len(answers)
    return lead > 0 if lead else None


def verdict_of(judged: Sequence[Judgement], gold: str, predicted: str) -> Verdict | None:
    """Return the verdict that follows from the judgements, or None if they do not settle one."""
    if is_valid(judged, gold) is False:
        return "wrong_label"
    valid = is_valid(judged, predicted)
    return None if valid is None or predicted == gold else "also_valid" if valid else "real"


def own_verdict(
    judged: Iterable[Judgement], gold: str, predicted: str
) -> tuple[Verdict | None, str]:
    """Return the researcher's verdict on one error, whatever others say, and its note."""
    own = [judgement for judgement in judged if judgement.judge == RESEARCHER]
    verdict = verdict_of(own, gold, predicted)
    noted = gold if verdict == "wrong_label" else predicted
    return verdict, next((j.note for j in own if j.dialect == noted), "")


def corrected_labels(corpus: Corpus, judgements: Judgements) -> list[str | None]:
    """Return each row's label after the verdicts.

    A wrongly labelled row takes the one dialect that was judged valid. If there is no such dialect,
    or several, its label is None.
    """
    labels: list[str | None] = list(gold := corpus.require_gold())
    for row, judged in judged_rows(corpus, judgements).items():
        if is_valid(judged, gold[row]) is False:
            valid = {j.dialect for j in judged if is_valid(judged, j.dialect)}
            labels[row] = valid.pop() if len(valid) == 1 else None
    return labels


def relabelled(corpus: Corpus, judgements: Judgements) -> Corpus:
    """Return the corpus with its `corrected_labels`, without the rows that are left with none."""
    labels = corrected_labels(corpus, judgements)
    kept = corpus.take([row for row, label in enumerate(labels) if label])
    return replace(kept, gold=tuple(filter(None, labels)))


def agreement(tweets: Iterable[Sequence[Judgement]]) -> list[Agreement]:
    """Return an entry for each two judges who answered a question in common."""
    shared = defaultdict(list)
    for judged in tweets:
        answers = sorted((j.judge, j.dialect, j.valid) for j in judged if j.valid is not None)
        for (first, dialect, a), (second, other, b) in combinations(answers, 2):
            if dialect == other:
                shared[first, second].append((a, b))
    found = []
    for (first, second), pairs in sorted(shared.items()):
        agreed, (yes_a, yes_b) = sum(a == b for a, b in pairs), np.mean(pairs, axis=0).tolist()
        chance = yes_a * yes_b + (1 - yes_a) * (1 - yes_b)
        kappa = (agreed / len(pairs) - chance) / (1 - chance) if chance < 1 else None
        found.append(Agreement(first, second, len(pairs), agreed, kappa))
    return found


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
        masks["disputed"][row] = any(len(set(_answers(judged, code))) > 1 for code in codes)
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
