"""Moved to `answers`."""

from collections.abc import Sequence

from nadi_core.arrays import Mask
from nadi_core.model.answers import Answers, Prediction, Votes
from nadi_core.scores import Scores

__all__ = ["Prediction", "Votes", "predictions"]


def predictions(scores: Scores, plausible: Mask, reasons: Sequence[str | None]) -> list[Prediction]:
    return Answers(scores, plausible, reasons).predictions()
