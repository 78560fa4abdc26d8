"""Two systems on the same rows, and what each member adds to an ensemble."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import (
    Confusion,
    Interval,
    bootstrap_macro_f1,
    central_95,
    encode,
    macro_f1,
)
from nadi_core.errors import InputError
from nadi_core.model.model import Model
from nadi_core.model.spans import rows_to_split
from nadi_core.support.arrays import Ints, Mask


@dataclass(frozen=True, eq=False)
class Comparison:
    """What changes from one system to another.

    `before` and `after` have the same labels, so their counts can be subtracted. `fixed` marks the
    rows that only the second system gets right, and `broken` those that only the first does.
    """

    before: Confusion
    after: Confusion
    fixed: Mask
    broken: Mask
    # The 95% paired bootstrap interval of `gain`.
    interval: Interval

    @property
    def gain(self) -> float:
        return self.after.macro_f1 - self.before.macro_f1

    @property
    def significant(self) -> bool:
        return self.interval[0] > 0 or self.interval[1] < 0

    @property
    def difference(self) -> Ints:
        """The number of rows that each cell of the confusion matrix gained."""
        return self.after.counts - self.before.counts

    @property
    def label_gains(self) -> dict[str, float]:
        """The change in each gold label's F1."""
        pairs = zip(self.before.per_label, self.after.per_label, strict=True)
        return {before.code: after.f1 - before.f1 for before, after in pairs}

    def to_dict(self) -> dict[str, Any]:
        return {
            "before": self.before.macro_f1,
            "after": self.after.macro_f1,
            "gain": self.gain,
            "interval": list(self.interval),
            "fixed": int(self.fixed.sum()),
            "broken": int(self.broken.sum()),
            "label_gains": self.label_gains,
        }


@dataclass(frozen=True)
class MemberGain:
    """A member's macro-F1 alone, and how much the ensemble's falls without it."""

    name: str
    alone: float
    gain: float


def compare(before: Evaluation, after: Evaluation) -> Comparison:
    """Compare two systems on all of their rows. Each keeps the score that it has alone.

    Args:
        before: The system to compare with.
        after: The system whose gain is measured.

    Returns:
        The gain in macro-F1 with its paired interval, and the rows that were fixed and broken.

    Raises:
        InputError: The two were scored on different rows, or against different gold labels.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "MA"])
        >>> no_morocco = Evaluation.of(nadi_core.load(labels="EG,KW"), corpus)
        >>> compare(no_morocco, Evaluation.of(nadi_core.load(), corpus)).fixed.tolist()
        [False, True]
    """
    before.scores.require_same_rows(after.scores)
    if before.corpus.gold != after.corpus.gold:
        raise InputError(f"{before.name} and {after.name} were scored on different gold labels.")
    labels, (gold, old, new) = encode(before.gold, before.predicted, after.predicted)
    old_scores, new_scores = bootstrap_macro_f1(before.indicators, after.indicators)
    return Comparison(
        Confusion.of_columns(labels, gold, old),
        Confusion.of_columns(labels, gold, new),
        fixed=after.correct & ~before.correct,
        broken=before.correct & ~after.correct,
        interval=central_95(new_scores - old_scores),
    )


def member_gains(model: Model, evaluation: Evaluation) -> list[MemberGain]:
    """Measure what each counted member adds, by leaving it out and calibrating the others again.

    Args:
        model: An ensemble.
        evaluation: What `Evaluation.of(model, corpus)` gave.

    Returns:
        One entry for each counted member, or none if the model counts only one.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> model = nadi_core.load(members="linear,unigram")
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش راك لاباس عليك"], ["EG", "DZ"])
        >>> sorted(each.name for each in member_gains(model, Evaluation.of(model, corpus)))
        ['linear', 'unigram']
    """
    names = model.voters.counted
    if len(names) < 2:
        return []
    columns = model.all_labels.columns(model.labels)
    votes = {name: np.full((len(evaluation), len(model.all_labels)), -70.0) for name in names}
    for name, logarithms in votes.items():
        logarithms[:, columns] = np.log(evaluation.members[name].probabilities.clip(1e-30))
    # Running the other members again would be slow, so their votes are pooled. That does not give
    # the answer for a text that may be read in parts, nor for Arabizi, so those rows are run.
    scores = evaluation.scores
    again = scores.answered & ~evaluation.members[names[0]].answered
    again[list(chain(*rows_to_split(evaluation.corpus.texts, scores)))] = True
    texts, gains = evaluation.corpus.take(again).texts, []
    for name in names:
        kept = [other for other in model.combiner.counted if other != name] or set(names) - {name}
        reads = {other: part for other, part in model.reads.items() if other != name}
        rest = replace(model, reads=reads).select(kept)
        probabilities = np.exp(rest.voters.ensemble(votes)[:, columns]) * scores.answered[:, None]
        probabilities[again] = rest.scores(texts).probabilities
        others = replace(scores, probabilities=probabilities, msa_apart=rest.msa_apart)
        without = macro_f1(evaluation.gold, others.predicted)
        gains.append(
            MemberGain(name, evaluation.member(name).macro_f1, evaluation.macro_f1 - without)
        )
    return gains
