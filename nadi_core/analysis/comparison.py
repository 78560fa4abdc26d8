"""Two systems on the same rows, and what each member adds to an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.metrics import (
    Confusion,
    Interval,
    central_95,
    drawn_macro_f1,
    encode,
    macro_f1,
    resample,
)
from nadi_core.errors import InputError
from nadi_core.labels import LabelSpace, is_right
from nadi_core.model.model import Model
from nadi_core.model.spans import rows_to_split
from nadi_core.scores import Scores
from nadi_core.support.arrays import Ints, Mask


@dataclass(frozen=True, eq=False)
class Comparison:
    """`before` and `after` have the same labels, so their counts can be subtracted."""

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
        """Gold by predicted: the rows that each cell gained."""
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


def on_shared_labels(systems: Sequence[Evaluation]) -> list[Evaluation]:
    """Evaluations of one corpus, cut down to the labels and the rows that all can answer.

    Bare labels do not show which others a system could give, so they narrow nothing.
    """
    spaces = [system.scores.labels for system in systems if system.has_probabilities]
    if len(set(map(frozenset, spaces))) < 2:
        return list(systems)
    shared = shared_labels(spaces)
    answerable = [system.answerable for system in systems if system.has_probabilities]
    rows = np.all(answerable, axis=0)
    if not rows.any():
        names = " and ".join(system.name for system in systems)
        raise InputError(f"{names} share no label that {systems[0].corpus.name} has.")
    return [system.among(shared).take(rows) for system in systems]


def shared_labels(spaces: Sequence[LabelSpace]) -> LabelSpace:
    """The labels that every space has, be it as a part or as a whole: CAI and EG go together."""
    return LabelSpace.of(
        code
        for code in set().union(*spaces)
        if all(any(is_right(code, c) or is_right(c, code) for c in space) for space in spaces)
    )


def compare(before: Evaluation, after: Evaluation) -> Comparison:
    """What changes from `before` to `after`, which were scored on the same rows."""
    before.scores.require_same_rows(after.scores)
    if before.corpus.gold != after.corpus.gold:
        raise InputError(f"{before.name} and {after.name} were scored on different gold labels.")
    labels, (gold, old, new) = encode(before.gold, before.predicted, after.predicted)
    # Both systems are scored on each resample of the rows.
    kinds, counts = np.unique([gold, old, new], axis=1, return_counts=True)
    draws = resample(counts)
    gains = drawn_macro_f1(draws, kinds[0], kinds[2]) - drawn_macro_f1(draws, kinds[0], kinds[1])
    return Comparison(
        Confusion.of_columns(labels, gold, old),
        Confusion.of_columns(labels, gold, new),
        fixed=after.correct & ~before.correct,
        broken=before.correct & ~after.correct,
        interval=central_95(gains),
    )


def member_gains(model: Model, evaluation: Evaluation) -> list[MemberGain]:
    """Each counted member left out in turn, with the others calibrated afresh on the dev set."""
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
        without = macro_f1(evaluation.gold, Scores.of(probabilities, model.labels).predicted)
        gains.append(
            MemberGain(name, evaluation.member(name).macro_f1, evaluation.macro_f1 - without)
        )
    return gains
