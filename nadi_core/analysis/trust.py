"""Whether confidence means what it says, and what is gained by answering less often."""

from dataclasses import dataclass

from nadi_core.analysis.metrics import (
    CALIBRATION_BINS,
    Codes,
    confidence_and_correct,
    confidence_bins,
)
from nadi_core.scores import Scores


@dataclass(frozen=True)
class ReliabilityBin:
    """The rows whose confidence is in the tenth from `start`: their mean, and their accuracy."""

    start: float
    rows: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Coverage:
    """The rows answered with at least `threshold` confidence: their share, and their accuracy."""

    threshold: float
    rows: int
    coverage: float
    accuracy: float


def reliability(scores: Scores, gold: Codes) -> list[ReliabilityBin]:
    """Compare confidence with accuracy, in ten equal bins of the answered rows.

    Args:
        scores: A system's probabilities.
        gold: The gold label of each row.

    Returns:
        The bins that hold any rows, with the least confident first.

    Example:
        >>> import numpy as np
        >>> from nadi_core.labels import LabelSpace
        >>> scores = Scores.of(np.array([[0.95, 0.05], [0.65, 0.35]]), LabelSpace(("KW", "BH")))
        >>> [(part.start, part.accuracy) for part in reliability(scores, ["KW", "BH"])]
        [(0.6, 0.0), (0.9, 1.0)]
    """
    confidence, correct = confidence_and_correct(scores, gold)
    bins = confidence_bins(confidence)
    return [
        ReliabilityBin(
            number / CALIBRATION_BINS,
            int(rows.sum()),
            float(confidence[rows].mean()),
            float(correct[rows].mean()),
        )
        for number in range(CALIBRATION_BINS)
        if (rows := bins == number).any()
    ]


def coverage_curve(scores: Scores, gold: Codes) -> list[Coverage]:
    """Show how accuracy rises as only the more confident answers are kept.

    Args:
        scores: A system's probabilities.
        gold: The gold label of each row.

    Returns:
        A point for each threshold from 0 in steps of 0.01, for as long as any row is kept.

    Example:
        >>> import numpy as np
        >>> from nadi_core.labels import LabelSpace
        >>> scores = Scores.of(np.array([[0.95, 0.05], [0.65, 0.35]]), LabelSpace(("KW", "BH")))
        >>> coverage_curve(scores, ["KW", "BH"])[70]
        Coverage(threshold=0.7, rows=1, coverage=0.5, accuracy=1.0)
    """
    confidence, correct = confidence_and_correct(scores, gold)
    points = []
    for threshold in (step / 100 for step in range(101)):
        kept = confidence >= threshold
        if rows := int(kept.sum()):
            points.append(
                Coverage(threshold, rows, rows / len(scores), float(correct[kept].mean()))
            )
    return points
