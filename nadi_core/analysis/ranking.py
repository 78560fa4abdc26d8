"""Many systems on the same rows: their order, which gaps are real, and their vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Generic, TypeVar

import numpy as np

from nadi_core.analysis.evaluation import Evaluation
from nadi_core.analysis.evaluation.multi_label import MultiLabelEvaluation
from nadi_core.analysis.metrics import encode, f1
from nadi_core.labels import UNDETERMINED, LabelSpace
from nadi_core.scores import Scores
from nadi_core.support.arrays import Floats, Mask

System = TypeVar("System", Evaluation, MultiLabelEvaluation)

SHUFFLES = 10_000
SIGNIFICANCE = 0.05
_ROWS_PER_STEP = 512


@dataclass(frozen=True)
class PairedTest:
    """The gap in macro-F1 between the systems at two positions of a `Ranking`."""

    better: int
    worse: int
    gain: float
    # Two-sided, by approximate randomisation; then corrected by Holm's method for all the pairs.
    p: float
    p_holm: float

    @property
    def significant(self) -> bool:
        return self.p_holm < SIGNIFICANCE


@dataclass(frozen=True, eq=False)
class Ranking(Generic[System]):
    """`systems` are best first. `tests` has every pair, those with the best system first."""

    systems: list[System]
    tests: list[PairedTest]
    # The rows that every system gets wrong.
    all_wrong: Mask
    vote: System

    def to_dict(self) -> dict[str, Any]:
        names = [system.name for system in self.systems]
        ids = self.vote.scores.ids
        return {
            "systems": [_system_figures(system) for system in self.systems],
            "tests": [
                vars(test) | {"better": names[test.better], "worse": names[test.worse]}
                for test in self.tests
            ],
            "all_wrong": [ids[row] for row in np.flatnonzero(self.all_wrong)],
            "vote": _system_figures(self.vote),
        }


def _system_figures(system: Evaluation | MultiLabelEvaluation) -> dict[str, Any]:
    return {
        "name": system.name,
        "read_from": system.source,
        "macro_f1": system.macro_f1,
        "macro_f1_interval": list(system.interval),
        "accuracy": system.accuracy,
        "unanswerable": system.unanswerable if isinstance(system, Evaluation) else None,
        "f1": {label.code: label.f1 for label in system.per_label},
    }


def rank(systems: Sequence[System]) -> Ranking[System]:
    """Order systems by the macro-F1 that each has alone, and test the gap between each two.

    Args:
        systems: Two or more evaluations of the same rows.

    Returns:
        The systems with the best first, the tests, the rows that all get wrong, and their vote.

    Raises:
        InputError: The systems were scored on different rows.

    Example:
        >>> import nadi_core
        >>> from nadi_core.corpus import Corpus
        >>> corpus = Corpus.of(["إنت عامل إيه النهارده", "واش نتا مزيان بزاف"], ["EG", "MA"])
        >>> models = nadi_core.load(labels="EG,KW"), nadi_core.load()
        >>> ranking = rank([Evaluation.of(model, corpus) for model in models])
        >>> [system.accuracy for system in ranking.systems]
        [1.0, 0.5]
    """
    for system in systems:
        system.scores.require_same_rows(systems[0].scores)
    ranked = sorted(systems, key=lambda system: -system.macro_f1)
    pairs = list(combinations(range(len(ranked)), 2))
    y_pred = np.array([system.indicators.y_pred for system in ranked])
    p = _p_values(ranked[0].indicators.y_true, y_pred, pairs)
    tests = [
        PairedTest(a, b, ranked[a].macro_f1 - ranked[b].macro_f1, *values)
        for (a, b), *values in zip(pairs, p.tolist(), holm(p).tolist(), strict=True)
    ]
    all_wrong = np.asarray(~np.any([system.correct for system in systems], axis=0))
    return Ranking(ranked, tests, all_wrong, _vote(systems))


def holm(p: Floats) -> Floats:
    """Return the p-values corrected for their number, by Holm's step-down method."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def _p_values(y_true: Mask, y_pred: Mask, pairs: Sequence[tuple[int, int]]) -> Floats:
    """Return how often a pair's gap is as wide after swapping their answers on random rows.

    `y_true` has the shape (n_rows, n_labels), and `y_pred` (n_systems, n_rows, n_labels).
    """
    # For each row and system: its true positives and its predictions, by label. A swap only moves
    # sums of these, so one system's sums over the swapped rows serve all of its pairs.
    tallies = np.stack([y_pred & y_true, y_pred], axis=2).swapaxes(0, 1)
    totals = tallies.sum(axis=0)
    disputed = tallies[(y_pred != y_pred[0]).any(axis=(0, 2))].reshape(-1, totals.size)
    random = np.random.default_rng(0)
    swapped = np.zeros((SHUFFLES, totals.size), np.float32)
    for start in range(0, len(disputed), _ROWS_PER_STEP):
        part = disputed[start : start + _ROWS_PER_STEP].astype(np.float32)
        swapped += random.integers(2, size=(SHUFFLES, len(part)), dtype=bool) @ part
    swapped = swapped.reshape(SHUFFLES, *totals.shape)

    def gap(a: int, b: int, moved: Floats) -> Floats:
        sides = totals[a] + moved, totals[b] - moved
        first, second = (f1(side[:, 0], y_true.sum(axis=0), side[:, 1]) for side in sides)
        return np.asarray(abs((first - second).mean(axis=1)))

    unmoved = np.zeros((1, *totals.shape[1:]))
    wider = [
        gap(a, b, swapped[:, b] - swapped[:, a]) >= gap(a, b, unmoved) - 1e-12 for a, b in pairs
    ]
    return np.asarray((np.sum(wider, axis=1) + 1) / (SHUFFLES + 1))


def _vote(systems: Sequence[System]) -> System:
    """Take the commonest answer. A tie goes to the surer systems, and then to the first given."""
    first = systems[0]
    if isinstance(first, MultiLabelEvaluation):
        yes_votes = np.sum([system.marked for system in systems], axis=0)
        marked = 2 * yes_votes + first.marked > len(systems)
        return MultiLabelEvaluation(first.gold, first.scores, marked, "vote")
    return _majority(systems)


def _majority(systems: Sequence[Evaluation]) -> Evaluation:
    first = systems[0]
    labels, answers = encode(*(system.predicted for system in systems))
    ballots = np.zeros((len(first), len(labels)))
    for position, (system, columns) in enumerate(zip(systems, answers, strict=True)):
        sureness = system.scores.confidence.astype(np.float64) / (2 * len(systems))
        weight = (1 + sureness + 1e-9 / 2**position) * system.scores.answered
        ballots[np.arange(len(first)), columns] += weight
    codes = np.array(labels.codes)[ballots.argmax(axis=1)]
    space = LabelSpace.of({*labels, *first.corpus.labels} - {UNDETERMINED})
    won = (codes[:, None] == np.array(space.codes)) & ballots.any(axis=1, keepdims=True)
    return Evaluation(first.corpus, Scores(first.scores.ids, space, won * 1.0), "vote")
