"""What people say about a system's errors, and the score and the corpus that result."""

from nadi_core.analysis.verdicts.corrected_score import correct
from nadi_core.analysis.verdicts.judgements import Judgement

__all__ = ["Judgement", "correct"]
