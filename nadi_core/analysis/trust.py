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
    """The answered rows in ten equal bins of confidence, without the empty bins."""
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
    """One point for each threshold from 0 in steps of 0.01, for as long as any row is kept."""
    confidence, correct = confidence_and_correct(scores, gold)
    points = []
    for threshold in (step / 100 for step in range(101)):
        kept = confidence >= threshold
        if rows := int(kept.sum()):
            points.append(
                Coverage(threshold, rows, rows / len(scores), float(correct[kept].mean()))
            )
    return points
